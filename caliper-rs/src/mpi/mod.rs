//! MPI, through its profiling interface: we define `MPI_*` and call `PMPI_*`.
//!
//! rsmpi holds a lock of its own across `MPI_Finalize`, so only raw calls are made here.
#![allow(unsafe_code, non_snake_case)]

mod lifecycle;
mod private_world;
