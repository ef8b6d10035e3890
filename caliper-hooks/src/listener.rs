//! Who is told of calls, and of which.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8};
use std::time::Instant;

use caliper_data::launch::hooks::Listener;

static LISTENER: AtomicPtr<Listener> = AtomicPtr::new(std::ptr::null_mut());
static WANTED: AtomicU8 = AtomicU8::new(0);

pub fn set(listener: &'static Listener, wanted: u8) {
    LISTENER.store(std::ptr::from_ref(listener).cast_mut(), Release);
    WANTED.store(wanted, Relaxed);
}

/// The last one, even if it wants nothing any more.
#[inline(always)]
pub fn any() -> Option<&'static Listener> {
    // SAFETY: it is null, or the reference that `set` got.
    unsafe { LISTENER.load(Acquire).as_ref() }
}

#[inline(always)]
pub fn of(kind: u8) -> Option<&'static Listener> {
    any().filter(|_| WANTED.load(Relaxed) & kind != 0)
}

/// `tell` gets the result and the nanoseconds. Nothing here needs dropping, so a thread that is
/// cancelled in `call` unwinds through it.
#[inline(always)]
pub fn timed<R: Copy>(
    kind: u8,
    call: impl FnOnce() -> R,
    tell: impl FnOnce(&Listener, R, u64),
) -> R {
    let Some(listener) = of(kind) else {
        return call();
    };
    let start = Instant::now();
    let result = call();
    keeping_errno(|| tell(listener, result, start.elapsed().as_nanos() as u64));
    result
}

#[inline(always)]
pub fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: it is the thread's own `errno`.
    unsafe {
        let errno = libc::__errno_location();
        let (before, result) = (*errno, work());
        *errno = before;
        result
    }
}
