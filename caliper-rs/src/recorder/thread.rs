//! Gives each thread its recorder, and takes it back when the thread ends.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;

use super::shortcut::Shortcut;
use super::traced::Traced;
use super::{Exit, FrameId, Miss, Record, Recorder, registry};
use crate::operands::number::Number;
use crate::os::reentry::{
    DETACHED, INSIDE, Inside, MOVING, NO_SHORTCUT, StateAddress, thread_state,
};
use crate::os::threads::stack_depth;

thread_local! {
    /// Without a destructor, so that reaching it costs no check.
    static RECORDER: UnsafeCell<ManuallyDrop<Option<Recorder>>> =
        const { UnsafeCell::new(ManuallyDrop::new(None)) };
    /// That of the recorder above. The thread's state says whether it may be used.
    static SHORTCUT: Cell<Option<&'static Shortcut>> = const { Cell::new(None) };
    static RECORD: Cell<Option<&'static Record>> = const { Cell::new(None) };
    static TRACED: Cell<Option<Traced>> = const { Cell::new(None) };
    static RETIREMENT: Retirement = const { Retirement };
}

#[inline(always)]
pub fn is_recording() -> bool {
    registry::session() != 0
}

/// Enters the name with this number, if this thread has done so here before.
#[inline(always)]
pub fn enter_known(name: impl FnOnce() -> u64) -> Result<Option<FrameId>, Miss> {
    let session = registry::session();
    if session == 0 {
        return Ok(None);
    }
    if thread_state() != session {
        return Err(Miss);
    }
    // SAFETY: that is the thread's state, and a session's number is below `NO_SHORTCUT`.
    let (shortcut, _moving) = unsafe { take_shortcut(session) };
    shortcut.enter(name(), stack_depth())
}

/// Adds to a metric, if this thread has done so here before.
#[inline(always)]
pub fn count_known(name: &str, amount: impl Number) -> Result<(), Miss> {
    if thread_state() != registry::session() {
        return Err(Miss);
    }
    SHORTCUT
        .get()
        .ok_or(Miss)?
        .count(name, amount, stack_depth())
}

/// What this thread has recorded into in this session. It neither locks nor allocates.
#[inline(always)]
pub fn own_record() -> Option<&'static Record> {
    RECORD
        .get()
        .filter(|record| record.session.get() == u64::from(registry::session()))
}

/// Runs `work` on the hot path of a thread that records, and has no observer.
#[inline(always)]
#[cfg_attr(not(any(reads_stacks, feature = "tracing")), allow(dead_code))]
pub fn on_shortcut<R>(work: impl FnOnce(&'static Shortcut) -> Result<R, Miss>) -> Result<R, Miss> {
    let session = registry::session();
    if session == 0 || thread_state() != session {
        return Err(Miss);
    }
    // SAFETY: that is the thread's state, and a session's number is below `NO_SHORTCUT`.
    let (shortcut, _moving) = unsafe { take_shortcut(session) };
    work(shortcut)
}

/// As [`enter_known`], once that has missed: for a worker's job, or a traced thread.
#[inline(always)]
pub fn enter_second_try(name: u64, depth: u64) -> Result<Option<FrameId>, Miss> {
    let state = thread_state();
    #[cfg(reads_stacks)]
    if state < NO_SHORTCUT {
        return on_shortcut(|shortcut| super::jobs::trail::enter(shortcut, name, depth));
    }
    if state != registry::session() | NO_SHORTCUT {
        return Err(Miss);
    }
    let moving = Inside::mark(state, MOVING);
    TRACED.get().ok_or(Miss)?.enter(name, depth, moving)
}

/// This is all of a guard's destructor. If it were larger the compiler would not inline it, and a
/// region would cost a call even with recording off.
#[inline(always)]
pub fn leave_region(frame_id: FrameId) {
    let state @ ..NO_SHORTCUT = thread_state() else {
        return leave_traced(frame_id);
    };
    // SAFETY: by the pattern.
    let (shortcut, moving) = unsafe { take_shortcut(state) };
    if shortcut.leave_counted(frame_id).is_err() {
        leave_timed(frame_id, shortcut, moving);
    }
}

/// The shortcut is an argument: in a library, the compiler saves registers to reach a thread-local.
#[inline(never)]
fn leave_timed(frame_id: FrameId, shortcut: &Shortcut, moving: Inside) {
    if shortcut.leave_timed(frame_id).is_err() {
        leave_in_full(frame_id, moving);
    }
}

#[inline(never)]
fn leave_traced(frame_id: FrameId) {
    let state @ ..MOVING = thread_state() else {
        return;
    };
    let moving = Inside::mark(state, MOVING);
    let outcome = match TRACED.get() {
        Some(traced) => traced.leave(frame_id, moving),
        None => Err(moving),
    };
    if let Err(moving) = outcome {
        leave_in_full(frame_id, moving);
    }
}

#[inline(never)]
fn leave_in_full(frame_id: FrameId, moving: Inside) {
    drop(moving);
    with_attached(|recorder| recorder.leave(frame_id, Exit::Region));
}

/// # Safety
/// `state` is the thread's, and below `NO_SHORTCUT`.
#[inline(always)]
unsafe fn take_shortcut(state: u32) -> (&'static Shortcut, Inside) {
    let moving = Inside::mark(state, MOVING);
    // SAFETY: only `attach` makes such a state, after it has set the shortcut. Nothing unsets it.
    (unsafe { SHORTCUT.get().unwrap_unchecked() }, moving)
}

/// The addresses of the thread-locals that the hot path needs. In a shared library, finding each
/// would cost a call.
#[derive(Clone, Copy)]
pub(super) struct Here {
    state: StateAddress,
    shortcut: *const Cell<Option<&'static Shortcut>>,
}

impl Here {
    pub fn new() -> Self {
        Self {
            state: StateAddress::of_this_thread(),
            shortcut: SHORTCUT.with(std::ptr::from_ref),
        }
    }

    /// Runs `work` on the session's number and the shortcut, or on 0 and `None` if nothing records.
    #[inline(always)]
    pub fn on_hot_path(
        self,
        work: impl FnOnce(u32, Option<&'static Shortcut>) -> Result<(), Miss>,
    ) -> Result<(), Miss> {
        let session = registry::session();
        let outcome = self.state.while_moving(
            #[inline(always)]
            |state| {
                let shortcut = match session {
                    // SAFETY: the pointer cannot leave its thread, and the cell is never destroyed.
                    _ if state == session => unsafe { (*self.shortcut).get() },
                    0 => None,
                    _ => return Err(Miss),
                };
                work(session, shortcut)
            },
        );
        outcome.unwrap_or(Err(Miss))
    }
}

/// Runs `work` on this thread's recorder, if a session is recording.
#[inline(always)]
pub fn with_recorder<R>(work: impl FnOnce(&mut Recorder) -> Option<R>) -> Option<R> {
    with_recorder_at(stack_depth(), work)
}

/// The same, with the depth of the program's function, for the frames that `work` opens.
#[inline(always)]
pub fn with_recorder_at<R>(depth: u64, work: impl FnOnce(&mut Recorder) -> Option<R>) -> Option<R> {
    if thread_state() & !NO_SHORTCUT != registry::session() && !attach() {
        return None;
    }
    with_slot(
        #[cfg_attr(not(debug_assertions), inline(always))]
        |slot, _| {
            let recorder = slot.as_mut()?;
            recorder.stack.depth = depth;
            work(recorder)
        },
    )
}

/// Runs `work` on the recorder that this thread already has, even if its session has ended.
#[inline(always)]
pub fn with_attached<R>(work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    with_slot(
        #[cfg_attr(not(debug_assertions), inline(always))]
        |slot, _| Some(work(slot.as_mut()?)),
    )
}

/// `work` may change the state that the thread has afterwards.
#[inline(always)]
fn with_slot<R>(work: impl FnOnce(&mut Option<Recorder>, &mut u32) -> Option<R>) -> Option<R> {
    let state = thread_state();
    if state >= MOVING {
        return None;
    }
    let mut inside = Inside::mark(state, INSIDE);
    let slot = RECORDER.with(UnsafeCell::get);
    // SAFETY: the slot belongs to this thread and is never destroyed. This is its only borrow,
    // because any nested call sees `INSIDE` and returns above.
    work(unsafe { &mut *slot }, &mut inside.state_after)
}

#[cold]
#[inline(never)]
fn attach() -> bool {
    let attach = |slot: &mut Option<Recorder>, state: &mut u32| {
        // This fails while the thread is ending. The registry then keeps the record for good.
        let _ = RETIREMENT.try_with(|_| ());
        let session = registry::attach(slot)?;
        *state = session | NO_SHORTCUT;
        slot.as_mut()?.take_up_work();
        RECORD.set(Some(slot.as_ref()?.record));
        TRACED.set(slot.as_ref()?.traced());
        if let Some(shortcut) = slot.as_ref()?.shortcut() {
            SHORTCUT.set(Some(shortcut));
            *state = session;
        }
        Some(())
    };
    registry::start_if_awaited();
    is_recording() && with_slot(attach).is_some()
}

struct Retirement;

impl Drop for Retirement {
    fn drop(&mut self) {
        if is_recording() {
            crate::os::scheduler::note_ending_thread();
        }
        with_slot(|slot, state| {
            *state = DETACHED;
            RECORD.set(None);
            TRACED.set(None);
            slot.take().map(registry::retire)
        });
    }
}
