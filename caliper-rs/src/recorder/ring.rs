//! A traced thread's encoded events, on their way to the file.
#![allow(unsafe_code)]

use std::sync::Mutex;

use caliper_data::trace::Event;

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU64, AtomicUsize};
use super::lock;
use super::ring_bytes::{RING_BYTES, RingBytes};

/// The hot path gives way this often, so that the writer can be woken before the ring is full.
pub const STRETCH_BYTES: usize = RING_BYTES / 4;
const LONGEST_STEP: usize = Event::Leave.max_bytes();

static SPARE: Mutex<Vec<&'static Ring>> = Mutex::new(Vec::new());

/// Only the thread that took it pushes, and only the holder of its file's lock drains.
/// Positions only grow, and wrap.
#[repr(C, align(128))]
pub struct Ring {
    /// Always at the end of an event.
    pub(super) written: AtomicUsize,
    /// Below this, a step fits without wrapping or reaching bytes that are not drained.
    pub(super) limit: AtomicUsize,
    pub(super) last_ticks: AtomicU64,
    pub(super) drained: AtomicUsize,
    pub(super) bytes: RingBytes,
}

// SAFETY: the writer touches only bytes outside `drained..written`, and the reader only those
// inside. Each publishes its position with release, and the other takes it with acquire.
unsafe impl Sync for Ring {}

/// Proof that a step can be pushed.
pub struct Room(usize);

impl Ring {
    pub fn take() -> &'static Self {
        let spare = lock(&SPARE).pop();
        // SAFETY: zero is a value of every field. A thread's stack may be too small to build it on.
        spare.unwrap_or_else(|| Box::leak(unsafe { Box::new_zeroed().assume_init() }))
    }

    /// Nobody may use it any more.
    pub fn give_back(&'static self) {
        for position in [&self.written, &self.limit, &self.drained] {
            position.store(0, Relaxed);
        }
        self.last_ticks.store(0, Relaxed);
        lock(&SPARE).push(self);
    }

    /// False if it is full. An earlier `now` counts as the time of the last event.
    #[inline(always)]
    pub fn push(&self, now: u64, event: Event) -> bool {
        let (mut end, last) = (self.written.load(Relaxed), self.last_ticks.load(Relaxed));
        let full = self.drained.load(Acquire).wrapping_add(RING_BYTES);
        if full.wrapping_sub(end) < event.max_bytes() {
            return false;
        }
        event.write(now.saturating_sub(last), |byte| {
            // SAFETY: the byte is inside the array, and before `full`, so the reader is done with it.
            unsafe { self.bytes.write(end, [byte]) };
            end = end.wrapping_add(1);
        });
        let straight = full
            .wrapping_sub(end)
            .min(STRETCH_BYTES - end % STRETCH_BYTES);
        let limit = end
            .checked_add(straight)
            .map_or(0, |limit| limit.saturating_sub(LONGEST_STEP));
        self.limit.store(limit, Relaxed);
        self.last_ticks.store(now.max(last), Relaxed);
        self.written.store(end, Release);
        true
    }

    /// `None` sends the caller to [`push`](Self::push), which looks further.
    #[inline(always)]
    pub fn room(&self) -> Option<Room> {
        let end = self.written.load(Relaxed);
        (end < self.limit.load(Relaxed)).then_some(Room(end))
    }

    /// One store, for a step that follows closely on the event before it. False for any other.
    #[inline(always)]
    pub fn push_short(&self, Room(end): Room, now: u64, step: Event) -> bool {
        let elapsed = now.wrapping_sub(self.last_ticks.load(Relaxed));
        let Some((bytes, length)) = step.short_form(elapsed) else {
            return false;
        };
        // SAFETY: `end` is below the limit, so the bytes are inside the array and free.
        unsafe { self.bytes.write(end, bytes) };
        self.last_ticks.store(now, Relaxed);
        self.written.store(end + length, Release);
        true
    }

    /// Bytes that wait for the reader.
    pub fn backlog(&self) -> usize {
        self.written
            .load(Relaxed)
            .wrapping_sub(self.drained.load(Relaxed))
    }

    /// Replaces the content of `out` by the events since the last call.
    pub fn drain(&self, out: &mut Vec<u8>) {
        let (start, end) = (self.drained.load(Relaxed), self.written.load(Acquire));
        let length = end.wrapping_sub(start);
        let straight = length.min(RING_BYTES - start % RING_BYTES);
        out.clear();
        for (position, length) in [(start, straight), (0, length - straight)] {
            // SAFETY: the bytes are inside the array, and the writer leaves them alone until below.
            unsafe { self.bytes.append_to(out, position, length) };
        }
        self.drained.store(end, Release);
    }
}
