//! How a process was launched, and what others of its host record. The library and `cali record`
//! must agree on both.

mod forwarding;
pub mod hooks;
mod job;
mod marks;
mod process;
#[cfg(feature = "symbols")]
mod program;

/// A file in the folder of a job's outputs. Each change of it asks the ranks for a snapshot.
pub const REQUEST_FILE: &str = ".cali-watch";

pub use forwarding::forwarding;
pub use job::{is_on_one_host, job_id, place, topic_of};
pub use marks::{Topic, Turn};
pub use process::{ancestors, was_spawned};
#[cfg(feature = "symbols")]
pub use program::{Closed, Program};
