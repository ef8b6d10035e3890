//! The process and its surroundings, in small modules that know nothing of recording.

pub mod clock;
pub mod host;
pub mod job;
pub mod modules;
pub mod reentry;
pub mod scheduler;
pub mod stderr;
pub mod threads;
pub mod usage;
