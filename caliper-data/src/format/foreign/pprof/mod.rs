//! pprof's protocol buffer, without the gzip around it.

mod messages;
mod read;
mod write;

pub use read::{is_meant, read};
pub use write::write;

/// The numeric label that keeps ranks apart.
const RANK: &str = "rank";
/// Comments that start so are notes, or metadata as `KEY=VALUE`.
const NOTE: &str = "note: ";
const METADATA: &str = "metadata: ";
const NANOSECONDS: f64 = 1e9;
