//! A region profiler for threaded and MPI programs.

mod data;
mod error;
mod format;
mod value;

pub use error::Error;
pub use value::Value;

#[doc(hidden)]
pub mod __private;
