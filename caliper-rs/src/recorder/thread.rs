//! Gives each thread its recorder, and takes it back when the thread ends.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;

use super::shortcut::Shortcut;
use super::traced::Traced;
use super::{Exit, Miss, Recorder, Serial, registry};
use crate::os::reentry::{DETACHED, INSIDE, THREAD_STATE};

thread_local! {
    /// Without a destructor, so that reaching it costs no check.
    static RECORDER: UnsafeCell<ManuallyDrop<Option<Recorder>>> =
        const { UnsafeCell::new(ManuallyDrop::new(None)) };
    /// That of the recorder above, if it may be used.
    static SHORTCUT: Cell<Option<&'static Shortcut>> = const { Cell::new(None) };
    static TRACED: Cell<Option<Traced>> = const { Cell::new(None) };
    static RETIREMENT: Retirement = const { Retirement };
}

#[inline(always)]
pub fn is_recording() -> bool {
    registry::session() != 0
}

/// Enters the name with this number, if this thread has done so here before.
#[inline(always)]
pub fn enter_known(name: impl FnOnce() -> u64) -> Result<Option<Serial>, Miss> {
    let session = registry::session();
    if session == 0 {
        return Ok(None);
    }
    SHORTCUT
        .get()
        .filter(|_| THREAD_STATE.get() == session)
        .ok_or(Miss)?
        .enter(name())
}

/// The same for a traced thread, once [`enter_known`] has missed.
#[inline(always)]
pub fn enter_traced(name: u64) -> Result<Option<Serial>, Miss> {
    let traced = TRACED
        .get()
        .filter(|_| THREAD_STATE.get() == registry::session());
    traced.ok_or(Miss)?.enter(name)
}

/// This is all of a guard's destructor. If it were larger the compiler would not inline it, and a
/// region would cost a call even with recording off.
#[inline(always)]
pub fn leave_region(serial: Serial) {
    if SHORTCUT
        .get()
        .is_none_or(|shortcut| shortcut.leave_counted(serial).is_err())
    {
        leave_timed(serial);
    }
}

#[inline(never)]
fn leave_timed(serial: Serial) {
    if SHORTCUT
        .get()
        .is_none_or(|shortcut| shortcut.leave_timed(serial).is_err())
    {
        leave_traced(serial);
    }
}

#[inline(never)]
fn leave_traced(serial: Serial) {
    if TRACED
        .get()
        .is_none_or(|traced| traced.leave(serial).is_err())
    {
        leave_in_full(serial);
    }
}

#[inline(never)]
fn leave_in_full(serial: Serial) {
    with_attached(|recorder| recorder.leave(serial, Exit::Region));
}

/// Runs `work` on this thread's recorder, if a session is recording.
#[inline(always)]
pub fn with_recorder<R>(work: impl FnOnce(&mut Recorder) -> Option<R>) -> Option<R> {
    if THREAD_STATE.get() != registry::session() && !attach() {
        return None;
    }
    with_slot(|slot| work(slot.as_mut()?))
}

/// Runs `work` on the recorder that this thread already has, even if its session has ended.
#[inline(always)]
pub fn with_attached<R>(work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    with_slot(|slot| slot.as_mut().map(work))
}

#[inline(always)]
fn with_slot<R>(work: impl FnOnce(&mut Option<Recorder>) -> Option<R>) -> Option<R> {
    let state = THREAD_STATE.replace(INSIDE);
    if state == INSIDE {
        return None;
    }
    let slot = RECORDER.with(UnsafeCell::get);
    // SAFETY: the slot belongs to this thread and is never destroyed. This is its only borrow,
    // because any nested call sees `INSIDE` and returns above.
    let result = work(unsafe { &mut *slot });
    THREAD_STATE.set(state);
    result
}

#[cold]
#[inline(never)]
fn attach() -> bool {
    if !is_recording() {
        return false;
    }
    let session = with_slot(|slot| {
        // This fails while the thread is ending. The registry then keeps the record for good.
        let _ = RETIREMENT.try_with(|_| ());
        let session = registry::attach(slot)?;
        TRACED.set(slot.as_ref()?.traced());
        SHORTCUT.set(slot.as_ref()?.shortcut());
        Some(session)
    });
    session
        .inspect(|&session| THREAD_STATE.set(session))
        .is_some()
}

struct Retirement;

impl Drop for Retirement {
    fn drop(&mut self) {
        SHORTCUT.set(None);
        TRACED.set(None);
        if with_slot(|slot| slot.take().map(registry::retire)).is_some() {
            THREAD_STATE.set(DETACHED);
        }
    }
}
