//! The wrapped functions. Each also needs a row in `caliper_data::mpi`, which says what it is.

pub mod collectives;
pub mod communicators;
pub mod files;
pub mod messages;
pub mod opening;
pub mod windows;
