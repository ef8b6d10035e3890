//! Programs in other languages, which are compiled from `tests/programs` and recorded as they are.

mod build;
mod harm;
mod processes;
