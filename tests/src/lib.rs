//! What the end-to-end tests share: finding programs and running them in a scratch folder.

mod cali;
mod programs;
mod scratch;

pub use cali::{ODD_NAMES, Planted, cali, cali_json};
pub use programs::{binary, mpirun, program, python, repository};
pub use scratch::{Run, Scratch};
