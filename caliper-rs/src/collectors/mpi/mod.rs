//! MPI, through its profiling interface: we define `MPI_*` and call `PMPI_*`.
//!
//! rsmpi holds a lock of its own across `MPI_Finalize`, so only raw calls are made here.
//!
//! Three rules keep the wrappers from disturbing the program:
//! - Arguments are examined only after MPI has accepted them, so errors stay the program's own.
//! - Nothing is borrowed or locked across a call into MPI, which may call back into the program.
//! - A wrapper never communicates, so ranks need not agree on what they record.
#![allow(unsafe_code, non_snake_case)]

pub mod call;
mod collectives;
pub mod communicator;
mod completion;
pub mod creation;
mod generate;
pub mod ledger;
mod messages;
pub mod raw;
mod requests;
mod transfer;
mod wrappers;
