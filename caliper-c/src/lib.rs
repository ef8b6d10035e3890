//! `libcaliper.so`: the recorder of caliper-rs behind the interfaces that C programs use.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code)]

mod annotations;
mod kokkos;
mod masks;
mod memory;
mod mpi;
mod next;
mod openmp;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod process;
mod start;
#[cfg(target_arch = "x86_64")]
mod tls;
