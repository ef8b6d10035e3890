//! The functions behind the headers in `include`, the Fortran module and the Python package.
//!
//! Those named `cali_rs_*` are our own plumbing. Built programs call them, and `cali record` gives
//! such a program its own release of the library, so they can be added to but never changed.
//! Every function takes null for a string, as an empty one.

pub mod attributes;
mod manager;
pub mod regions;
mod settings;
pub mod text;
mod thread;
