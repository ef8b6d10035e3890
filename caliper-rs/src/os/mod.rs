//! The process and its surroundings, in small modules that know nothing of recording.

pub mod callers;
pub mod clock;
pub mod fork_gate;
pub mod host;
pub mod job;
pub mod marks;
pub mod modules;
#[cfg(feature = "mpi")]
pub mod mpi;
pub mod per_thread;
pub mod process;
#[cfg(any(reads_stacks, all(samples, target_arch = "x86_64")))]
pub mod prologue;
pub mod reentry;
pub mod return_address;
pub mod scheduler;
pub mod signals;
pub mod stderr;
pub mod threads;
#[cfg(reads_stacks)]
pub mod unwind;
pub mod usage;
