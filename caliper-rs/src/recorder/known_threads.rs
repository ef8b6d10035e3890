//! The running threads whose start was seen: where their stacks lie, and what they continue.
//!
//! Nothing here locks, since it runs in every new thread, also in the child of a `fork`.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::cell::{Counter, Link, List, OptionalLink};
use super::{Path, Record};

pub struct KnownThread {
    is_taken: AtomicBool,
    /// The lowest and the highest address of the stack; the second is 0 while the entry is unused.
    stack: [Counter; 2],
    /// All of its stack is mapped, which is not so for the first thread of a process.
    is_readable: AtomicBool,
    record: OptionalLink<Record>,
    inherited: Link<Path>,
    session: Counter,
}

static THREADS: OnceLock<List<KnownThread>> = OnceLock::new();

thread_local! {
    static THIS: Cell<Option<&'static KnownThread>> = const { Cell::new(None) };
    static DEPARTURE: Departure = const { Departure };
}

struct Departure;

impl Drop for Departure {
    fn drop(&mut self) {
        if let Some(thread) = THIS.take() {
            thread.stack[1].set(0);
            thread.record.set(None);
            thread.is_taken.store(false, Release);
        }
    }
}

pub fn this() -> Option<&'static KnownThread> {
    THIS.get()
}

/// Makes the calling thread known. Its jobs belong to `inherited`, a path of a session, while it has no region open.
pub fn add(stack: Range<u64>, is_readable: bool, inherited: Option<(&'static Path, u32)>) {
    let (inherited, session) = inherited.unwrap_or((Path::root(), 0));
    if DEPARTURE.try_with(|_| ()).is_err() {
        return;
    }
    let threads = THREADS.get_or_init(List::new);
    let take = |it: &&KnownThread| !it.is_taken.load(Relaxed) && !it.is_taken.swap(true, Acquire);
    let thread = threads.iter().find(take).unwrap_or_else(|| {
        threads.push(KnownThread {
            is_taken: AtomicBool::new(true),
            stack: [0, 0].map(Counter::new),
            is_readable: AtomicBool::new(false),
            record: OptionalLink::none(),
            inherited: Link::new(inherited),
            session: Counter::new(0),
        })
    });
    thread.is_readable.store(is_readable, Relaxed);
    thread.session.set(session.into());
    thread.inherited.set(inherited);
    thread.stack[0].set(stack.start);
    std::sync::atomic::fence(Release);
    thread.stack[1].set(stack.end);
    THIS.set(Some(thread));
}

pub fn holding(address: u64) -> Option<&'static KnownThread> {
    let is_aligned = address != 0 && address.is_multiple_of(8);
    let mut threads = THREADS.get().filter(|_| is_aligned)?.iter();
    threads.find(|thread| thread.stack().contains(&address))
}

impl KnownThread {
    #[inline]
    pub fn stack(&self) -> Range<u64> {
        let end = self.stack[1].get();
        std::sync::atomic::fence(Acquire);
        self.stack[0].get()..end
    }

    pub fn is_readable(&self) -> bool {
        self.is_readable.load(Relaxed)
    }

    pub fn record(&self) -> Option<&'static Record> {
        self.record.get()
    }

    pub fn set_record(&self, record: Option<&'static Record>) {
        self.record.set(record);
    }

    pub fn inherited(&self, session: u64) -> &'static Path {
        match self.session.get() == session {
            true => self.inherited.get(),
            false => Path::root(),
        }
    }
}
