//! The constructs that one thread is in.

use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use caliper_data::openmp::Directive;
use caliper_data::trace::TaskRecord;
use foldhash::HashMap;

use super::names::Names;
use super::team::Team;
use crate::collectors::trace::tracer::Tracer;
use crate::recorder::intern::Path;
use crate::recorder::team::Mark;
use crate::recorder::{FrameId, Recorder, is_recording, with_recorder};

/// Until a task is traced, the trace is spared what orders tasks.
pub static HAS_TRACED_TASKS: AtomicBool = AtomicBool::new(false);

thread_local!(static THREAD: RefCell<Thread> = RefCell::default());

#[derive(Default)]
pub struct Thread {
    session: u64,
    /// What runs now, and what it has interrupted.
    pub body: Body,
    pub outer: Vec<Body>,
    pub names: Names,
    pub spare_teams: Vec<&'static Team>,
    /// Each with its number in the trace and its place.
    pub taskgroups: Vec<(u64, usize)>,
    /// The critical and ordered sections that it is in.
    pub held: Vec<Option<FrameId>>,
    /// The lock that it is asking for.
    pub request: Option<(Directive, usize, Mark)>,
    /// Those of tasks, by number.
    pub paths: HashMap<u32, &'static Path>,
}

/// A task, or one thread's part of a parallel region.
#[derive(Default)]
pub struct Body {
    pub role: Role,
    pub place: usize,
    pub frame: Option<FrameId>,
    /// Its wait, and the construct that it waits in if that is a region.
    pub wait: [Option<FrameId>; 2],
    pub is_waiting: bool,
    /// The loop or the sections that it is in.
    pub share: Option<FrameId>,
    /// Those whose barrier it has still to pass.
    pub last_share: Option<&'static Path>,
    /// In the trace, the group of the tasks that it creates; 0 until it needs one.
    pub children: u64,
    /// The group of its team's tasks until the next barrier, and whether the trace knows of it.
    pub phase: u64,
    pub is_collecting: bool,
}

#[derive(Clone, Copy, Default)]
pub enum Role {
    /// Outside all parallel regions.
    #[default]
    Initial,
    Master {
        team: &'static Team,
        size: u32,
    },
    Worker {
        path: &'static Path,
        is_seated: bool,
    },
    /// A worker at the barrier that ends its region, or after it.
    Parked {
        path: Option<&'static Path>,
    },
    /// As it is packed.
    Task(u64),
}

#[inline(always)]
pub fn with_thread<R>(work: impl FnOnce(&mut Thread, &mut Recorder) -> Option<R>) -> Option<R> {
    if !is_recording() {
        return None;
    }
    with_recorder(|recorder| {
        let outcome = THREAD.try_with(|thread| {
            let mut thread = thread.try_borrow_mut().ok()?;
            let session = recorder.record.session.get();
            if thread.session != session {
                thread.restart(session);
            }
            work(&mut thread, recorder)
        });
        outcome.ok()?
    })
}

/// The record gets the time of the thread's last event, unless `now` is later.
#[inline(always)]
pub fn trace(recorder: &mut Recorder, now: u64, record: TaskRecord) {
    if let Some(tracer) = recorder.observer::<Tracer>() {
        tracer.record_task(now, record);
    }
}

#[inline(always)]
pub fn orders_tasks() -> bool {
    HAS_TRACED_TASKS.load(Relaxed)
}

impl Thread {
    #[cold]
    fn restart(&mut self, session: u64) {
        (self.session, self.body, self.request) = (session, Body::default(), None);
        self.outer.clear();
        self.taskgroups.clear();
        self.held.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, body: Body) {
        self.outer.push(std::mem::replace(&mut self.body, body));
    }

    #[inline(always)]
    pub fn pop(&mut self) {
        self.body = self.outer.pop().unwrap_or_default();
    }

    /// The path of a construct that the thread meets now. `None` if a filter removes it.
    #[inline(always)]
    pub fn path_of(
        &mut self,
        recorder: &mut Recorder,
        directive: Directive,
        place: usize,
    ) -> Option<&'static Path> {
        let place = if place == 0 { self.body.place } else { place };
        let name = self.names.here(directive, place);
        let parent = recorder.path();
        recorder.path_under(parent, name)
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        Team::give_back(&mut self.spare_teams);
    }
}

impl Body {
    /// These return the tick of the last transition.
    #[inline(always)]
    pub fn end_wait(&mut self, recorder: &mut Recorder, now: u64) -> u64 {
        self.is_waiting = false;
        let [wait, construct] = std::mem::take(&mut self.wait);
        let now = recorder.leave_at(wait, now);
        recorder.leave_at(construct, now)
    }

    #[inline(always)]
    pub fn end_share(&mut self, recorder: &mut Recorder, now: u64) -> u64 {
        recorder.leave_at(self.share.take(), now)
    }

    /// Waits for `path`, which is a visit of it if it is a construct that does nothing else.
    #[inline(always)]
    pub fn begin_wait(
        &mut self,
        recorder: &mut Recorder,
        own: Option<&'static Path>,
        path: &'static Path,
        now: u64,
    ) {
        let now = self.end_wait(recorder, now);
        let construct = own.and_then(|own| recorder.visit_at(own, now));
        self.wait = [recorder.wait_at(own.unwrap_or(path), now), construct];
        self.is_waiting = true;
    }

    /// Tells the trace that tasks from now on end before the next barrier.
    #[inline(always)]
    pub fn collect(&mut self, tracer: &mut Tracer) {
        if self.phase != 0 && !std::mem::replace(&mut self.is_collecting, true) {
            tracer.record_task(0, TaskRecord::Collect { group: self.phase });
        }
    }

    /// Tasks on the two sides of a barrier are ordered by it, and need no edges.
    #[inline(always)]
    pub fn pass_phase(&mut self, recorder: &mut Recorder) {
        if self.phase != 0 {
            if orders_tasks() {
                trace(recorder, 0, TaskRecord::Pass { group: self.phase });
            }
            (self.phase, self.children, self.is_collecting) = (next_phase(self.phase), 0, false);
        }
    }
}

const PHASE_BITS: u32 = 20;

/// Each thread of a team counts its barriers, so all arrive at the same numbers, which are apart
/// from those of tasks and other groups.
pub fn first_phase(region: u64) -> u64 {
    (1 << 63) | (region << PHASE_BITS)
}

fn next_phase(phase: u64) -> u64 {
    const COUNT: u64 = (1 << PHASE_BITS) - 1;
    (phase & !COUNT) | (phase.wrapping_add(1) & COUNT)
}
