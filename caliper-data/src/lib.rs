//! What caliper-rs records, as plain data, and the files that hold it.
//!
//! The recorder and the analyses share this crate, and its interface may change in any release.
//! To read a profile in your own program, use `caliper-analysis`.

pub mod config_syntax;
pub mod error;
pub mod format;
pub mod launch;
pub mod margin;
pub mod mpi;
#[cfg(feature = "tools")]
pub mod network;
pub mod openmp;
pub mod profile;
pub mod python;
pub mod report;
pub mod samples;
pub mod secrets;
#[cfg(feature = "symbols")]
pub mod symbols;
pub mod text;
pub mod trace;
pub mod unit;
pub mod value;
