//! Saves the profile before a signal ends the process. `docs/architecture.md` explains the design.

pub mod defaults;
mod delay;
pub mod dying;
#[cfg(interposes)]
mod interposed;
mod real;
pub mod shared;
