//! What the system knows of threads.
#![allow(unsafe_code)]

/// The number by which Linux knows this thread.
pub fn system_thread_id() -> u32 {
    #[cfg(target_os = "linux")]
    // SAFETY: the call has no arguments and cannot fail.
    return unsafe { libc::syscall(libc::SYS_gettid) as u32 };
    #[cfg(not(target_os = "linux"))]
    0
}
