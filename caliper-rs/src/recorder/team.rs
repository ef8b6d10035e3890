//! What a thread knows of the others that it works with. `teamwork` keeps it up to date.
#![cfg_attr(not(interposes), allow(dead_code))]

use std::cell::Cell;

#[cfg(reads_stacks)]
use super::jobs::Jobs;
use super::live::Helpers;
use super::{FrameId, Path, Record};
use crate::os::clock::{self, Moment};

/// Where a thread was started.
#[derive(Clone, Copy)]
pub struct Start {
    pub session: u32,
    pub(super) creator: &'static Record,
    pub(super) visit: FrameId,
    /// Where a thread goes that serves others after `visit` has ended, as a pool's do.
    pub(super) outermost: FrameId,
    pub(super) moment: Moment,
}

thread_local! {
    pub static START: Cell<Option<Start>> = const { Cell::new(None) };
    /// The thread has blocked outside all regions, as one does that waits for work.
    pub(super) static HAS_IDLED: Cell<bool> = const { Cell::new(false) };
    /// When it last woke, with its count of switches then.
    pub(super) static WOKE: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

/// A moment, from which on a wait can be booked unless the thread has moved since.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub tick: u64,
    pub(super) stopwatch: u64,
}

#[derive(Default)]
pub struct Team {
    /// Whether plain jobs go under their callers.
    pub(super) adopts: bool,
    /// The thread's outermost frame, which no call opened: the path that it continues.
    pub(super) base: Option<FrameId>,
    pub(super) help: Option<Help>,
    pub(super) attached: u64,
    pub(super) parked: Mark,
    #[cfg(reads_stacks)]
    pub(super) jobs: Option<Jobs>,
}

/// Counts this thread among another's helpers while it lives.
pub(super) struct Help(pub(super) &'static Helpers);

impl Help {
    pub(super) fn new(helpers: &'static Helpers) -> Self {
        helpers.join();
        Self(helpers)
    }
}

impl Drop for Help {
    fn drop(&mut self) {
        self.0.leave(clock::now());
    }
}

impl Team {
    pub fn restart(&mut self, adopts: bool) {
        *self = Self::default();
        self.adopts = adopts;
    }
}

impl Start {
    pub fn path(&self) -> &'static Path {
        self.frame()
            .map_or(Path::root(), |it| it.node.path.without_wait())
    }

    fn frame(&self) -> Option<FrameId> {
        let is_open = |frame: &FrameId| frame.node.token.get() == frame.token;
        match HAS_IDLED.get() {
            true => [self.visit, self.outermost].into_iter().find(is_open),
            false => Some(self.visit),
        }
    }
}
