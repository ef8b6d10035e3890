//! Functions of the C library that the whole process calls through us. They keep our handler out of
//! the program's sight, and catch the endings that no handler would.
#![allow(unsafe_code)]

use std::ffi::c_int;

use super::{defaults, dying, real, shared};

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the pointers are the caller's, and null or valid.
    unsafe {
        if signal == shared::SIGNAL && shared::is_ours() {
            let earlier = shared::replace(new.as_ref().copied());
            if let Some(old) = old.as_mut() {
                *old = earlier;
            }
            return 0;
        }
        if !defaults::is_watched(signal) {
            return real::sigaction(signal, new, old);
        }
        let for_program = defaults::for_program(signal);
        let ours = match new.as_ref() {
            Some(new) => defaults::for_kernel(signal, new),
            None => None,
        };
        let status = real::sigaction(signal, ours.as_ref().map_or(new, |ours| ours), old);
        if let (0, Some(old)) = (status, old.as_mut()) {
            old.sa_sigaction = for_program(old.sa_sigaction);
            if old.sa_sigaction == libc::SIG_DFL {
                *old = real::DEFAULT_ACTION;
            }
        }
        status
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn signal(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the handler is the caller's, or ours.
    unsafe {
        if signal == shared::SIGNAL && shared::is_ours() {
            let mut action = real::DEFAULT_ACTION;
            (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART);
            return shared::replace(Some(action)).sa_sigaction;
        }
        let old = real::signal(signal, handler);
        if !defaults::is_watched(signal) {
            return old;
        }
        if handler == libc::SIG_DFL {
            real::set_action(signal, &defaults::stand_in(signal));
        }
        defaults::for_program(signal)(old)
    }
}

/// After a stack overflow, Rust calls this on an alternate stack with no room for a second signal.
/// And the C library's own puts the default action back unseen, if the program's handler returns.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn abort() -> ! {
    if dying::has_saver() && defaults::is_watched(libc::SIGABRT) {
        if real::action(libc::SIGABRT).sa_sigaction != dying::stand_in() {
            real::unblock(libc::SIGABRT);
            // SAFETY: it is what the caller asked for.
            unsafe { libc::raise(libc::SIGABRT) };
        }
        dying::before_abort();
    }
    // SAFETY: it is what the caller asked for.
    unsafe { real::abort() }
}

/// Signal handlers and forked children end this way, which runs no exit handler.
#[unsafe(no_mangle)]
pub extern "C" fn _exit(code: c_int) -> ! {
    dying::before_exit();
    // SAFETY: it is what the caller asked for.
    unsafe { real::_exit(code) }
}

#[unsafe(no_mangle)]
#[allow(non_snake_case)]
pub extern "C" fn _Exit(code: c_int) -> ! {
    _exit(code)
}
