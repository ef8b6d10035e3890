//! The hot path. It is inlined into every annotated function, and calls nothing.

use super::cell::Link;
use super::live::token;
use super::{LiveNode, Mode, Record};
use crate::operands::number::Number;
use crate::os::clock;

/// Enough for 1,000 siblings visited in turn to keep a hint each.
pub const HINTS: usize = 2048;

/// Identifies a frame on its thread, even after the frame has been closed by someone else.
#[derive(Clone, Copy)]
pub struct FrameId {
    pub(super) node: &'static LiveNode,
    pub(super) token: u64,
}

impl FrameId {
    /// The tick at which a timed frame opened.
    #[inline(always)]
    pub fn start(self) -> u64 {
        self.token & !token::MARKS
    }

    #[cfg(any(feature = "tracing", all(feature = "mpi", not(feature = "off"))))]
    #[inline(always)]
    pub fn node(self) -> &'static LiveNode {
        self.node
    }
}

/// The part of a thread's recorder that serves a region it has seen before.
pub struct Shortcut {
    pub record: Record,
    /// The node last found for each key.
    hints: [Link<LiveNode>; HINTS],
}

/// The full recorder has to take over.
pub struct Miss;

impl Shortcut {
    pub fn new(record: Record) -> Self {
        Self {
            hints: std::array::from_fn(|_| Link::new(record.root)),
            record,
        }
    }

    #[inline(always)]
    pub fn hint(&self, key: u64) -> &Link<LiveNode> {
        &self.hints[key as usize % HINTS]
    }

    /// Enters the name with this number.
    #[inline(always)]
    pub fn enter(&self, name: u64, depth: u64) -> Result<Option<FrameId>, Miss> {
        let (outer, node) = self.find(name, depth)?;
        Ok(self.open(outer, node, depth, clock::quick))
    }

    /// The innermost frame, and its closed child of this name.
    #[inline(always)]
    pub fn find(
        &self,
        name: u64,
        depth: u64,
    ) -> Result<(&'static LiveNode, &'static LiveNode), Miss> {
        let outer = self.record.position.get();
        let key = outer.child_key.wrapping_add(name);
        let node = self.hint(key).get();
        let distance = outer.depth.get().wrapping_sub(depth) & self.record.distance_mask;
        if node.key != key || node.token.get() != 0 || node.call_distance.get() != distance {
            return Err(Miss);
        }
        Ok((outer, node))
    }

    /// Adds to a metric that the innermost frame has.
    #[inline(always)]
    pub fn count(&self, name: &str, amount: impl Number, depth: u64) -> Result<(), Miss> {
        let node = self.record.position.get();
        let distance = node.depth.get().wrapping_sub(depth) & self.record.distance_mask;
        let mut metrics = node.metrics.iter();
        let metric = metrics.find(|it| it.name.text == name && it.call_distance.get() == distance);
        let metric = metric.ok_or(Miss)?;
        let added = match amount.to_whole() {
            Some(whole) => metric.add_whole(whole),
            None => amount
                .to_f64()
                .is_finite()
                .then(|| metric.update(|sum| sum + amount.to_f64())),
        };
        added.ok_or(Miss)
    }

    /// `node` must be closed.
    #[inline(always)]
    pub fn open(
        &self,
        outer: &'static LiveNode,
        node: &'static LiveNode,
        depth: u64,
        clock: impl Fn() -> u64,
    ) -> Option<FrameId> {
        let token = match node.mode() {
            Mode::Timed => {
                let now = clock();
                self.record.open_timed(outer, node, depth, now);
                now
            }
            Mode::Counted => self.record.open_counted(outer, node, depth),
            Mode::Excluded => {
                std::hint::cold_path();
                return None;
            }
        };
        Some(FrameId { node, token })
    }

    #[inline(always)]
    pub fn leave_counted(&self, frame_id: FrameId) -> Result<(), Miss> {
        if frame_id.token & token::COUNTED == 0 || !self.is_innermost(frame_id) {
            return Err(Miss);
        }
        self.record.unlink(frame_id.node);
        Ok(())
    }

    #[inline(always)]
    pub fn leave_timed(&self, frame_id: FrameId) -> Result<(), Miss> {
        if !self.can_leave_timed(frame_id) {
            return Err(Miss);
        }
        self.record
            .close_timed(frame_id.node, frame_id.token, clock::quick());
        Ok(())
    }

    #[inline(always)]
    pub fn can_leave_timed(&self, frame_id: FrameId) -> bool {
        frame_id.token & token::MARKS == 0 && self.is_innermost(frame_id)
    }

    #[inline(always)]
    pub fn is_innermost(&self, FrameId { node, token }: FrameId) -> bool {
        std::ptr::eq(self.record.position.get(), node) && node.token.get() == token
    }
}

impl std::fmt::Debug for FrameId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.node.path.fmt(formatter)
    }
}
