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

/// How deep the calling function lies: the address is lower the deeper it is. It is never 0.
#[inline(always)]
pub fn stack_depth() -> u64 {
    #[cfg(reads_stacks)]
    {
        let pointer;
        // SAFETY: it only copies a register.
        unsafe {
            std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags))
        };
        pointer
    }
    #[cfg(not(reads_stacks))]
    1
}

/// The addresses that this thread's stack may have.
#[cfg(reads_stacks)]
pub fn stack_range() -> Option<std::ops::Range<u64>> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut bytes) = (std::ptr::null_mut(), 0);
    // SAFETY: the first call initialises the attributes, if it succeeds.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut low, &raw mut bytes);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(low as u64..low as u64 + bytes as u64)
}

#[cfg(target_os = "linux")]
pub fn cpu_seconds() -> Option<f64> {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live `timespec`.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    (status == 0).then_some(time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9)
}

/// Copies our own memory up to the first page that cannot be read, and never faults.
#[cfg(any(reads_stacks, samples))]
pub fn read_memory(address: u64, buffer: &mut [u8]) -> std::io::Result<usize> {
    let part = |start, iov_len| libc::iovec {
        iov_base: start,
        iov_len,
    };
    let to = part(buffer.as_mut_ptr().cast(), buffer.len());
    let from = part(address as _, buffer.len());
    // SAFETY: the kernel writes within `buffer`, and checks the source itself.
    let length = unsafe { libc::process_vm_readv(libc::gettid(), &to, 1, &from, 1, 0) };
    usize::try_from(length).map_err(|_| std::io::Error::last_os_error())
}

/// Gives the calling thread an empty table of file descriptors, so that a program may count on the
/// numbers of its own, use them up, or close them all. Linux before 5.9 refuses, and it returns false.
pub fn leave_programs_descriptors() -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: the call closes descriptors only in the thread's new copy of the table.
    return unsafe {
        libc::syscall(
            libc::SYS_close_range,
            0,
            u32::MAX,
            libc::CLOSE_RANGE_UNSHARE,
        ) == 0
    };
    #[cfg(not(target_os = "linux"))]
    false
}
