//! Keeps the library out of itself.
//!
//! A program's allocator or signal handlers may have regions of their own. While a thread is inside
//! the recorder or holds one of our locks, those regions are ignored; otherwise they would deadlock,
//! or find a step half made.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::fork_gate::Pass;

/// Added to a session's number if the thread may not use its shortcut. The three below have it too.
pub const NO_SHORTCUT: u32 = 1 << 31;
/// The thread has no recorder.
pub const DETACHED: u32 = u32::MAX - 2;
/// The thread is on the hot path. It holds no lock, so a handler that exits can still save.
pub const MOVING: u32 = u32::MAX - 1;
/// The thread is inside the library.
pub const INSIDE: u32 = u32::MAX;

thread_local! {
    static THREAD_STATE: AtomicU32 = const { AtomicU32::new(DETACHED) };
}

/// The number of the session that this thread's recorder belongs to, or one of the values above.
/// One comparison on the hot path covers them all.
#[inline(always)]
pub fn thread_state() -> u32 {
    THREAD_STATE.with(|state| state.load(Relaxed))
}

/// The fences are no instructions. They keep the compiler from moving the guarded work past this.
#[inline(always)]
fn set_thread_state(new: u32) {
    compiler_fence(SeqCst);
    THREAD_STATE.with(|state| state.store(new, Relaxed));
    compiler_fence(SeqCst);
}

/// The address of a thread's state, for code to which each thread-local costs a call.
#[derive(Clone, Copy)]
pub struct StateAddress(*const AtomicU32);

impl StateAddress {
    pub fn of_this_thread() -> Self {
        Self(THREAD_STATE.with(std::ptr::from_ref))
    }

    /// Runs `work` on the state as it was, with the thread marked as [`MOVING`]. `None` if it is
    /// inside the library already.
    #[inline(always)]
    pub fn while_moving<R>(self, work: impl FnOnce(u32) -> R) -> Option<R> {
        #[allow(unsafe_code)]
        // SAFETY: the pointer cannot leave its thread, and the state is never destroyed.
        let state = unsafe { &*self.0 };
        let before @ ..MOVING = state.load(Relaxed) else {
            return None;
        };
        state.store(MOVING, Relaxed);
        compiler_fence(SeqCst);
        let result = work(before);
        compiler_fence(SeqCst);
        state.store(before, Relaxed);
        Some(result)
    }
}

/// Differs between running threads. Unlike `thread::current`, it works while a thread is ending.
#[inline(always)]
pub fn this_thread() -> usize {
    THREAD_STATE.with(|state| std::ptr::from_ref(state).addr())
}

pub fn is_inside() -> bool {
    thread_state() == INSIDE
}

/// Ignores this thread's regions while it lives.
pub struct Inside {
    pub state_after: u32,
}

impl Inside {
    #[inline(always)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self::mark(thread_state(), INSIDE)
    }

    #[inline(always)]
    pub fn mark(state_after: u32, state: u32) -> Self {
        set_thread_state(state);
        Self { state_after }
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        set_thread_state(self.state_after);
    }
}

pub fn while_inside<R>(work: impl FnOnce() -> R) -> R {
    let _inside = Inside::new();
    work()
}

pub struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    _pass: Pass,
    _inside: Inside,
}

/// Takes a lock without ever panicking. Nested locks must be released in reverse order.
pub fn lock<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    let (_inside, _pass) = (Inside::new(), Pass::take());
    Locked {
        guard: mutex.lock().unwrap_or_else(PoisonError::into_inner),
        _pass,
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
