//! What we keep for an open span.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::recorder::intern::Path;
use crate::recorder::{FrameId, Link, LiveNode, Recorder, on_shortcut, with_recorder};

/// What an unused span points to.
static NOWHERE: LazyLock<&'static LiveNode> = LazyLock::new(|| Recorder::new(false).record.root);

#[derive(Clone, Copy)]
pub struct Start {
    /// On the thread that made the span.
    pub node: &'static LiveNode,
    pub is_region: bool,
}

/// One stay of a thread in a span.
pub struct Slice {
    pub frame_id: FrameId,
    pub exit: u64,
}

pub struct Span {
    node: Link<LiveNode>,
    is_region: AtomicBool,
    first_entry: AtomicU64,
    /// The last on the thread that made it, which needs no locked instruction.
    makers_exit: AtomicU64,
    others_exit: AtomicU64,
}

impl Span {
    pub fn new() -> Self {
        Self {
            node: Link::new(*NOWHERE),
            is_region: AtomicBool::new(false),
            first_entry: AtomicU64::new(u64::MAX),
            makers_exit: AtomicU64::new(0),
            others_exit: AtomicU64::new(0),
        }
    }

    #[inline]
    pub fn reset(&self, Start { node, is_region }: Start) {
        self.node.set(node);
        self.is_region.store(is_region, Relaxed);
        self.first_entry.store(u64::MAX, Relaxed);
        self.makers_exit.store(0, Relaxed);
        self.others_exit.store(0, Relaxed);
    }

    #[inline]
    pub fn node(&self) -> &'static LiveNode {
        self.node.get()
    }

    pub fn path(&self) -> &'static Path {
        self.node().path
    }

    #[inline]
    pub fn is_region(&self) -> bool {
        self.is_region.load(Relaxed)
    }

    #[inline]
    pub fn add_slice(&self, Slice { frame_id, exit }: Slice) {
        // Of two threads that leave at the same moment, the one that entered later may win.
        if frame_id.start() < self.first_entry.load(Relaxed) {
            self.first_entry.store(frame_id.start(), Relaxed);
        }
        if frame_id.node().owner == self.node().owner {
            self.makers_exit.store(exit, Relaxed);
        } else {
            self.others_exit.fetch_max(exit, Relaxed);
        }
    }

    /// Its visit lasted from the first entry to the last exit, or for no time if it was never entered.
    #[inline(always)]
    pub fn finish(&self) {
        if self.is_region() {
            let exit = (self.makers_exit.load(Relaxed)).max(self.others_exit.load(Relaxed));
            let ticks = exit.saturating_sub(self.first_entry.load(Relaxed));
            if on_shortcut(|shortcut| shortcut.finish_visit(self.node(), ticks)).is_err() {
                finish_in_full(self.node(), ticks);
            }
        }
    }
}

#[inline(never)]
fn finish_in_full(node: &'static LiveNode, ticks: u64) {
    with_recorder(|recorder| {
        recorder.finish_visit(node, ticks);
        Some(())
    });
}
