//! A thread's encoded events, on their way to the file.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use super::format::Event;

pub const RING_BYTES: usize = 1 << 18;

/// One thread writes. Whoever holds the file's lock drains. The counters only grow, and wrap.
#[repr(align(128))]
pub struct Ring {
    /// Always at the end of an event.
    written: AtomicUsize,
    drained: AtomicUsize,
    bytes: [AtomicU8; RING_BYTES],
    pub thread: u32,
}

impl Ring {
    /// Made on the heap, since a thread's stack may be smaller than the ring.
    #[allow(unsafe_code)]
    pub fn new(thread: u32) -> Arc<Self> {
        // SAFETY: every field is an integer, atomic or not, for which zero is a value.
        let mut ring = unsafe { Arc::<Self>::new_zeroed().assume_init() };
        if let Some(ring) = Arc::get_mut(&mut ring) {
            ring.thread = thread;
        }
        ring
    }

    /// False if there is no room.
    #[inline(always)]
    pub fn push(&self, elapsed: u64, event: Event) -> bool {
        let mut end = self.written.load(Relaxed);
        if end.wrapping_sub(self.drained.load(Acquire)) + event.max_bytes() > RING_BYTES {
            return false;
        }
        event.write(elapsed, |byte| {
            self.bytes[end % RING_BYTES].store(byte, Relaxed);
            end = end.wrapping_add(1);
        });
        self.written.store(end, Release);
        true
    }

    /// Replaces the content of `out` by the events since the last call.
    pub fn drain(&self, out: &mut Vec<u8>) {
        let (start, end) = (self.drained.load(Relaxed), self.written.load(Acquire));
        let (wrapped, straight) = self.bytes.split_at(start % RING_BYTES);
        let length = end.wrapping_sub(start);
        let straight = &straight[..length.min(straight.len())];
        out.clear();
        for part in [straight, &wrapped[..length - straight.len()]] {
            out.extend(part.iter().map(|byte| byte.load(Relaxed)));
        }
        self.drained.store(end, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::super::format::Events;
    use super::*;

    #[test]
    fn a_reader_sees_every_event_whole_and_in_order() {
        const EVENTS: u32 = 300_000;
        let ring = Ring::new(0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for number in 0..EVENTS {
                    while !ring.push(u64::from(number) << 20, Event::Enter(number)) {
                        std::thread::yield_now();
                    }
                }
            });
            let (mut next, mut bytes) = (0, Vec::new());
            while next < EVENTS {
                ring.drain(&mut bytes);
                for event in Events(&bytes) {
                    assert_eq!(event, (u64::from(next) << 20, Event::Enter(next)));
                    next += 1;
                }
                std::thread::yield_now();
            }
        });
    }
}
