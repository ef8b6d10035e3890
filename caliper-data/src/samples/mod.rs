//! A process's samples as the sampler takes them, and the profile that they come to.
//!
//! Taking samples needs no symbols, so all that needs them can wait until the program has ended.

#[cfg(feature = "symbols")]
mod code;
#[cfg(feature = "symbols")]
mod constructs;
#[cfg(feature = "symbols")]
mod elapsed;
#[cfg_attr(not(feature = "symbols"), allow(dead_code))]
pub mod figures;
#[cfg(feature = "symbols")]
pub mod file;
#[cfg(feature = "symbols")]
mod folding;
#[cfg(feature = "symbols")]
mod io_calls;
pub mod log;
#[cfg(feature = "symbols")]
mod meaning;
#[cfg(feature = "symbols")]
mod profile;
#[cfg(feature = "symbols")]
mod python_frames;
#[cfg(feature = "symbols")]
mod reading;
pub mod regions;
#[cfg(feature = "symbols")]
mod stand_ins;
#[cfg(feature = "symbols")]
mod teams;

#[cfg(feature = "symbols")]
pub use code::Binaries;
#[cfg(feature = "symbols")]
pub use profile::profile;
