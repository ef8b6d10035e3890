//! A path's sums to which any thread may add, with no lock and no allocation.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub enum Tally {
    BytesRead,
    BytesWritten,
    Reads,
    Writes,
    IoNanoseconds,
    BlockedNanoseconds,
    LockNanoseconds,
    LockWaits,
    /// Of the heap, by other threads than those that allocated them.
    BytesFreed,
    /// As that was at the peak with the number [`Self::Peak`].
    BytesFreedAtPeak,
    Peak,
}

pub struct Tallies([AtomicI64; Tally::Peak as usize + 1]);

impl Tallies {
    pub const fn new() -> Self {
        Self([const { AtomicI64::new(0) }; _])
    }

    pub fn get(&self, tally: Tally) -> i64 {
        self.0[tally as usize].load(Relaxed)
    }

    pub fn set(&self, tally: Tally, value: i64) {
        self.0[tally as usize].store(value, Relaxed);
    }

    pub fn add(&self, tally: Tally, amount: u64) {
        self.0[tally as usize].fetch_add(amount as i64, Relaxed);
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|sum| sum.store(0, Relaxed));
    }
}
