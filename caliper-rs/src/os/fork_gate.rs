//! Keeps other threads out of our locks during a `fork`, so that the child can use them.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

/// Neither side waits longer, since it may hold something that the other needs.
const PATIENCE: Duration = Duration::from_secs(2);
const FORK: u64 = 1 << 32;

/// The threads that hold locks, plus [`FORK`] for each that is forking.
static STATE: AtomicU64 = AtomicU64::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// The locks that this thread holds. A fork counts as one.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// Lives as long as a lock is held.
pub struct Pass(());

impl Pass {
    pub fn take() -> Self {
        if HELD.replace(HELD.get() + 1) == 0 {
            let enter = |state| (state < FORK).then_some(state + 1);
            if !wait_until(|| STATE.fetch_update(SeqCst, SeqCst, enter).is_ok()) {
                STATE.fetch_add(1, SeqCst);
            }
        }
        Self(())
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if HELD.replace(HELD.get() - 1) == 1 {
            STATE.fetch_sub(1, SeqCst);
        }
    }
}

/// The number of forks between the program's start and this process.
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

pub extern "C" fn close() {
    let holds_none = HELD.replace(HELD.get() + 1) == 0;
    STATE.fetch_add(FORK, SeqCst);
    wait_until(|| !holds_none || STATE.load(SeqCst).is_multiple_of(FORK));
}

pub extern "C" fn open_in_parent() {
    STATE.fetch_sub(FORK, SeqCst);
    HELD.set(HELD.get() - 1);
}

/// Returns whether all locks are free.
pub fn open_in_child() -> bool {
    GENERATION.fetch_add(1, Relaxed);
    HELD.set(HELD.get() - 1);
    let holders = STATE.swap(HELD.get().min(1).into(), SeqCst) % FORK;
    holders == 0
}

fn wait_until(is_true: impl Fn() -> bool) -> bool {
    let mut start = None;
    while !is_true() {
        if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_micros(50));
    }
    true
}
