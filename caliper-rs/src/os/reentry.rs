//! Keeps the library out of itself.
//!
//! A program's allocator may have regions of its own. While a thread is inside the recorder or
//! holds one of our locks, those regions are ignored; otherwise they would deadlock.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The thread has no recorder.
pub const DETACHED: u32 = u32::MAX - 1;
/// The thread is inside the library.
pub const INSIDE: u32 = u32::MAX;

thread_local! {
    /// The number of the session that this thread's recorder belongs to, or one of the values
    /// above. One comparison on the hot path covers all three.
    pub static THREAD_STATE: Cell<u32> = const { Cell::new(DETACHED) };
}

/// Differs between running threads. Unlike `thread::current`, it works while a thread is ending.
#[inline(always)]
pub fn this_thread() -> usize {
    THREAD_STATE.with(|state| std::ptr::from_ref(state).addr())
}

pub fn is_inside() -> bool {
    THREAD_STATE.get() == INSIDE
}

/// Ignores this thread's regions while it lives.
pub struct Inside(u32);

impl Inside {
    pub fn new() -> Self {
        Self(THREAD_STATE.replace(INSIDE))
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        THREAD_STATE.set(self.0);
    }
}

pub struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    _inside: Inside,
}

/// Takes a lock without ever panicking. Nested locks must be released in reverse order.
pub fn lock<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    let _inside = Inside::new();
    Locked {
        guard: mutex.lock().unwrap_or_else(PoisonError::into_inner),
        _inside,
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
