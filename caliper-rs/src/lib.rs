//! A region profiler for threaded and MPI programs.
