//! What a thread that is blocked in a system call waits for.

use std::ffi::c_long;

use caliper_data::samples::log::Awaited;
use libc::*;

const PAGE_FAULT: c_long = -1;

#[rustfmt::skip]
#[allow(non_upper_case_globals)]
pub fn awaited(system_call: c_long) -> Awaited {
    match system_call {
        SYS_futex => Awaited::Thread,
        SYS_mmap | SYS_munmap | SYS_mremap | SYS_mprotect | SYS_madvise | SYS_brk => Awaited::Memory,
        PAGE_FAULT | SYS_read | SYS_pread64 | SYS_readv | SYS_preadv | SYS_write | SYS_pwrite64
        | SYS_writev | SYS_pwritev | SYS_openat | SYS_close | SYS_lseek | SYS_newfstatat
        | SYS_fstat | SYS_statx | SYS_fsync | SYS_fdatasync | SYS_msync | SYS_sync | SYS_ftruncate
        | SYS_fallocate | SYS_flock | SYS_renameat | SYS_renameat2 | SYS_unlinkat | SYS_mkdirat
        | SYS_getdents64 | SYS_sendfile | SYS_copy_file_range | SYS_splice | SYS_connect
        | SYS_sendto | SYS_sendmsg | SYS_recvfrom | SYS_recvmsg | SYS_io_getevents
        | SYS_io_uring_enter => Awaited::Io,
        #[cfg(target_arch = "x86_64")]
        SYS_open | SYS_rename | SYS_unlink | SYS_mkdir => Awaited::Io,
        _ => Awaited::Event,
    }
}
