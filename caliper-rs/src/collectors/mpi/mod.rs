//! MPI, through its profiling interface: we define `MPI_*`, and pass each call on to the next
//! definition, which is the MPI's own or another tool's.
//!
//! rsmpi holds a lock of its own across `MPI_Finalize`, so only raw calls are made here.
//!
//! Three rules keep the wrappers from disturbing the program:
//! - Arguments are examined only after MPI has accepted them, so errors stay the program's own.
//! - Nothing is borrowed or locked across a call into MPI, which may call back into the program.
//! - A wrapper never communicates, so ranks need not agree on what they record.
//!
//! Inlining is forced only in release builds. Debug builds would repeat the code in 300 wrappers.
#![allow(unsafe_code, non_snake_case)]

mod access;
mod blocks;
pub mod call;
mod collectives;
pub mod communicator;
mod completion;
pub mod creation;
pub mod entry;
pub mod generate;
pub mod ledger;
mod messages;
pub mod narrowing;
mod neighbours;
mod raw;
mod requests;
mod topology;
mod transfer;
pub mod wrappers;
