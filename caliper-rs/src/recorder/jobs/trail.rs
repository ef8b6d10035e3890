//! The hot path of a job that enters one region after another, with none of its own around them.
#![allow(unsafe_code)]

use std::cell::Cell;

use crate::os::clock;
use crate::os::unwind::word_at;
use crate::recorder::shortcut::Shortcut;
use crate::recorder::{FrameId, LiveNode, Miss};

const MAX_WORDS: usize = 96;

thread_local! {
    static TRAIL: Trail = const {
        Trail {
            outer: Cell::new(None),
            child_key: Cell::new(0),
            depth: Cell::new(0),
            until: Cell::new(0),
            length: Cell::new(0),
            words: [const { Cell::new((0, 0)) }; MAX_WORDS],
        }
    };
}

/// While these words of the stack stay as they are, a call from this depth comes from the same job.
struct Trail {
    outer: Cell<Option<&'static LiveNode>>,
    /// That of the owner's path.
    child_key: Cell<u64>,
    depth: Cell<u64>,
    until: Cell<u64>,
    length: Cell<usize>,
    /// Places with their values.
    words: [Cell<(u64, u64)>; MAX_WORDS],
}

/// # Safety
/// The places lie on this thread's stack, at or above `depth`.
#[inline]
pub unsafe fn leave(
    outer: &'static LiveNode,
    child_key: u64,
    depth: u64,
    until: u64,
    mut places: impl Iterator<Item = u64>,
) {
    TRAIL.with(|trail| {
        // SAFETY: by the contract.
        let fill = |(word, at): (&Cell<_>, u64)| word.set((at, unsafe { word_at(at) }));
        trail
            .length
            .set(trail.words.iter().zip(places.by_ref()).map(fill).count());
        trail.outer.set(places.next().is_none().then_some(outer));
        trail.child_key.set(child_key);
        trail.depth.set(depth);
        trail.until.set(until);
    });
}

/// The reading of the clock that opens the visit also shows that the job's owner still holds.
#[inline(always)]
pub fn enter(shortcut: &Shortcut, name: u64, depth: u64) -> Result<Option<FrameId>, Miss> {
    // SAFETY: it has no destructor, and so lives as long as this thread.
    let trail = unsafe { &*TRAIL.with(std::ptr::from_ref) };
    let outer = shortcut.record.position.get();
    let key = trail.child_key.get().wrapping_add(name);
    let node = shortcut.hint(key).get();
    let is_there =
        trail.outer.get().is_some_and(|it| std::ptr::eq(it, outer)) && trail.depth.get() == depth;
    if !is_there || outer.depth.get() != 0 || node.key != key || node.token.get() != 0 {
        return Err(Miss);
    }
    for word in trail.words.get(..trail.length.get()).ok_or(Miss)? {
        let (at, value) = word.get();
        // SAFETY: the places lie above this same depth.
        if unsafe { word_at(at) } != value {
            return Err(Miss);
        }
    }
    let now = Some(clock::quick())
        .filter(|&now| now < trail.until.get())
        .ok_or(Miss)?;
    Ok(shortcut.open(outer, node, depth, || now))
}
