//! How a process was launched, and what others of its host record. The library and `cali record`
//! must agree on both.

mod forwarding;
mod job;
mod marks;
mod process;
#[cfg(feature = "symbols")]
mod program;

pub use forwarding::forwarding;
pub use job::{is_on_one_host, job_id, place, topic_of};
pub use marks::{Topic, Turn};
pub use process::{ancestors, was_spawned};
#[cfg(feature = "symbols")]
pub use program::{Closed, Program};
