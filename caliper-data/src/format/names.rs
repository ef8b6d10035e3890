//! The names that a file uses for itself, and how users' names keep clear of them.

use std::borrow::Cow;

pub const NODE_ORDER: &str = "Node order";
pub const RANK: &str = "mpi.rank";
pub const THREAD: &str = "thread";
pub const LOOP: &str = "loop";
pub const ITERATION: &str = "iteration";
pub const PATH: &str = "path";
pub const REGION: &str = "region";
pub const CALLS: &str = "Calls";
/// Where Caliper's sampler puts call stacks. Hatchet prefers them to regions.
pub const CALL_STACK: &str = "source.function#callpath.address";
pub const SPOT_CHANNEL: &str = "spot.channel";

pub const VERSION: &str = "caliper-rs.format";
pub const NOTES: &str = "caliper-rs.notes";
pub const DETAILS: &str = "caliper-rs.details";

const METRIC_PREFIX: &str = "metric.";
const KEY_PREFIX: &str = "metadata.";

/// Columns that the file or Hatchet's table has already.
const TAKEN_COLUMNS: [&str; 16] = [
    NODE_ORDER, RANK, THREAD, LOOP, ITERATION, PATH, REGION, CALLS, CALL_STACK, "rank", "name",
    "nid", "node", "line", "file", "profile",
];

/// The sections of json-split, to which `cali-query` can convert any file, and the index of
/// Thicket's metadata table.
const TAKEN_KEYS: [&str; 5] = ["data", "columns", "column_metadata", "nodes", "profile"];

/// Whether `name` is one with which a file describes itself.
fn taken_everywhere(name: &str) -> bool {
    let prefixes = ["cali.attribute.", "attribute.", KEY_PREFIX];
    [VERSION, NOTES, DETAILS, SPOT_CHANNEL].contains(&name)
        || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether a file or Hatchet would give a column of this name a meaning of its own.
pub fn is_taken_column(name: &str) -> bool {
    TAKEN_COLUMNS.contains(&name) || taken_everywhere(name)
}

/// The name in a file of the column `name`, which may come from another tool's file.
pub fn metric(name: &str) -> Cow<'_, str> {
    let taken = is_taken_column(name) || name.starts_with(METRIC_PREFIX);
    prefixed(METRIC_PREFIX, name, taken)
}

pub fn original_metric(written: &str) -> &str {
    written.strip_prefix(METRIC_PREFIX).unwrap_or(written)
}

/// The name in a file of the metadata key `name`, which the format may have `taken`.
pub fn key(name: &str, taken: bool) -> Cow<'_, str> {
    let taken = taken || TAKEN_KEYS.contains(&name) || taken_everywhere(name);
    prefixed(KEY_PREFIX, name, taken)
}

pub fn original_key(written: &str) -> &str {
    written.strip_prefix(KEY_PREFIX).unwrap_or(written)
}

fn prefixed<'a>(prefix: &str, name: &'a str, taken: bool) -> Cow<'a, str> {
    if taken {
        format!("{prefix}{name}").into()
    } else {
        name.into()
    }
}
