//! Owns every thread's data for the session, whether the thread runs or has ended.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

use super::samples::Samples;
use super::totals::Running;
use super::{Recorder, Settings, Totals, pools};
use crate::os::clock;
use crate::os::reentry::{is_inside, lock, this_thread};
use crate::os::threads::system_thread_id;

/// Threads that end after this many share one set of totals.
const MAX_ENDED_THREADS: usize = 256;
/// So do those that end once the others hold this many paths in all.
const MAX_ENDED_PATHS: usize = 250_000;

/// Keeps the sessions' numbers apart from a thread's other states.
const MAX_SESSION: u32 = 1 << 30;

/// The number of the session that is recording, or 0.
static SESSION: AtomicU32 = AtomicU32::new(0);
static STARTED: AtomicU64 = AtomicU64::new(0);
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static AWAITS_START: AtomicBool = AtomicBool::new(false);
static START: Mutex<fn()> = Mutex::new(|| ());
static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    session: 0,
    settings: None,
    starter: None,
    threads_seen: 0,
    largest_pool: 0,
    running: Vec::new(),
    ended: Vec::new(),
    spare: Vec::new(),
});

struct Registry {
    session: u32,
    settings: Option<Arc<Settings>>,
    /// Stands for the thread that started the session, until that thread takes the number 0.
    starter: Option<usize>,
    threads_seen: u32,
    largest_pool: usize,
    running: Vec<Running>,
    ended: Vec<Totals>,
    spare: Vec<Recorder>,
}

/// The figures of all threads at one moment.
pub struct Reading {
    /// The thread that started the session, then the others in order of their first region.
    pub threads: Vec<Totals>,
    pub largest_pool: usize,
}

/// Constant 0 under the feature `off`, which lets the compiler remove what follows.
#[inline(always)]
pub fn session() -> u32 {
    if cfg!(feature = "off") {
        0
    } else {
        SESSION.load(Acquire)
    }
}

pub fn start(settings: Settings) {
    let mut registry = lock(&REGISTRY);
    registry.session = registry.session % MAX_SESSION + 1;
    registry.settings = Some(Arc::new(settings));
    registry.starter = Some(this_thread());
    registry.threads_seen = 0;
    registry.largest_pool = 0;
    registry.running.clear();
    registry.ended.clear();
    STARTED.store(clock::now(), Relaxed);
    SESSION.store(registry.session, Release);
    AWAITS_START.store(false, Release);
}

/// For a process that may never record, such as the child of a `fork`. The first thread that records calls `start`, which starts or stops.
pub fn start_on_first_use(start: fn()) {
    *lock(&START) = start;
    let mut registry = lock(&REGISTRY);
    AWAITS_START.store(true, Release);
    // No thread is attached to this number.
    registry.session = registry.session % MAX_SESSION + 1;
    SESSION.store(registry.session, Release);
}

pub fn awaits_start() -> bool {
    AWAITS_START.load(Acquire)
}

pub fn start_if_awaited() {
    if awaits_start() && !is_inside() {
        let start = *lock(&START);
        start();
    }
}

/// The tick at which the session began.
#[cfg(reads_stacks)]
pub fn started() -> u64 {
    STARTED.load(Relaxed)
}

/// New regions are ignored from now on. The figures can still be read.
pub fn stop() {
    SESSION.store(0, Release);
    AWAITS_START.store(false, Release);
}

/// For the child of a `fork` in which a lock of ours is held by a thread that does not exist.
pub fn abandon() {
    IS_FORKED.store(true, Relaxed);
    stop();
}

pub fn is_abandoned() -> bool {
    IS_FORKED.load(Relaxed)
}

impl Reading {
    pub fn merged(&self) -> Totals {
        let mut all = Totals::default();
        self.threads.iter().for_each(|thread| all.merge(thread));
        all
    }
}

pub fn read() -> Reading {
    let registry = lock(&REGISTRY);
    let mut threads: Vec<_> = registry.running.iter().map(Totals::read).collect();
    threads.extend(registry.ended.iter().cloned());
    threads.sort_by_key(|totals| totals.thread);
    Reading {
        threads,
        largest_pool: registry.largest_pool,
    }
}

pub fn with_running<R>(work: impl FnOnce(&mut [Running]) -> R) -> R {
    work(&mut lock(&REGISTRY).running)
}

/// Readies this thread's recorder for the current session, and returns the session's number.
pub(super) fn attach(slot: &mut Option<Recorder>) -> Option<u32> {
    let pool = pools::pool_size();
    let mut registry = lock(&REGISTRY);
    let settings = registry.settings.clone().filter(|_| session() != 0)?;
    // A signal handler may have done it since the caller looked.
    if slot.as_ref().map(|own| own.record.session.get()) == Some(u64::from(registry.session)) {
        return Some(registry.session);
    }
    let recorder = slot.get_or_insert_with(|| registry.take_recorder(pool.is_some()));
    registry.threads_seen = registry.threads_seen.saturating_add(1);
    let is_starter = registry
        .starter
        .take_if(|starter| *starter == this_thread())
        .is_some();
    let number = if is_starter { 0 } else { registry.threads_seen };
    recorder.restart(registry.session, number, &settings);
    registry.largest_pool = registry.largest_pool.max(pool.unwrap_or(0));
    let record = recorder.record;
    registry.running.push(Running {
        record,
        samples: Samples::default(),
        number,
        system_id: system_thread_id(),
        pool_size: pool.unwrap_or(0) as u32,
    });
    Some(registry.session)
}

pub(super) fn retire(mut recorder: Recorder) {
    if is_abandoned() {
        return;
    }
    recorder.unpark(clock::now());
    recorder.hand_in_work();
    recorder.stop();
    let mut registry = lock(&REGISTRY);
    let is_ours = |running: &Running| std::ptr::eq(running.record, recorder.record);
    if let Some(position) = registry.running.iter().position(is_ours) {
        let totals = Totals::read(&registry.running.swap_remove(position));
        let paths: usize = registry.ended.iter().map(|it| it.paths.len()).sum();
        let is_full = registry.ended.len() > MAX_ENDED_THREADS || paths > MAX_ENDED_PATHS;
        match registry.ended.last_mut().filter(|_| is_full) {
            Some(bucket) => bucket.merge(&totals),
            None => registry.ended.push(totals),
        }
    }
    registry.spare.push(recorder);
}

impl Registry {
    fn take_recorder(&mut self, is_worker: bool) -> Recorder {
        if let Some(position) = self
            .spare
            .iter()
            .rposition(|spare| spare.record.is_worker == is_worker)
        {
            return self.spare.swap_remove(position);
        }
        let recorder = Recorder::new(is_worker);
        if !is_worker {
            pools::add_caller(recorder.record);
        }
        recorder
    }
}
