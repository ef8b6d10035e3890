//! The sampler's signal, which the program may use too. The kernel keeps our handler, with the
//! program's mask and flags, and ours calls the program's for each signal that is not a sample's.
#![allow(unsafe_code)]
#![cfg_attr(not(all(samples, interposes)), allow(dead_code))]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use super::real;

/// Ignored by default, so a late one harms no program, whatever it does with its handlers.
pub const SIGNAL: c_int = libc::SIGURG;

/// 0 until the sampler starts.
static OURS: AtomicUsize = AtomicUsize::new(0);
static PROGRAMS: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);
static PROGRAMS_FLAGS: AtomicI32 = AtomicI32::new(0);

/// # Safety
/// `handler` takes three arguments, and is safe at any point of the program.
pub unsafe fn share(handler: libc::sighandler_t) {
    OURS.store(handler, SeqCst);
    if !is_ours() {
        // SAFETY: the action is the one that the program has set.
        unsafe { replace(Some(real::action(SIGNAL))) };
    }
}

pub fn is_shared() -> bool {
    OURS.load(SeqCst) != 0
}

/// A program can take the signal over by a system call of its own.
pub fn is_ours() -> bool {
    is_shared() && real::action(SIGNAL).sa_sigaction == OURS.load(SeqCst)
}

/// Sets the action that the program believes in, and returns the earlier one.
///
/// # Safety
/// As for `sigaction`.
pub(super) unsafe fn replace(new: Option<libc::sigaction>) -> libc::sigaction {
    let mut old = real::action(SIGNAL);
    (old.sa_sigaction, old.sa_flags) = (PROGRAMS.load(SeqCst), PROGRAMS_FLAGS.load(SeqCst));
    if let Some(mut action) = new {
        PROGRAMS_FLAGS.store(action.sa_flags, SeqCst);
        PROGRAMS.store(action.sa_sigaction, SeqCst);
        // An alternate stack may be too small to share, so ours runs there only if theirs must.
        if !has_programs_handler() {
            action = real::DEFAULT_ACTION;
            action.sa_flags = libc::SA_RESTART;
        }
        action.sa_sigaction = OURS.load(SeqCst);
        action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
        // SAFETY: by the promise to `share`.
        unsafe { real::set_action(SIGNAL, &action) };
    }
    old
}

pub fn has_programs_handler() -> bool {
    ![libc::SIG_DFL, libc::SIG_IGN].contains(&PROGRAMS.load(SeqCst))
}

/// # Safety
/// The arguments are those that the kernel gave our handler.
pub unsafe fn pass_on(info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = unsafe extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    let handler = match PROGRAMS_FLAGS.load(SeqCst) & libc::SA_RESETHAND {
        0 => PROGRAMS.load(SeqCst),
        _ => PROGRAMS.swap(libc::SIG_DFL, SeqCst),
    };
    if ![libc::SIG_DFL, libc::SIG_IGN].contains(&handler) {
        // SAFETY: the program gave that address as a handler. One with a single parameter ignores
        // the other registers, as it does when the kernel calls it.
        unsafe { std::mem::transmute::<usize, Handler>(handler)(SIGNAL, info, context) }
    }
}
