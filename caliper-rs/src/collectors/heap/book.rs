//! A thread's accounts. When it ends, the next new thread goes on with them.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use caliper_data::launch::hooks::SKIP;
use foldhash::HashMap;

use super::WEIGHT_BYTES;
use super::account::{self, Account};
use crate::os::per_thread::PerThread;
use crate::os::reentry::lock;
use crate::recorder::intern::Path;

const RECENT: usize = 32;
/// A thread hands its bytes in when they come to this part of the peak, or to the bytes below.
/// So many for each thread is how much higher the true peak can be.
const PARTS_OF_PEAK: i64 = 1024;
const LEAST_DRIFT: i64 = 4096;
/// While sampling, a thread's first blocks all count. Then each weighs one more than the last.
const EXACT_BLOCKS: u64 = 2000;
pub const MAX_WEIGHT: u64 = 1000;

pub static HAS_SKIPPED: AtomicBool = AtomicBool::new(false);
static BOOK: PerThread<InUse> = PerThread::new();
static SPARE: Mutex<Vec<Book>> = Mutex::new(Vec::new());

thread_local! {
    static THREAD: Thread = const {
        Thread {
            book: Cell::new(0),
            drift: Cell::new(0),
            most_drift: Cell::new(0),
            picks: Cell::new(0),
            until_pick: Cell::new(0),
            recent: [const { Cell::new(None) }; RECENT],
        }
    };
}

/// What the hot path needs of a book.
struct Thread {
    /// Its number, or 0.
    book: Cell<u32>,
    /// Bytes that have not been handed in.
    drift: Cell<i64>,
    most_drift: Cell<i64>,
    picks: Cell<u64>,
    until_pick: Cell<i64>,
    recent: [Cell<Option<&'static Account>>; RECENT],
}

#[derive(Default)]
struct Book {
    number: u32,
    session: u32,
    accounts: HashMap<&'static Path, &'static Account>,
}

struct InUse(Book);

#[inline(always)]
pub fn account(path: &'static Path, session: u32) -> Option<&'static Account> {
    let recent = THREAD.with(|thread| thread.recent[path.number as usize % RECENT].get());
    (recent.filter(|it| it.path == path && it.session == session)).or_else(|| find(path, session))
}

#[inline(never)]
fn find(path: &'static Path, session: u32) -> Option<&'static Account> {
    static BOOKS: AtomicU32 = AtomicU32::new(0);
    let take = || {
        let new = || Book {
            number: BOOKS.fetch_add(1, Relaxed) + 1,
            ..Book::default()
        };
        Some(InUse(lock(&SPARE).pop().unwrap_or_else(new)))
    };
    BOOK.with(take, |InUse(book)| {
        THREAD.with(|thread| {
            if std::mem::replace(&mut book.session, session) != session {
                book.accounts.clear();
                thread.clear();
            }
            thread.book.set(book.number);
            let account = book.accounts.entry(path);
            let account = *account.or_insert_with(|| Account::new(path, session, book.number));
            thread.recent[path.number as usize % RECENT].set(Some(account));
            Some(account)
        })
    })
}

#[inline(always)]
pub fn is_ours(account: &Account) -> bool {
    THREAD.with(|thread| thread.book.get() == account.book)
}

#[inline(always)]
pub fn drift(bytes: i64) {
    THREAD.with(|thread| {
        thread.drift.set(thread.drift.get() + bytes);
        if thread.drift.get().abs() > thread.most_drift.get() {
            thread.hand_in();
        }
    });
}

/// The weight of a block that is picked. A small one's chance is its size over its weight.
#[inline(always)]
pub fn pick(bytes: u64) -> u16 {
    THREAD.with(|thread| {
        let weight = thread
            .picks
            .get()
            .saturating_sub(EXACT_BLOCKS)
            .min(MAX_WEIGHT);
        if bytes >= weight * WEIGHT_BYTES / 2 {
            thread.picks.update(|picks| picks + 1);
            return 0;
        }
        thread.until_pick.update(|left| left - bytes.max(1) as i64);
        match thread.until_pick.get() {
            0.. => SKIP,
            _ => thread.next_pick(weight),
        }
    })
}

impl Thread {
    #[inline(never)]
    fn hand_in(&self) {
        let peak = account::hand_in(self.drift.take());
        // A thread with no book would end unseen, with what it has not handed in.
        if self.book.get() != 0 {
            self.most_drift.set(LEAST_DRIFT.max(peak / PARTS_OF_PEAK));
        }
    }

    /// The gaps vary by half each way, so that no loop of the program keeps step with them.
    #[inline(never)]
    fn next_pick(&self, weight: u64) -> u16 {
        HAS_SKIPPED.store(true, Relaxed);
        self.picks.update(|picks| picks + 1);
        let fraction = self.picks.get().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let step = weight * WEIGHT_BYTES;
        self.until_pick
            .update(|left| left + (step / 2 + ((step * fraction) >> 32)) as i64);
        weight as u16
    }

    fn clear(&self) {
        self.book.set(0);
        self.drift.set(0);
        self.most_drift.set(0);
        self.recent.iter().for_each(|account| account.set(None));
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        THREAD.with(|thread| {
            if self.0.session == crate::recorder::registry::session() {
                thread.hand_in();
            }
            thread.clear();
        });
        lock(&SPARE).push(std::mem::take(&mut self.0));
    }
}
