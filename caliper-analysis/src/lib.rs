//! Every figure that `cali` prints or its viewer draws. Nothing here prints.

pub mod diff;
pub mod efficiency;
pub mod export;
pub mod imbalance;
pub mod input;
pub mod network;
pub mod overhead;
pub mod paths;
pub mod profile;
pub mod progress;
pub mod range;
pub mod replay;
pub mod sampled;
pub mod scaling;
pub mod summary;
pub mod tasks;
pub mod threads;
pub mod top;
pub mod trace;
pub mod waits;
