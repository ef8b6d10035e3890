//! Builds the C library that the program `mpi_calls` links, with the MPI that rsmpi uses, and lets
//! the libraries that `mpi_host` loads see its wrappers.

use std::process::Command;

const SOURCES: [&str; 4] = [
    "c/cases.c",
    "c/collectives.c",
    "c/lateness.c",
    "c/messages.c",
];

fn main() {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::rerun-if-env-changed=MPICC");
    let compiler = std::env::var("MPICC").unwrap_or("mpicc".to_owned());
    let library = format!("{}/libcases.so", std::env::var("OUT_DIR").unwrap());
    let status = Command::new(&compiler)
        .args(["-g", "-Wall", "-Werror", "-shared", "-fPIC", "-o", &library])
        // GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
        .arg("-Wno-stringop-overflow")
        .args(SOURCES)
        .status()
        .unwrap_or_else(|cause| panic!("{compiler}: {cause}; run `scripts/setup`"));
    assert!(status.success());
    println!("cargo::rustc-link-arg-bin=mpi_calls={library}");
    println!("cargo::rustc-link-arg-bin=mpi_host=-Wl,--export-dynamic-symbol=MPI_*");
}
