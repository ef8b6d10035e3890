//! A signal from outside could as well have come a moment later. So a thread that was hit inside
//! `malloc`, or under one of our locks, may run on for that moment and let go of the lock.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

const NO_TIMER: c_int = -1;

/// The kernel's timer that sends the signal again.
static TIMER: AtomicI32 = AtomicI32::new(NO_TIMER);

pub fn reset() {
    TIMER.store(NO_TIMER, SeqCst);
}

pub fn was_used() -> bool {
    TIMER.load(SeqCst) != NO_TIMER
}

/// False if the program raised the signal itself, or if a call of its own would fail with `EINTR`.
///
/// # Safety
/// The arguments are those that the kernel gave a handler.
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub unsafe fn goes_unnoticed(info: &libc::siginfo_t, context: *mut c_void) -> bool {
    let is_from_outside = match info.si_code {
        libc::SI_TIMER => true,
        libc::SI_KERNEL => info.si_signo != libc::SIGTRAP,
        // SAFETY: such a signal names its sender.
        libc::SI_USER => (unsafe { info.si_pid() }) != std::process::id() as i32,
        _ => false,
    };
    // SAFETY: as required.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    let result = cfg_select! {
        target_arch = "x86_64" => { registers.gregs[libc::REG_RAX as usize] }
        _ => { registers.regs[0] as i64 }
    };
    is_from_outside && result != -i64::from(libc::EINTR)
}

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub fn send_again(signal: c_int) -> bool {
    const MOMENT_NANOSECONDS: i64 = 200_000;
    let nanoseconds = |tv_nsec| libc::timespec { tv_sec: 0, tv_nsec };
    let once = libc::itimerspec {
        it_interval: nanoseconds(0),
        it_value: nanoseconds(MOMENT_NANOSECONDS),
    };
    let mut timer = TIMER.load(SeqCst);
    // SAFETY: the kernel reads `event` and `once`, and writes `timer`. The C library's wrapper may
    // allocate. A failure changes `errno`, but the handler does not return then.
    unsafe {
        if timer == NO_TIMER {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, signal);
            let clock = libc::CLOCK_MONOTONIC;
            libc::syscall(libc::SYS_timer_create, clock, &event, &raw mut timer);
            TIMER.store(timer, SeqCst);
        }
        libc::syscall(libc::SYS_timer_settime, timer, 0, &once, 0_usize) == 0
    }
}

/// # Safety
/// It has no requirements here.
#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
pub unsafe fn goes_unnoticed(_: &libc::siginfo_t, _: *mut c_void) -> bool {
    false
}

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
pub fn send_again(_: c_int) -> bool {
    false
}
