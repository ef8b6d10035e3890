//! The MPI wrappers under their second names, `PMPI_*`, which Open MPI's Fortran bindings and MPICH's
//! `mpi_f08` call. The first names come with caliper-rs.

caliper::__export_pmpi!();
