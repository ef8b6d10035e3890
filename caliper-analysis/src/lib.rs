//! Opens a profile of caliper-rs or Caliper, and tells where the time went.
//!
//! ```no_run
//! use caliper_analysis::Run;
//!
//! let run = Run::open("run.json")?;
//! for region in run.top("time")?.iter().take(3) {
//!     println!("{}: {} s", region.path(), region.mean());
//! }
//! let worst = &run.imbalance("time")?[0];
//! println!("{} takes longest on rank {}", worst.name(), worst.max_rank());
//! let slower = &run.diff(&Run::open("after.json")?, "time")?[0];
//! println!("{} changed by {} s", slower.path(), slower.difference());
//! # Ok::<(), caliper_analysis::Error>(())
//! ```
//!
//! [`Run`] and what it returns keep their interface from one release to the next. The modules
//! compute every figure that `cali` shows, each as a function from a profile or a trace to plain
//! results. They follow `cali`'s needs, and may change in any release.

pub mod cores;
pub mod diff;
pub mod efficiency;
pub mod export;
pub mod imbalance;
pub mod input;
mod margins;
pub mod network;
pub mod overhead;
pub mod paths;
pub mod profile;
pub mod progress;
pub mod range;
pub mod replay;
mod run;
pub mod sampled;
pub mod scaling;
pub mod summary;
pub mod tasks;
pub mod threads;
pub mod top;
pub mod trace;
pub mod tree;
pub mod waits;

pub use caliper_data::error::Error;
pub use run::{Change, Region, Run};
