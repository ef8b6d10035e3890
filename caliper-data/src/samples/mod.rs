//! A process's samples as the sampler takes them, and the profile that they come to.
//!
//! Taking samples needs no symbols, so all that needs them can wait until the program has ended.

mod code;
mod elapsed;
mod folding;
mod io_calls;
pub mod log;
mod meaning;
mod profile;
mod reading;
pub mod regions;
mod stand_ins;

pub use code::Binaries;
pub use profile::profile;
