//! What the end-to-end tests share: finding programs and running them in a scratch folder.

mod cali;
mod hosts;
mod listing;
mod programs;
mod rows;
mod scratch;

pub use cali::{ODD_NAMES, Planted, cali, cali_json};
pub use hosts::Hosts;
pub use listing::{assert_listed, flags_in_help, json_fields};
pub use programs::{binary, mpich_program, mpirun, program, python, repository};
pub use rows::Rows;
pub use scratch::{Run, Scratch};

/// Compiles and runs the Rust examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/annotating.md")]
#[doc = include_str!("../../docs/threads.md")]
#[doc = include_str!("../../docs/mpi.md")]
#[doc = include_str!("../../docs/timing.md")]
struct Manual;
