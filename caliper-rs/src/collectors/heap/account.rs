//! The heap's figures of one thread and path, and the peak of the process.
//!
//! Nothing is copied at a peak. Peaks are numbered, and an account that changes after a new one first
//! notes what it held, which is what it held at that peak.

use std::sync::Mutex;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use caliper_data::profile::column;
use foldhash::HashMap;

use crate::os::reentry::lock;
use crate::recorder::intern::{Name, Path, Tally};
use crate::recorder::{Counter, Totals};

/// A sampled block stands for a number of blocks that need not be whole.
const PARTS_OF_BLOCK: u64 = 256;

static ALL: Mutex<Vec<&'static Account>> = Mutex::new(Vec::new());
/// Of the whole heap, without what the threads have not yet handed in.
static LIVE: Apart = Apart(AtomicI64::new(0));
static PEAK: AtomicI64 = AtomicI64::new(0);
static PEAKS: Apart = Apart(AtomicI64::new(0));
/// The most since [`take_recent_peak`].
static RECENT_PEAK: AtomicI64 = AtomicI64::new(0);

static NAMES: [Name; 4] = [
    Name::built_in(column::ALLOCATIONS),
    Name::built_in(column::ALLOCATED),
    Name::built_in(column::BYTES_AT_PEAK),
    Name::built_in(column::BYTES_AT_EXIT),
];

/// Every allocation reads one of them, and some write the other.
#[repr(align(128))]
struct Apart(AtomicI64);

/// Only the thread that has its book writes it.
#[repr(align(64))]
pub struct Account {
    pub path: &'static Path,
    pub session: u32,
    pub book: u32,
    blocks: Counter,
    allocated: Counter,
    live: Counter,
    live_at_peak: Counter,
    peak: Counter,
}

impl Account {
    pub fn new(path: &'static Path, session: u32, book: u32) -> &'static Self {
        let [blocks, allocated, live, live_at_peak, peak] = [0; 5].map(Counter::new);
        let account = Self {
            path,
            session,
            book,
            blocks,
            allocated,
            live,
            live_at_peak,
            peak,
        };
        let account = Box::leak(Box::new(account));
        lock(&ALL).push(account);
        account
    }

    /// A block of `size` that stands for `bytes`.
    #[inline(always)]
    pub fn allocate(&self, bytes: u64, size: u64) {
        self.blocks.add(match bytes == size {
            true => PARTS_OF_BLOCK,
            false => bytes * PARTS_OF_BLOCK / size.max(1),
        });
        self.allocated.add(bytes);
        self.change(bytes);
    }

    #[inline(always)]
    pub fn free(&self, bytes: u64, is_own_thread: bool) {
        match is_own_thread {
            true => self.change(bytes.wrapping_neg()),
            false => self.free_elsewhere(bytes),
        }
    }

    #[inline(always)]
    fn change(&self, bytes: u64) {
        let peak = PEAKS.0.load(Relaxed) as u64;
        if self.peak.get() != peak {
            self.live_at_peak.set(self.live.get());
            self.peak.set(peak);
        }
        self.live.add(bytes);
    }

    /// Of two threads that come at once after a peak, one's block may count as freed before it.
    #[inline(never)]
    fn free_elsewhere(&self, bytes: u64) {
        let (tallies, peak) = (&self.path.tallies, PEAKS.0.load(Relaxed));
        if tallies.get(Tally::Peak) != peak {
            tallies.set(Tally::BytesFreedAtPeak, tallies.get(Tally::BytesFreed));
            tallies.set(Tally::Peak, peak);
        }
        tallies.add(Tally::BytesFreed, bytes);
    }
}

/// Adds what a thread has allocated and freed. Returns the largest heap so far.
pub fn hand_in(bytes: i64) -> i64 {
    let live = LIVE.0.fetch_add(bytes, Relaxed) + bytes;
    if live > RECENT_PEAK.load(Relaxed) {
        RECENT_PEAK.store(live, Relaxed);
    }
    if live > PEAK.load(Relaxed) && PEAK.fetch_max(live, Relaxed) < live {
        PEAKS.0.fetch_add(1, Relaxed);
    }
    PEAK.load(Relaxed)
}

pub fn take_recent_peak() -> i64 {
    let live = LIVE.0.load(Relaxed);
    RECENT_PEAK.swap(live, Relaxed).max(live).max(0)
}

pub fn forget_all() {
    lock(&ALL).clear();
    for figure in [&LIVE.0, &PEAK, &RECENT_PEAK] {
        figure.store(0, Relaxed);
    }
}

pub fn add_all_to(totals: &mut Totals) {
    let peak = PEAKS.0.load(Relaxed);
    let mut paths = HashMap::<&Path, [i64; 4]>::default();
    for account in lock(&ALL).iter() {
        let sums = paths.entry(account.path).or_insert_with(|| {
            let tallies = &account.path.tallies;
            let freed = tallies.get(Tally::BytesFreed);
            let has_changed = tallies.get(Tally::Peak) == peak;
            [
                0,
                0,
                -if has_changed {
                    tallies.get(Tally::BytesFreedAtPeak)
                } else {
                    freed
                },
                -freed,
            ]
        });
        let at_peak = match account.peak.get() as i64 == peak {
            true => &account.live_at_peak,
            false => &account.live,
        };
        let figures = [&account.blocks, &account.allocated, at_peak, &account.live];
        (sums.iter_mut().zip(figures)).for_each(|(sum, it)| *sum += it.get() as i64);
    }
    // The threads may not have handed in what made the heap largest.
    let is_at_peak = paths
        .values()
        .map(|[.., then, now]| now - then)
        .sum::<i64>()
        > 0;
    for (path, [parts, allocated, at_peak, live]) in paths {
        let blocks = (parts as f64 / PARTS_OF_BLOCK as f64).round() as i64;
        let figures = [
            blocks,
            allocated,
            if is_at_peak { live } else { at_peak },
            live,
        ];
        for (name, value) in NAMES.iter().zip(figures) {
            totals.add_metric(path, name, value.max(0) as f64);
        }
    }
}
