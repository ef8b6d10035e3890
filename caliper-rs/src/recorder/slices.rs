//! The hot path of a span, whose visit is counted, entered, left and ended in four steps.

use super::live::token::{MARKS, SLICE};
use super::shortcut::Shortcut;
use super::{FrameId, LiveNode, Miss, Mode};
use crate::os::clock;

impl Shortcut {
    /// Under the innermost frame, if a call opened that and the thread is no worker.
    #[inline(always)]
    pub fn start_visit(&self, name: u32) -> Result<&'static LiveNode, Miss> {
        let outer = self.record.position.get();
        let key = outer.child_key.wrapping_add(name.into());
        let node = self.hint(key).get();
        let is_open = outer.depth.get() != 0 && outer.token.get() != 0;
        if node.key != key || !is_open || self.record.is_worker || node.mode() == Mode::Excluded {
            return Err(Miss);
        }
        node.start_visit();
        Ok(node)
    }

    #[inline(always)]
    pub fn enter_slice(&self, node: &'static LiveNode, depth: u64) -> Result<FrameId, Miss> {
        if !self.owns(node) || node.token.get() != 0 {
            return Err(Miss);
        }
        let (outer, now) = (self.record.position.get(), clock::quick());
        outer.charged.get().time.stop(now);
        node.time.start(now);
        node.charged.set(node);
        node.depth.set(depth);
        self.record.switches.add(1);
        self.record.link(outer, node, now | SLICE);
        Ok(FrameId {
            node,
            token: now | SLICE,
        })
    }

    /// Returns the tick.
    #[inline(always)]
    pub fn leave_slice(&self, frame_id: FrameId) -> Result<u64, Miss> {
        if frame_id.token & MARKS != SLICE || !self.is_innermost(frame_id) {
            return Err(Miss);
        }
        let (node, now) = (frame_id.node, clock::quick());
        node.time.stop(now);
        self.record.unlink(node).charged.get().time.start(now);
        let ticks = now.saturating_sub(frame_id.start());
        node.note_slice(ticks);
        node.cover_slice(ticks);
        Ok(frame_id.start() + ticks)
    }

    #[inline(always)]
    pub fn finish_visit(&self, node: &'static LiveNode, ticks: u64) -> Result<(), Miss> {
        self.owns(node)
            .then(|| node.finish_visit(ticks))
            .ok_or(Miss)
    }

    #[inline(always)]
    fn owns(&self, node: &LiveNode) -> bool {
        node.owner == self.record.root.owner && node.mode() != Mode::Excluded
    }
}
