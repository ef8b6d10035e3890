//! Traces in other tools' formats. A [`Timeline`] orders what happened; each writer only spells it.

pub mod chrome;
pub mod otf2;
pub mod paje;
pub mod task_graph;
mod tasks;
mod timeline;

pub use timeline::Timeline;

const CREATOR: &str = concat!("caliper-rs ", env!("CARGO_PKG_VERSION"));
