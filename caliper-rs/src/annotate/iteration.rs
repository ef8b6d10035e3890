//! Marked loops: time and profile by blocks of iterations, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use crate::config::Patterns;
use crate::os::clock;
use crate::os::reentry::{is_inside, lock};
use crate::recorder::intern::clip;
use crate::recorder::notes::{self, Kind};
use crate::recorder::{PathTotals, Record, Totals, is_recording, own_record, registry};

/// A loop with more blocks than this has them merged in pairs.
const MAX_BLOCKS: usize = 1_000;
const MAX_LOOPS: usize = 64;
/// So has the largest loop, if all blocks together hold more paths than this.
const MAX_ROWS: usize = 250_000;

#[derive(Clone, Copy)]
pub enum Detail {
    None,
    Time,
    Regions,
}

static DETAIL: AtomicU8 = AtomicU8::new(Detail::None as u8);
/// On marking iterations, which is part of the overhead.
static TICKS_SPENT: AtomicU64 = AtomicU64::new(0);
static LOG: Mutex<Log> = Mutex::new(Log {
    stride: 1,
    targets: None,
    loops: Vec::new(),
});

struct Log {
    stride: u64,
    targets: Option<Patterns>,
    loops: Vec<LoopLog>,
}

#[derive(Clone)]
pub struct LoopLog {
    pub name: String,
    pub stride: u64,
    /// By first iteration.
    pub blocks: BTreeMap<u64, BlockLog>,
    /// The paths of all blocks.
    rows: usize,
}

#[derive(Clone, Default)]
pub struct BlockLog {
    pub iterations: u64,
    pub ticks: u64,
    /// What all threads recorded meanwhile.
    pub regions: Totals,
}

/// Marks iteration `index` of the loop `name`, until the guard is dropped. It adds no path.
///
/// It costs a few stores unless `loop-report` or `per_iteration` is on. Then it takes a lock, and
/// with `per_iteration` it reads every thread's tree, so mark time steps and not inner loops.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let report = folder.path().join("loops.txt");
/// let config = caliper::Config::new().with("loop-report")?.with_option("output", report.display())?;
/// let session = caliper::Session::start(config)?;
/// for step in 0..100 {
///     let _step = caliper::iteration("time step", step);
///     caliper::scope!("advance");
/// }
/// session.finish()?;
/// assert!(std::fs::read_to_string(report).unwrap().contains("time step"));
/// # Ok::<(), caliper::Error>(())
/// ```
#[inline]
pub fn iteration(name: &str, index: u64) -> Iteration<'_> {
    let is_wanted = is_recording() && DETAIL.load(Relaxed) != Detail::None as u8;
    Iteration {
        name,
        shown_by: if is_recording() {
            show(name, index)
        } else {
            None
        },
        start: if is_wanted { Start::now(index) } else { None },
        stays_on_its_thread: PhantomData,
    }
}

/// An iteration of a loop, which ends when this guard is dropped. It stays on its thread.
///
/// ```
/// let step: caliper::Iteration = caliper::iteration("time step", 0);
/// drop(step);
/// ```
#[must_use = "the iteration ends when the guard is dropped; bind it to a name"]
pub struct Iteration<'name> {
    name: &'name str,
    shown_by: Option<&'static Record>,
    start: Option<Start>,
    stays_on_its_thread: PhantomData<*const ()>,
}

/// For `cali watch`, unless the thread is in an outer iteration.
fn show(name: &str, index: u64) -> Option<&'static Record> {
    let record = own_record().filter(|record| record.iteration.is_open.get() == 0)?;
    let shown = &record.iteration;
    let mut bytes = [[0; 8]; 4];
    let length = name.floor_char_boundary(size_of_val(&bytes));
    bytes.as_flattened_mut()[..length].copy_from_slice(&name.as_bytes()[..length]);
    (shown.name.iter().zip(bytes)).for_each(|(word, bytes)| word.set(u64::from_ne_bytes(bytes)));
    shown.number.set(index.saturating_add(1));
    shown.is_open.set(1);
    Some(record)
}

/// The loop and the index.
pub fn last_begun(record: &Record) -> Option<(String, u64)> {
    let bytes = record
        .iteration
        .name
        .each_ref()
        .map(|word| word.get().to_ne_bytes());
    let name = String::from_utf8_lossy(bytes.as_flattened());
    Some((
        name.trim_end_matches('\0').to_owned(),
        record.iteration.number.get().checked_sub(1)?,
    ))
}

struct Start {
    index: u64,
    session: u32,
    ticks: u64,
    regions: Option<Totals>,
}

impl Start {
    fn now(index: u64) -> Option<Self> {
        if is_inside() {
            return None;
        }
        let _spending = Spending(clock::now());
        let regions =
            (DETAIL.load(Relaxed) == Detail::Regions as u8).then(|| registry::read().merged());
        Some(Self {
            index,
            session: registry::session(),
            ticks: clock::now(),
            regions,
        })
    }

    fn finish(&self, name: &str) {
        let spending = Spending(clock::now());
        let ticks = spending.0.saturating_sub(self.ticks);
        if self.session != registry::session() {
            return;
        }
        let regions = self
            .regions
            .as_ref()
            .map(|before| without_idle_paths(registry::read().merged().since(before)));
        let block = BlockLog {
            iterations: 1,
            ticks,
            regions: regions.unwrap_or_default(),
        };
        let mut all = lock(&LOG);
        if let Some(log) = all.find(clip(name)) {
            log.add(self.index, &block);
            while log.blocks.len() > MAX_BLOCKS {
                log.widen(log.stride.saturating_mul(2));
            }
            all.limit_rows();
        }
    }
}

/// Keeps the paths that a step visited, and their ancestors.
fn without_idle_paths(mut step: Totals) -> Totals {
    let mut parents = BTreeSet::new();
    let was_visited = |(number, at): &(u32, PathTotals)| {
        let is_kept = at.visits > 0
            || at.time + at.wait > 0.0
            || at.metrics.iter().any(|metric| metric.1 != 0.0)
            || parents.contains(number);
        parents.extend(is_kept.then_some(at.path.parent.number));
        is_kept
    };
    step.paths = step.paths.into_iter().rev().filter(was_visited).collect();
    step
}

struct Spending(u64);

impl Drop for Spending {
    fn drop(&mut self) {
        TICKS_SPENT.fetch_add(clock::now().saturating_sub(self.0), Relaxed);
    }
}

impl Drop for Iteration<'_> {
    #[inline]
    fn drop(&mut self) {
        self.shown_by
            .inspect(|record| record.iteration.is_open.set(0));
        if let Some(start) = &self.start {
            start.finish(self.name);
        }
    }
}

impl std::fmt::Debug for Iteration<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_tuple("Iteration")
            .field(&self.name)
            .finish()
    }
}

impl Log {
    fn limit_rows(&mut self) {
        while self.loops.iter().map(|log| log.rows).sum::<usize>() > MAX_ROWS {
            let can_shrink = |log: &&mut LoopLog| log.blocks.len() > 1 && log.stride < u64::MAX;
            let shrinkable = self.loops.iter_mut().filter(can_shrink);
            let Some(largest) = shrinkable.max_by_key(|log| log.rows) else {
                return;
            };
            largest.widen(largest.stride.saturating_mul(2));
            notes::once(Kind::IterationRows, || {
                format!(
                    "per_iteration reached {MAX_ROWS} rows, so neighbouring iterations of {:?} are summed. \
                     For finer rows, leave regions out with exclude_regions",
                    largest.name
                )
            });
        }
    }

    fn find(&mut self, name: &str) -> Option<&mut LoopLog> {
        if let Some(known) = self.loops.iter().position(|log| log.name == name) {
            return self.loops.get_mut(known);
        }
        if self
            .targets
            .as_ref()
            .is_some_and(|targets| !targets.matches(name))
        {
            return None;
        }
        if self.loops.len() == MAX_LOOPS {
            notes::once(Kind::Loops, || {
                format!(
                    "more than {MAX_LOOPS} loops; {name:?} and later ones are not recorded. Choose with target_loops"
                )
            });
            return None;
        }
        self.loops.push(LoopLog {
            name: name.to_owned(),
            stride: self.stride,
            blocks: BTreeMap::new(),
            rows: 0,
        });
        self.loops.last_mut()
    }
}

impl LoopLog {
    fn add(&mut self, index: u64, more: &BlockLog) {
        let block = self.blocks.entry(index - index % self.stride).or_default();
        block.iterations += more.iterations;
        block.ticks += more.ticks;
        self.rows -= block.regions.paths.len();
        block.regions.merge(&more.regions);
        self.rows += block.regions.paths.len();
    }

    pub fn widen(&mut self, stride: u64) {
        (self.stride, self.rows) = (stride, 0);
        for (first, block) in std::mem::take(&mut self.blocks) {
            self.add(first, &block);
        }
    }
}

pub fn start_logging(detail: Detail, stride: u64, targets: Option<Patterns>) {
    *lock(&LOG) = Log {
        stride,
        targets,
        loops: Vec::new(),
    };
    TICKS_SPENT.store(0, Relaxed);
    DETAIL.store(detail as u8, Relaxed);
}

/// For outputs that join a running session.
pub fn log_at_least(detail: Detail) {
    DETAIL.fetch_max(detail as u8, Relaxed);
}

pub fn ticks_spent() -> u64 {
    TICKS_SPENT.load(Relaxed)
}

pub fn logged() -> Vec<LoopLog> {
    lock(&LOG).loops.clone()
}
