//! Many programs block all signals on the threads that do their work. Those would never be sampled,
//! so a mask of all signals leaves out the sampler's.

use std::ffi::{c_int, c_void};

use caliper::__private::whole_process;

use crate::next::Next;

type SetMask = unsafe extern "C" fn(c_int, *const libc::sigset_t, *mut libc::sigset_t) -> c_int;

/// No program has a reason to block all of these, but that it blocks everything.
const SIGNS_OF_ALL: [c_int; 3] = [libc::SIGURG, libc::SIGWINCH, libc::SIGPWR];

static OF_THREAD: Next = Next::new("pthread_sigmask\0");
static OF_PROCESS: Next = Next::new("sigprocmask\0");

pub fn find_all() {
    OF_THREAD.address();
    OF_PROCESS.address();
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthread_sigmask(
    how: c_int,
    new: *const libc::sigset_t,
    old: *mut libc::sigset_t,
) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { set_mask(&OF_THREAD, how, new, old) }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sigprocmask(
    how: c_int,
    new: *const libc::sigset_t,
    old: *mut libc::sigset_t,
) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { set_mask(&OF_PROCESS, how, new, old) }
}

/// # Safety
/// As for `sigprocmask`.
unsafe fn set_mask(
    next: &Next,
    how: c_int,
    new: *const libc::sigset_t,
    old: *mut libc::sigset_t,
) -> c_int {
    // SAFETY: both functions have this type, and `new` is null or a set.
    unsafe {
        let real = std::mem::transmute::<*mut c_void, SetMask>(next.address());
        let is_all = |set: &&libc::sigset_t| {
            SIGNS_OF_ALL
                .iter()
                .all(|&it| libc::sigismember(*set, it) == 1)
        };
        let all = new
            .as_ref()
            .filter(is_all)
            .filter(|_| how != libc::SIG_UNBLOCK);
        match all.zip(whole_process::signal_of_samples_alone()) {
            Some((&(mut set), signal)) => {
                libc::sigdelset(&raw mut set, signal);
                real(how, &raw const set, old)
            }
            None => real(how, new, old),
        }
    }
}
