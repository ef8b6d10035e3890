//! Metadata keys that the library writes and `cali` reads.

/// Ranks in the job.
pub const WORLD_SIZE: &str = "mpi.world.size";
/// In a file of one rank only: which.
pub const RANK: &str = "mpi.rank";
/// Worker threads per rank.
pub const THREADS: &str = "threads";
pub const COMMAND: &str = "command";
pub const HOST: &str = "host";
/// Seconds since 1970.
pub const START_TIME: &str = "starttime.sec";
/// Seconds from the start of the session to the profile.
pub const ELAPSED: &str = "elapsed";
/// `debug` or `release`.
pub const BUILD_PROFILE: &str = "build.profile";
/// `tsc` or `os`.
pub const CLOCK: &str = "clock";
pub const VERSION: &str = "caliper-rs.version";
/// True if the run had not ended, or if ranks are missing.
pub const PARTIAL: &str = "partial";
/// Ranks without data, as ranges: `1,4-7`.
pub const MISSING_RANKS: &str = "missing.ranks";
/// Estimated seconds that one timed visit costs.
pub const REGION_COST: &str = "overhead.region";
/// Estimated share of the recorded time that went into recording, from 0 to 1.
pub const OVERHEAD: &str = "overhead.share";
/// With `per_thread`: rows per rank and path in that file.
pub const THREAD_ROWS: &str = "threads.rows";
/// The configuration, as text.
pub const CONFIG: &str = "config";
/// The start in UTC, as RFC 3339.
pub const START_DATE: &str = "starttime";
/// `pprof` or `perf script`, in a profile that was read from such a file.
pub const READ_FROM: &str = "read.from";
pub const PID: &str = "pid";
