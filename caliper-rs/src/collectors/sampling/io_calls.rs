use std::ffi::c_long;

/// The C library's functions for files and sockets, with their system calls.
#[rustfmt::skip]
pub const IO: &[(&str, c_long)] = {
    use libc::*;
    &[
        ("read", SYS_read), ("pread", SYS_pread64), ("readv", SYS_readv), ("preadv", SYS_preadv),
        ("write", SYS_write), ("pwrite", SYS_pwrite64), ("writev", SYS_writev),
        ("pwritev", SYS_pwritev), ("open", SYS_open), ("openat", SYS_openat), ("close", SYS_close),
        ("lseek", SYS_lseek), ("stat", SYS_newfstatat), ("fstat", SYS_fstat), ("statx", SYS_statx),
        ("fsync", SYS_fsync), ("fdatasync", SYS_fdatasync), ("msync", SYS_msync), ("sync", SYS_sync),
        ("ftruncate", SYS_ftruncate), ("fallocate", SYS_fallocate), ("flock", SYS_flock),
        ("rename", SYS_rename), ("unlink", SYS_unlink), ("unlinkat", SYS_unlinkat),
        ("mkdir", SYS_mkdir), ("getdents", SYS_getdents64), ("sendfile", SYS_sendfile),
        ("copy_file_range", SYS_copy_file_range), ("splice", SYS_splice), ("connect", SYS_connect),
        ("send", SYS_sendto), ("sendto", SYS_sendto), ("sendmsg", SYS_sendmsg),
        ("recv", SYS_recvfrom), ("recvfrom", SYS_recvfrom), ("recvmsg", SYS_recvmsg),
        ("io_getevents", SYS_io_getevents), ("io_uring_enter", SYS_io_uring_enter),
    ]
};

pub fn is_io_function(name: &str) -> bool {
    IO.iter().any(|io| io.0 == name.trim_end_matches("64"))
}
