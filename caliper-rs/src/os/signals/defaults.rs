//! Our handler takes the place of a signal's default action, and of nothing else. So it runs only
//! when the process is sure to end, and a handler of the program never has ours around it.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::{dying, real};

/// Those that end a process by default and are in common use. Their numbers are below 32.
const SIGNALS: [(c_int, &str); 17] = [
    (libc::SIGHUP, "SIGHUP"),
    (libc::SIGINT, "SIGINT"),
    (libc::SIGQUIT, "SIGQUIT"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGUSR1, "SIGUSR1"),
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGUSR2, "SIGUSR2"),
    (libc::SIGPIPE, "SIGPIPE"),
    (libc::SIGALRM, "SIGALRM"),
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGXCPU, "SIGXCPU"),
    (libc::SIGXFSZ, "SIGXFSZ"),
    (libc::SIGSYS, "SIGSYS"),
];

/// A bit for each signal.
static WATCHED: AtomicU32 = AtomicU32::new(0);
/// By signal, the program's handler that was to run once.
static ONE_SHOTS: [AtomicUsize; 32] = [const { AtomicUsize::new(libc::SIG_DFL) }; 32];

pub fn name(signal: c_int) -> &'static str {
    let known = SIGNALS.iter().find(|known| known.0 == signal);
    known.map_or("a signal", |known| known.1)
}

/// The program did something wrong, as opposed to being told to stop.
pub fn is_crash(signal: c_int) -> bool {
    dying::FAULTS.contains(&signal)
        || [libc::SIGABRT, libc::SIGTRAP, libc::SIGSYS].contains(&signal)
}

pub fn watch() {
    // The first process of a container ignores every other signal by default.
    let is_fatal = |signal| std::process::id() != 1 || dying::FAULTS.contains(&signal);
    for (signal, _) in SIGNALS {
        if is_fatal(signal) && WATCHED.fetch_or(1 << signal, SeqCst) & 1 << signal == 0 {
            let action = real::action(signal);
            let ours = for_kernel(signal, &action);
            // SAFETY: the handler is `dying`'s, or calls the program's.
            ours.inspect(|ours| unsafe { real::set_action(signal, ours) });
        }
    }
}

#[cfg(interposes)]
pub(super) fn is_watched(signal: c_int) -> bool {
    (1..32).contains(&signal) && WATCHED.load(SeqCst) & 1 << signal != 0
}

/// Whether this thread seems to be in a handler, since the kernel blocks a signal during its own.
pub fn is_in_handler() -> bool {
    let mut blocked = real::DEFAULT_ACTION.sa_mask;
    // SAFETY: the first call only fills the set, and the others only read it.
    unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &raw mut blocked);
        SIGNALS.iter().any(|&(signal, _)| {
            libc::sigismember(&blocked, signal) == 1
                && ![libc::SIG_IGN, dying::stand_in()].contains(&real::action(signal).sa_sigaction)
        })
    }
}

/// What to install in place of the program's `action`, if anything.
pub(super) fn for_kernel(signal: c_int, action: &libc::sigaction) -> Option<libc::sigaction> {
    match action.sa_sigaction {
        libc::SIG_DFL => Some(stand_in(signal)),
        libc::SIG_IGN => None,
        handler if action.sa_flags & libc::SA_RESETHAND != 0 && handler != one_shot() => {
            ONE_SHOTS[signal as usize].store(handler, SeqCst);
            let mut wrapped = *action;
            wrapped.sa_sigaction = one_shot();
            Some(wrapped)
        }
        _ => None,
    }
}

/// Turns the handler that the kernel has now into the one that the program believes in.
#[cfg(interposes)]
pub(super) fn for_program(signal: c_int) -> impl Fn(libc::sighandler_t) -> libc::sighandler_t {
    let wrapped = ONE_SHOTS[signal as usize].load(SeqCst);
    move |handler| match handler {
        _ if handler == dying::stand_in() => libc::SIG_DFL,
        _ if handler == one_shot() => wrapped,
        _ => handler,
    }
}

pub(super) fn stand_in(signal: c_int) -> libc::sigaction {
    let mut action = real::DEFAULT_ACTION;
    action.sa_sigaction = dying::stand_in();
    action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
    // The program's alternate stack may be small, and only an overflow leaves us no other.
    if signal == libc::SIGSEGV {
        action.sa_flags |= libc::SA_ONSTACK;
    }
    // SAFETY: the call only fills the set.
    unsafe { libc::sigfillset(&raw mut action.sa_mask) };
    action
}

fn one_shot() -> libc::sighandler_t {
    run_once as *const () as libc::sighandler_t
}

/// The kernel has just put the default action back, with no call that we could see. The handler may
/// leave by `longjmp` or an exception.
///
/// # Safety
/// Only the kernel may call this.
unsafe extern "C-unwind" fn run_once(signal: c_int, info: *mut c_void, context: *mut c_void) {
    type Handler = unsafe extern "C-unwind" fn(c_int, *mut c_void, *mut c_void);
    let handler = ONE_SHOTS[signal as usize].load(SeqCst);
    // SAFETY: the program gave that address as a handler. One with a single parameter ignores the
    // other registers, as it does when the kernel calls it.
    unsafe {
        real::set_action(signal, &stand_in(signal));
        std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
    }
}
