//! What OpenMP needs of a recorder: visits away from the thread's path, frames that share one
//! reading of the clock, and waits that are booked when they are over.

use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use super::stack::Entry;
use super::team::{Mark, START};
use super::{FrameId, Mode, Name, Path, Recorder};

impl Recorder {
    /// `None` if a filter removes it.
    #[inline(always)]
    pub fn path_under(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
    ) -> Option<&'static Path> {
        let node = self.nodes.child(parent, name, None);
        (node.mode() != Mode::Excluded).then_some(node.path)
    }

    /// Here and below, `now` must not lie before the last transition.
    #[inline(always)]
    pub fn visit_at(&mut self, path: &'static Path, now: u64) -> Option<FrameId> {
        self.stack.visit_at(self.nodes.at(path), || now)
    }

    #[inline(always)]
    pub fn switch_at(&mut self, path: &'static Path, now: u64) -> Option<FrameId> {
        self.stack.open_at(self.nodes.at(path), Entry::Context, now)
    }

    #[inline(always)]
    pub fn wait_at(&mut self, path: &'static Path, now: u64) -> Option<FrameId> {
        let node = self.nodes.child(path, Name::wait(), None);
        self.stack.open_at(node, Entry::Context, now)
    }

    /// Returns the tick of the last transition, which is later if guards were left open above.
    #[inline(always)]
    pub fn leave_at(&mut self, frame_id: Option<FrameId>, now: u64) -> u64 {
        frame_id.map_or(now, |frame_id| self.stack.leave_at(frame_id, now))
    }

    #[inline(always)]
    pub fn mark(&self, tick: u64) -> Mark {
        let stopwatch = self.record.charged().time.state();
        Mark { tick, stopwatch }
    }

    /// A signal handler's region is such a move.
    #[inline(always)]
    pub fn has_moved_since(&self, mark: Mark) -> bool {
        self.record.charged().time.state() != mark.stopwatch
    }

    /// A worker belongs to each region that it joins, and not to the one that started its thread.
    pub fn become_worker(&mut self) {
        if START.take().is_some() {
            self.leave_base();
            self.team.help = None;
        }
    }

    /// The worker has reached the barrier at the end of `path`. It will not hear when that opens, so
    /// its master notes the tick in [`Parking`](super::live::Parking).
    #[inline(always)]
    pub fn park(&mut self, path: &'static Path, now: u64) {
        let parking = &self.record.parking;
        parking.until.set(0);
        parking.wait.set(self.nodes.child(path, Name::wait(), None));
        fence(Release);
        parking.since.set(now);
        self.team.parked = self.mark(now);
    }

    /// Books the wait, if the worker was parked.
    #[inline(always)]
    pub fn unpark(&mut self, now: u64) {
        let Some((wait, ticks)) = self.record.parked(now) else {
            return;
        };
        self.record.parking.since.set(0);
        let parked = self.team.parked;
        if self.has_moved_since(parked) {
            return wait.time.stop(ticks);
        }
        let frame = self.stack.open_at(wait, Entry::Context, parked.tick);
        self.leave_at(frame, parked.tick + ticks);
    }
}
