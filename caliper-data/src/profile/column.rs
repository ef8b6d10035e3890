//! What each column is. Every reader, writer, report and analysis asks [`of`].
//!
//! Hatchet does not sum columns with `(inc)` over subtrees, so every figure that already covers
//! its children carries that mark in its name.

use serde::Serialize;

use crate::margin::root_of_squares;
use crate::unit::Unit::{self, Bytes, Count, Seconds};
use Merge::{Max, Min, Squares, Sum};

/// Exclusive seconds, summed over threads.
pub const TIME: &str = "time";
/// The subtree sum of `time`.
pub const INCLUSIVE: &str = "time (inc)";
/// Entry-to-exit seconds of the thread that has most.
pub const WALL: &str = "wall (inc)";
/// Seconds blocked on other threads' work; not part of `time`.
pub const WAIT: &str = "wait";
/// Visits.
pub const COUNT: &str = "count";
/// Seconds of the shortest visit.
pub const VISIT_MIN: &str = "visit min (inc)";
/// Mean seconds of a visit, from entry to exit.
pub const VISIT_MEAN: &str = "visit mean (inc)";
/// Seconds of the longest visit.
pub const VISIT_MAX: &str = "visit max (inc)";
/// How many workers were busy in the subtree; 1 for a serial region.
pub const THREADS: &str = "threads (inc)";
/// Busy seconds in the subtree, over those workers.
pub const BUSY_MIN: &str = "busy min (inc)";
pub const BUSY_MEAN: &str = "busy mean (inc)";
pub const BUSY_MAX: &str = "busy max (inc)";

/// The columns of every recorded profile, in order. Hatchet subtracts only equal sets of columns.
pub const ALWAYS: [&str; 12] = [
    TIME, INCLUSIVE, WALL, WAIT, COUNT, VISIT_MIN, VISIT_MEAN, VISIT_MAX, THREADS, BUSY_MIN,
    BUSY_MEAN, BUSY_MAX,
];

/// With OpenMP: the number in its team of the thread that has `busy max (inc)`.
pub const BUSIEST: &str = "busiest thread (inc)";

/// With `profile.mpi`.
pub const BYTES_SENT: &str = "bytes sent";
pub const BYTES_RECEIVED: &str = "bytes received";

/// With an overhead budget: the standard error of `time` in seconds, 0 where it was measured.
pub const TIME_ERROR: &str = "time error";
/// Beside it: the true `time` is within so many seconds in 95 of 100 runs.
pub const TIME_MARGIN: &str = "time margin";

/// In a sampled profile, in place of `count`: the samples behind `time` and `wait`.
pub const SAMPLES: &str = "samples";

/// With `cpu.time`: seconds on a processor.
pub const CPU_TIME: &str = "cpu time";
/// With `page.faults`.
pub const PAGE_FAULTS: &str = "page faults";
/// With `context.switches`.
pub const CONTEXT_SWITCHES: &str = "context switches";
/// With `mem.highwatermark`: the process's peak resident bytes when the region last ran.
pub const PEAK_MEMORY: &str = "peak memory (inc)";
/// With `hardware.counters`.
pub const HARDWARE: [&str; 4] = [
    "cpu cycles",
    "cpu instructions",
    "cache misses",
    "branch misses",
];

/// With `region.stats`: the seconds that this share of the visits did not exceed.
pub const PERCENTILES: [(&str, f64); 4] = [
    ("visit p50 (inc)", 0.5),
    ("visit p90 (inc)", 0.9),
    ("visit p99 (inc)", 0.99),
    ("visit p99.9 (inc)", 0.999),
];

/// Of a future, or a span that is entered more than once. Its visits are running or awaiting.
pub const POLLS: &str = "polls";
pub const LONGEST_POLL: &str = "longest poll (inc)";
pub const RUNNING: &str = "running (inc)";
pub const AWAITING: &str = "awaiting (inc)";

/// With `heap`. A block belongs to the path that allocated it.
pub const ALLOCATIONS: &str = "allocations";
pub const ALLOCATED: &str = "allocated bytes";
/// What was live when the process's heap was largest, and when the profile was taken.
pub const BYTES_AT_PEAK: &str = "bytes at peak";
pub const BYTES_AT_EXIT: &str = "bytes at exit";
pub const HEAP: [&str; 4] = [ALLOCATIONS, ALLOCATED, BYTES_AT_PEAK, BYTES_AT_EXIT];

/// With `io`.
pub const BYTES_READ: &str = "bytes read";
pub const BYTES_WRITTEN: &str = "bytes written";
pub const READS: &str = "read calls";
pub const WRITES: &str = "write calls";
pub const IO_TIME: &str = "io time";
pub const IO: [&str; 5] = [BYTES_READ, BYTES_WRITTEN, READS, WRITES, IO_TIME];

/// With `locks`: seconds asleep on a lock, a condition, a channel, a thread or the clock.
pub const BLOCKED_TIME: &str = "blocked time";
/// The part of that on locks which another thread held, and how often one did.
pub const LOCK_TIME: &str = "lock time";
pub const LOCK_WAITS: &str = "lock waits";
pub const LOCKS: [&str; 3] = [BLOCKED_TIME, LOCK_TIME, LOCK_WAITS];

/// How two values become one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Merge {
    Sum,
    /// Of the values that are not 0, which stands for no visit.
    Min,
    Max,
    /// As independent errors add up.
    Squares,
}

impl Merge {
    /// 0 is the start of every merge.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Sum => a + b,
            _ if a == 0.0 || b == 0.0 => a + b,
            Min => a.min(b),
            Max => a.max(b),
            Squares => root_of_squares(a, b),
        }
    }
}

/// A merge is `None` where the result does not follow from this column's values alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Column {
    pub unit: Unit,
    /// Whether a path's value already covers its children.
    pub is_inclusive: bool,
    pub over_threads: Option<Merge>,
    /// For a figure of the whole job. Where it is `None`, that is the mean.
    pub over_ranks: Option<Merge>,
    pub over_paths: Option<Merge>,
}

const SUM: Option<Merge> = Some(Sum);
const MIN: Option<Merge> = Some(Min);
const MAX: Option<Merge> = Some(Max);
const SQUARES: Option<Merge> = Some(Squares);

/// Each column that the library records: its unit, and its merge over threads, ranks and paths.
#[rustfmt::skip]
const TABLE: [(&str, Unit, [Option<Merge>; 3]); 46] = [
    (TIME,             Seconds, [SUM,     SUM,  SUM]),
    (INCLUSIVE,        Seconds, [SUM,     SUM,  SUM]),
    (WALL,             Seconds, [MAX,     MAX,  SUM]),
    (WAIT,             Seconds, [SUM,     SUM,  SUM]),
    (COUNT,            Count,   [SUM,     SUM,  SUM]),
    (VISIT_MIN,        Seconds, [MIN,     MIN,  MIN]),
    (VISIT_MEAN,       Seconds, [None,    None, None]),
    (VISIT_MAX,        Seconds, [MAX,     MAX,  MAX]),
    (THREADS,          Count,   [None,    MAX,  MAX]),
    (BUSY_MIN,         Seconds, [MIN,     MIN,  SUM]),
    (BUSY_MEAN,        Seconds, [None,    None, SUM]),
    (BUSY_MAX,         Seconds, [MAX,     MAX,  SUM]),
    (BUSIEST,          Count,   [None,    None, None]),
    (BYTES_SENT,       Bytes,   [SUM,     SUM,  SUM]),
    (BYTES_RECEIVED,   Bytes,   [SUM,     SUM,  SUM]),
    (TIME_ERROR,       Seconds, [SQUARES, None, SQUARES]),
    (TIME_MARGIN,      Seconds, [SQUARES, None, SQUARES]),
    (SAMPLES,          Count,   [SUM,     SUM,  SUM]),
    (CPU_TIME,         Seconds, [SUM,     SUM,  SUM]),
    (PAGE_FAULTS,      Count,   [SUM,     SUM,  SUM]),
    (CONTEXT_SWITCHES, Count,   [SUM,     SUM,  SUM]),
    (PEAK_MEMORY,      Bytes,   [MAX,     MAX,  MAX]),
    (HARDWARE[0],      Count,   [SUM,     SUM,  SUM]),
    (HARDWARE[1],      Count,   [SUM,     SUM,  SUM]),
    (HARDWARE[2],      Count,   [SUM,     SUM,  SUM]),
    (HARDWARE[3],      Count,   [SUM,     SUM,  SUM]),
    (PERCENTILES[0].0, Seconds, [None,    None, None]),
    (PERCENTILES[1].0, Seconds, [None,    None, None]),
    (PERCENTILES[2].0, Seconds, [None,    None, None]),
    (PERCENTILES[3].0, Seconds, [None,    None, None]),
    (POLLS,            Count,   [SUM,     SUM,  SUM]),
    (LONGEST_POLL,     Seconds, [MAX,     MAX,  MAX]),
    (RUNNING,          Seconds, [SUM,     SUM,  SUM]),
    (AWAITING,         Seconds, [SUM,     SUM,  SUM]),
    (ALLOCATIONS,      Count,   [SUM,     SUM,  SUM]),
    (ALLOCATED,        Bytes,   [SUM,     SUM,  SUM]),
    (BYTES_AT_PEAK,    Bytes,   [SUM,     SUM,  SUM]),
    (BYTES_AT_EXIT,    Bytes,   [SUM,     SUM,  SUM]),
    (BYTES_READ,       Bytes,   [SUM,     SUM,  SUM]),
    (BYTES_WRITTEN,    Bytes,   [SUM,     SUM,  SUM]),
    (READS,            Count,   [SUM,     SUM,  SUM]),
    (WRITES,           Count,   [SUM,     SUM,  SUM]),
    (IO_TIME,          Seconds, [SUM,     SUM,  SUM]),
    (BLOCKED_TIME,     Seconds, [SUM,     SUM,  SUM]),
    (LOCK_TIME,        Seconds, [SUM,     SUM,  SUM]),
    (LOCK_WAITS,       Count,   [SUM,     SUM,  SUM]),
];

/// Every column that the library can record.
pub fn built_in() -> impl Iterator<Item = &'static str> {
    TABLE.iter().map(|row| row.0)
}

pub fn is_built_in(name: &str) -> bool {
    built_in().any(|ours| ours == name)
}

/// Whether a user's metric may have this name of ours, in a profile that has no such column.
pub fn is_lent(name: &str) -> bool {
    (HEAP.iter().chain(&IO).chain(&LOCKS).chain(&[POLLS])).any(|&it| it == name)
}

pub fn percentile(name: &str) -> Option<f64> {
    PERCENTILES.iter().find(|it| it.0 == name).map(|it| it.1)
}

/// A column from another profiler states its unit in its name, which every format keeps.
const UNIT_MARKS: [(&str, Unit); 2] = [(" (seconds)", Seconds), (" (bytes)", Bytes)];

/// `alloc_space (bytes)`.
pub fn with_unit(name: &str, unit: Unit) -> String {
    let mark = UNIT_MARKS.iter().find(|mark| mark.1 == unit);
    format!("{name}{}", mark.map_or("", |mark| mark.0))
}

pub fn without_unit(name: &str) -> String {
    (UNIT_MARKS.iter()).fold(name.to_owned(), |name, mark| name.replace(mark.0, ""))
}

/// The column with the subtree sums of `name`.
pub fn inclusive_of(name: &str) -> String {
    format!("{name} (inc)")
}

/// A user's metric is a count that adds up, unless its name has a [unit](with_unit). Caliper names
/// a column after its query, such as `inclusive#sum#time.duration`.
pub fn of(name: &str) -> Column {
    let is_calipers_time = name.ends_with("#time.duration");
    let marked = UNIT_MARKS.iter().find(|mark| name.contains(mark.0));
    let unmarked = if is_calipers_time { Seconds } else { Count };
    let other = (name, marked.map_or(unmarked, |mark| mark.1), [SUM; 3]);
    let known = TABLE.into_iter().find(|row| row.0 == name);
    let (_, unit, [over_threads, over_ranks, over_paths]) = known.unwrap_or(other);
    Column {
        unit,
        is_inclusive: name.contains("(inc)") || name.contains("inclusive#"),
        over_threads,
        over_ranks,
        over_paths,
    }
}

impl Column {
    /// Whether the values of two paths add up, so that one can be a share of the whole.
    pub fn is_additive(&self) -> bool {
        self.over_paths == SUM
    }

    /// Whether a stretch of a run has the difference of the values at its ends.
    pub fn accumulates(&self) -> bool {
        self.over_threads == SUM
    }
}
