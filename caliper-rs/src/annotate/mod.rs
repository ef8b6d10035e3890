//! What programs call: regions, metrics, loops, contexts, futures, tasks and the timing harness.

pub mod context;
pub mod future;
pub mod heap;
pub mod iteration;
pub mod jobs;
pub mod metric;
pub mod region;
pub mod task;
pub mod timing;
