//! The process and its surroundings, in small modules that know nothing of recording.

pub mod clock;
pub mod fork_gate;
pub mod host;
pub mod job;
pub mod marks;
pub mod modules;
pub mod process;
pub mod reentry;
pub mod scheduler;
pub mod signals;
pub mod stderr;
pub mod threads;
pub mod usage;
