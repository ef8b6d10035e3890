//! What each column is. Every reader, writer, report and analysis asks [`of`].
//!
//! Hatchet does not sum columns with `(inc)` over subtrees, so every figure that already covers
//! its children carries that mark in its name.

use serde::Serialize;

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
            Squares => a.hypot(b),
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
const TABLE: [(&str, Unit, [Option<Merge>; 3]); 26] = [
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
];

/// Every column that the library can record.
pub fn built_in() -> impl Iterator<Item = &'static str> {
    TABLE.iter().map(|row| row.0)
}

pub fn is_built_in(name: &str) -> bool {
    built_in().any(|ours| ours == name)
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
