//! Programs in other languages, which are compiled from `tests/programs` and recorded as they are.

mod annotations;
mod build;
mod harm;
mod mpi;
mod names;
mod openmp;
mod openmp_tasks;
mod processes;
mod python;
mod resources;
mod unwinding;
mod watch;
