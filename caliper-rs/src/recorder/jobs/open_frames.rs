//! Reads another worker's open frames.

use std::sync::atomic::Ordering::Acquire;
use std::sync::atomic::fence;

use crate::recorder::{LiveNode, Path, Record};

impl Record {
    /// The depth and path of the innermost frame that was opened above an address on the stack.
    /// The owner may move meanwhile, but only below that address.
    pub fn frame_above(&self, address: u64) -> Option<(u64, &'static Path)> {
        const TRIES: usize = 64;
        let undisturbed = |_| {
            let before = self.hidings.get();
            fence(Acquire);
            let frame = self.read_frame_above(address);
            fence(Acquire);
            (self.hidings.get() == before).then_some(frame)
        };
        (0..TRIES)
            .find_map(undisturbed)
            .unwrap_or_else(|| self.read_frame_above(address))
    }

    fn read_frame_above(&self, address: u64) -> Option<(u64, &'static Path)> {
        // A frame that was opened twice leads back to itself.
        const MAX_FRAMES: usize = 2 * crate::recorder::intern::MAX_DEPTH as usize;
        let from = |start: &'static LiveNode| {
            let frames = std::iter::successors(Some(start), |node| Some(node.outer.get()));
            let open =
                frames.take_while(|node| !std::ptr::eq(*node, self.root) || node.token.get() != 0);
            let mut places = open
                .take(MAX_FRAMES)
                .map(|node| (node.depth.get(), node.path));
            places.find(|&(depth, _)| depth > address)
        };
        let hidden = self
            .hidden
            .iter()
            .filter_map(|frame| match frame.depth.get() {
                0 => None,
                depth if depth > address => Some((depth, frame.node.get().path)),
                _ => from(frame.outer.get()),
            });
        let frames = from(self.position.get()).into_iter().chain(hidden);
        frames.min_by_key(|&(depth, _)| depth)
    }
}
