/// The C library's functions for files and sockets.
#[rustfmt::skip]
const IO: &[&str] = &[
    "read", "pread", "readv", "preadv", "write", "pwrite", "writev", "pwritev", "open", "openat",
    "close", "lseek", "stat", "fstat", "statx", "fsync", "fdatasync", "msync", "sync", "ftruncate",
    "fallocate", "flock", "rename", "unlink", "unlinkat", "mkdir", "getdents", "sendfile",
    "copy_file_range", "splice", "connect", "send", "sendto", "sendmsg", "recv", "recvfrom",
    "recvmsg", "io_getevents", "io_uring_enter",
];

pub fn is_io_function(name: &str) -> bool {
    IO.contains(&name.trim_end_matches("64"))
}
