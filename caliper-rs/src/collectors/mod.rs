//! What adds columns or events to a run. A session turns on those that its configuration names.

#[cfg(interposes)]
pub mod blocking;
pub mod budget;
pub mod calls;
pub mod cores;
pub mod cost;
pub mod heap;
#[cfg(all(feature = "mpi", not(feature = "off")))]
pub mod mpi;
pub mod openmp;
#[cfg(target_os = "linux")]
pub mod resources;
#[cfg_attr(not(samples), path = "sampling/absent.rs")]
pub mod sampling;
pub mod sites;
#[cfg(feature = "tracing")]
pub mod spans;
// Much of it serves the MPI wrappers alone.
#[cfg_attr(
    any(not(feature = "mpi"), feature = "off"),
    allow(dead_code, unused_imports)
)]
pub mod trace;
pub mod traffic;
