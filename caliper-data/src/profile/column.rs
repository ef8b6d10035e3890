//! Names of the built-in columns. Hatchet does not sum columns with `(inc)` over subtrees, so
//! every figure that already covers its children carries that mark.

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

/// With `profile.mpi`.
pub const BYTES_SENT: &str = "bytes sent";
pub const BYTES_RECEIVED: &str = "bytes received";

/// With an overhead budget: the standard error of `time` in seconds, 0 where it was measured.
pub const TIME_ERROR: &str = "time error";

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

/// Every column that the library can record.
pub fn built_in() -> impl Iterator<Item = &'static str> {
    let optional = [
        BYTES_SENT,
        BYTES_RECEIVED,
        TIME_ERROR,
        SAMPLES,
        CPU_TIME,
        PAGE_FAULTS,
        CONTEXT_SWITCHES,
        PEAK_MEMORY,
    ];
    ALWAYS.into_iter().chain(optional).chain(HARDWARE)
}

/// Whether the column's values for two stretches of time add up.
pub fn is_additive(name: &str) -> bool {
    name == INCLUSIVE || !(name.contains("(inc)") || name == TIME_ERROR)
}
