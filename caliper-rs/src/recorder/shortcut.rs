//! The hot path. It is inlined into every annotated function, and calls nothing.

use super::cell::Link;
use super::live::token;
use super::{Mode, Node, Record};
use crate::os::clock;

/// Enough for 1,000 siblings visited in turn to keep a hint each.
pub const HINTS: usize = 2048;

/// Identifies a frame on its thread, even after the frame has been closed by someone else.
#[derive(Clone, Copy)]
pub struct Serial {
    pub(super) node: &'static Node,
    pub(super) token: u64,
}

impl Serial {
    /// The tick at which a timed frame opened.
    #[inline(always)]
    pub fn start(self) -> u64 {
        self.token & !token::MARKS
    }

    #[cfg(all(feature = "mpi", not(feature = "off")))]
    #[inline(always)]
    pub fn node(self) -> &'static Node {
        self.node
    }
}

/// The part of a thread's recorder that serves a region it has seen before.
pub struct Shortcut {
    pub record: Record,
    /// The node last found for each key.
    hints: [Link<Node>; HINTS],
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
    pub fn hint(&self, key: u64) -> &Link<Node> {
        &self.hints[key as usize % HINTS]
    }

    /// Enters the name with this number.
    #[inline(always)]
    pub fn enter(&self, name: u64, depth: u64) -> Result<Option<Serial>, Miss> {
        let (outer, node) = self.find(name, depth)?;
        Ok(self.open(outer, node, clock::quick))
    }

    /// The innermost frame, and its closed child of this name.
    #[inline(always)]
    pub fn find(&self, name: u64, depth: u64) -> Result<(&'static Node, &'static Node), Miss> {
        let outer = self.record.position.get();
        let key = outer.child_key.wrapping_add(name);
        let node = self.hint(key).get();
        let distance = outer.depth.get().wrapping_sub(depth) & self.record.distance_mask;
        if node.key != key || node.token.get() != 0 || node.call_distance.get() != distance {
            return Err(Miss);
        }
        node.depth.set(depth);
        Ok((outer, node))
    }

    /// `node` must be closed.
    #[inline(always)]
    pub fn open(
        &self,
        outer: &'static Node,
        node: &'static Node,
        clock: impl Fn() -> u64,
    ) -> Option<Serial> {
        let token = match node.mode() {
            Mode::Timed => {
                let now = clock();
                self.record.open_timed(outer, node, now);
                now
            }
            Mode::Counted => self.record.open_counted(outer, node),
            Mode::Excluded => {
                std::hint::cold_path();
                return None;
            }
        };
        Some(Serial { node, token })
    }

    #[inline(always)]
    pub fn leave_counted(&self, serial: Serial) -> Result<(), Miss> {
        if serial.token & token::COUNTED == 0 || !self.is_innermost(serial) {
            return Err(Miss);
        }
        self.record.unlink(serial.node);
        Ok(())
    }

    #[inline(always)]
    pub fn leave_timed(&self, serial: Serial) -> Result<(), Miss> {
        if !self.can_leave_timed(serial) {
            return Err(Miss);
        }
        self.record
            .close_timed(serial.node, serial.token, clock::quick());
        Ok(())
    }

    #[inline(always)]
    pub fn can_leave_timed(&self, serial: Serial) -> bool {
        serial.token & token::MARKS == 0 && self.is_innermost(serial)
    }

    #[inline(always)]
    pub fn is_innermost(&self, Serial { node, token }: Serial) -> bool {
        std::ptr::eq(self.record.position.get(), node) && node.token.get() == token
    }
}

impl std::fmt::Debug for Serial {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.node.path.fmt(formatter)
    }
}
