//! Caliper's json-split: a table of numbers whose `path` column points into a list of nodes.

mod cursor;
mod read;
mod write;

pub use read::read;
pub use write::{Writer, names};
