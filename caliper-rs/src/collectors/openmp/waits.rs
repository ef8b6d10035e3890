//! Barriers, and waits for tasks.

use caliper_data::openmp::Directive;
use caliper_data::trace::TaskRecord;

use super::thread::{Role, Thread, trace, with_thread};
use crate::collectors::trace::tasks::next_number;
use crate::collectors::trace::tracer::Tracer;
use crate::os::clock;
use crate::recorder::Recorder;

#[derive(Clone, Copy, PartialEq)]
pub enum Barrier {
    /// The program asked for it, or the compiler did in the same way.
    Explicit,
    /// It ends a loop or another construct within a parallel region.
    OfShare,
    /// The same, or the one that ends the region, which has the region's place.
    Implicit,
    /// The runtime's own, as for a reduction. That of the construct may follow.
    Internal,
}

/// The wait goes to the loop that ends here, and otherwise to a region of the barrier's own.
pub fn begin_barrier(kind: Barrier, place: usize) {
    with_thread(|thread, recorder| {
        if kind == Barrier::Implicit && place != 0 && place == thread.body.place {
            thread.arrive(recorder, clock::now());
            return Some(());
        }
        let share = thread.body.last_share.filter(|_| kind != Barrier::Explicit);
        if kind != Barrier::Internal || place == 0 {
            thread.body.last_share = None;
        }
        if share.is_none() && thread.body.share.is_some() {
            thread.body.end_share(recorder, clock::now());
        }
        let is_named = share.is_none() && place != 0;
        let own = is_named.then(|| thread.path_of(recorder, Directive::Barrier, place));
        let now = thread.body.end_share(recorder, clock::now());
        let path = share.unwrap_or_else(|| recorder.path());
        thread.body.begin_wait(recorder, own.flatten(), path, now);
        Some(())
    });
}

pub fn end_barrier() {
    with_thread(|thread, recorder| {
        thread.body.is_waiting.then_some(())?;
        thread.body.end_wait(recorder, clock::now());
        thread.body.pass_phase(recorder);
        Some(())
    });
}

pub fn begin_taskwait(place: usize) {
    with_thread(|thread, recorder| {
        let group = thread.children(recorder);
        thread.wait_for_tasks(recorder, group, place);
        Some(())
    });
}

pub fn end_taskwait() {
    with_thread(|thread, recorder| thread.end_wait_for_tasks(recorder));
}

pub fn begin_taskgroup(place: usize) {
    with_thread(|thread, recorder| {
        let group = recorder.observer::<Tracer>().map_or(0, |tracer| {
            let group = next_number();
            thread.body.collect(tracer);
            tracer.record_task(0, TaskRecord::Collect { group });
            group
        });
        thread.taskgroups.push((group, place));
        Some(())
    });
}

/// The thread has reached the end of the group's block.
pub fn await_taskgroup() {
    with_thread(|thread, recorder| {
        let &(group, place) = thread.taskgroups.last()?;
        thread.wait_for_tasks(recorder, group, place);
        Some(())
    });
}

pub fn end_taskgroup() {
    with_thread(|thread, recorder| {
        thread.taskgroups.pop();
        thread.end_wait_for_tasks(recorder)
    });
}

impl Thread {
    /// The group of the tasks that the running code creates, or 0 without a trace.
    #[inline(always)]
    pub(super) fn children(&mut self, recorder: &mut Recorder) -> u64 {
        if self.body.children == 0 && recorder.observer::<Tracer>().is_some() {
            self.body.children = next_number();
        }
        self.body.children
    }

    #[inline(always)]
    fn wait_for_tasks(&mut self, recorder: &mut Recorder, group: u64, place: usize) {
        // A task may lie at any depth of a recursion, so its waits are just its own.
        let is_named = place != 0 && !matches!(self.body.role, Role::Task(_));
        let own = is_named.then(|| self.path_of(recorder, Directive::TaskWait, place));
        let (path, now) = (recorder.path(), clock::now());
        self.body.begin_wait(recorder, own.flatten(), path, now);
        trace(recorder, now, TaskRecord::Wait { group });
    }

    #[inline(always)]
    fn end_wait_for_tasks(&mut self, recorder: &mut Recorder) -> Option<()> {
        self.body.is_waiting.then_some(())?;
        let now = self.body.end_wait(recorder, clock::now());
        trace(recorder, now, TaskRecord::End);
        Some(())
    }
}
