//! The hot path of a thread whose only observer is a trace. The full recorder takes twice as long.
//!
//! Every call from here is the last thing done, so that no register has to be saved. That
//! is why `enter` does not go through `Shortcut::open`, and why the guard is passed on.

use caliper_data::trace::Event;

use super::shortcut::Shortcut;
use super::{FrameId, LiveNode, Miss, Mode, Ring};
use crate::os::clock;
use crate::os::reentry::Inside;

#[derive(Clone, Copy)]
pub struct Traced {
    pub shortcut: &'static Shortcut,
    pub ring: &'static Ring,
}

impl Traced {
    #[inline(always)]
    pub fn enter(self, name: u64, depth: u64, moving: Inside) -> Result<Option<FrameId>, Miss> {
        let (outer, node) = self.shortcut.find(name, depth)?;
        let token = match node.mode() {
            Mode::Timed => {
                let (room, now) = (self.ring.room().ok_or(Miss)?, clock::quick());
                self.shortcut.record.open_timed(outer, node, depth, now);
                if !self
                    .ring
                    .push_short(room, now, Event::Enter(node.path.number))
                {
                    return Ok(push_long_entry(self.ring, node, now, moving));
                }
                now
            }
            Mode::Counted => self.shortcut.record.open_counted(outer, node, depth),
            Mode::Excluded => return Ok(None),
        };
        Ok(Some(FrameId { node, token }))
    }

    /// A miss hands the guard back.
    #[inline(always)]
    pub fn leave(self, frame_id: FrameId, moving: Inside) -> Result<(), Inside> {
        let FrameId { node, token } = frame_id;
        if !self.shortcut.can_leave_timed(frame_id)
            || node.outer.get().charged.get().path != node.path.parent
        {
            return Err(moving);
        }
        let Some(room) = self.ring.room() else {
            return Err(moving);
        };
        let now = clock::quick();
        self.shortcut.record.close_timed(node, token, now);
        if !self.ring.push_short(room, now, Event::Leave) {
            push_long_exit(self.ring, now, moving);
        }
        Ok(())
    }
}

// The callers have seen room for these.

#[inline(never)]
fn push_long_entry(
    ring: &Ring,
    node: &'static LiveNode,
    now: u64,
    _moving: Inside,
) -> Option<FrameId> {
    ring.push(now, Event::Enter(node.path.number));
    // Hidden from the optimiser, which would keep both in registers across the call.
    std::hint::black_box(Some(FrameId { node, token: now }))
}

#[inline(never)]
fn push_long_exit(ring: &Ring, now: u64, _moving: Inside) {
    ring.push(now, Event::Leave);
}
