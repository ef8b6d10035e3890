//! Python's frames in a thread's stack.
//!
//! They are read from the interpreter's memory. That takes no lock, and not the GIL.

pub mod callers;
pub mod interpreter;
mod layout;
mod lines;
mod memory;
pub mod snapshot;
pub mod splice;
pub mod table;
