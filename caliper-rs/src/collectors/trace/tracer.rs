//! One thread's side of a trace.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use caliper_data::trace::{Event, Record, TaskRecord};

use super::Trace;
use super::site_numbers::SiteNumbers;
use crate::recorder::{LiveNode, Observer, Ring, STRETCH_BYTES, with_recorder};

/// A site with its stack is the longest record.
const MAX_RECORD_BYTES: usize = 512;

pub struct Tracer {
    thread: u32,
    ring: &'static Ring,
    trace: Arc<Trace>,
    sites: SiteNumbers,
    /// The size of this thread's pool, until its first task tells it.
    pub untold_pool: Option<usize>,
    pub task_types: foldhash::HashMap<&'static str, u32>,
    /// The types of OpenMP's tasks, by the numbers of their paths.
    pub path_types: foldhash::HashMap<u32, u32>,
}

/// Runs `work` if this thread is being traced. Inside the recorder it does nothing.
#[inline]
pub fn with_tracer<R>(work: impl FnOnce(&mut Tracer) -> R) -> Option<R> {
    with_recorder(|recorder| recorder.observer().map(work))
}

impl Tracer {
    pub fn new(trace: Arc<Trace>, thread: u32) -> Self {
        let ring = Ring::take();
        trace.with_file(|file| file.rings.push((thread, ring)));
        Self {
            thread,
            ring,
            trace,
            sites: SiteNumbers::new(),
            untold_pool: crate::recorder::pool_size(),
            task_types: Default::default(),
            path_types: Default::default(),
        }
    }

    pub fn next_task_type(&self) -> u32 {
        (self.task_types.len() + self.path_types.len()) as u32
    }

    /// The number of the place from which `function` is being called.
    #[inline(always)]
    pub fn site(&mut self, function: &'static str) -> u32 {
        let (site, definition) = self.sites.here(function);
        if let Some(definition) = definition {
            self.record(None, &definition);
            self.trace.has_new_addresses.store(true, Relaxed);
        }
        site
    }

    /// Without `now` the record has the time of the event before it.
    pub fn record(&mut self, now: Option<u64>, record: &Record) {
        if let Some(bytes) = record.encode(&mut [0; MAX_RECORD_BYTES]) {
            self.push(now.unwrap_or(0), Event::Record(bytes));
        }
    }

    /// Quicker than [`record`](Self::record), and not for a type. `now` may be 0.
    #[inline(never)]
    pub fn record_task(&mut self, now: u64, record: TaskRecord) {
        if let Some(bytes) = record.encode(&mut [0; TaskRecord::MAX_BYTES]) {
            self.push(now, Event::Record(bytes));
        }
    }

    #[inline(always)]
    fn push(&self, now: u64, event: Event) {
        if !self.ring.push(now, event) {
            self.push_to_full_ring(now, event);
        } else if self.ring.backlog() >= STRETCH_BYTES / 2 {
            self.trace.writer.get().inspect(|writer| writer.unpark());
        }
    }

    /// The thread has outrun the background thread. Writing its events itself loses none.
    #[cold]
    #[inline(never)]
    fn push_to_full_ring(&self, now: u64, event: Event) {
        self.trace
            .with_file(|file| file.drain(self.thread, self.ring));
        self.ring.push(now, event);
    }
}

impl Observer for Tracer {
    fn transition(&mut self, now: u64, from: &'static LiveNode, to: &'static LiveNode) {
        if to.path == from.path.parent {
            self.push(now, Event::Leave);
        } else if to.entered() == Some(now) {
            self.push(now, Event::Enter(to.path.number));
        } else if to.path != from.path {
            self.push(now, Event::Switch(to.path.number));
        }
    }

    fn ring(&self) -> Option<&'static Ring> {
        Some(self.ring)
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.trace.with_file(|file| {
            file.drain(self.thread, self.ring);
            file.rings
                .retain(|&(_, ring)| !std::ptr::eq(ring, self.ring));
            self.ring.give_back();
        });
    }
}
