//! What a wrapper adds to MPI's own call: `cargo bench -p caliper-rs --features mpi --bench mpi_calls`.
//!
//! One rank talks to itself, so that no waiting hides the cost. Add `-- multiple` to run under
//! `MPI_THREAD_MULTIPLE`.
#![allow(unsafe_code)]

#[path = "overhead/measure.rs"]
mod measure;

use std::ptr::null_mut;

use caliper::Session;
use measure::{against, case, heading, line, medians};
use mpi_sys::*;

/// Times the calls as `PMPI_*` and as `MPI_*`.
macro_rules! compare {
    ($name:expr, $target:expr, $($real:ident $wrapper:ident ($($argument:expr),*);)+) => {{
        // SAFETY: MPI is running, each buffer holds one double, and each request is waited for.
        let [bare, wrapped] = unsafe {
            medians([
                case(|_| { $($real($($argument),*);)+ }),
                case(|_| { $($wrapper($($argument),*);)+ }),
            ])
        };
        let calls = [$(stringify!($wrapper)),+].len() as f64;
        line($name, bare / calls);
        against("  through the wrappers", wrapped / calls, (wrapped - bare) / calls, "ns more a call", $target);
    }};
}

fn compare_all(target: f64, split: MPI_Comm) {
    // SAFETY: constants.
    let (world, double, sum) = unsafe { (RSMPI_COMM_WORLD, RSMPI_DOUBLE, RSMPI_SUM) };
    // SAFETY: constants.
    let (status, statuses, idle) = unsafe {
        (
            RSMPI_STATUS_IGNORE,
            RSMPI_STATUSES_IGNORE,
            RSMPI_REQUEST_NULL,
        )
    };
    let (one, mut result, mut flag, mut handles) = (1.0, 0.0, 0, [idle; 2]);
    let (data, room) = ((&raw const one).cast(), (&raw mut result).cast());
    let (flag, requests) = (&raw mut flag, handles.as_mut_ptr());
    compare!("Iprobe", target, PMPI_Iprobe MPI_Iprobe(0, 0, world, flag, status););
    for (comm, on) in [(world, ""), (split, ", split communicator")] {
        compare!(&format!("Allreduce{on}"), target,
            PMPI_Allreduce MPI_Allreduce(data, room, 1, double, sum, comm);
        );
        compare!(&format!("Sendrecv{on}"), target,
            PMPI_Sendrecv MPI_Sendrecv(data, 1, double, 0, 0, room, 1, double, 0, 0, comm, status);
        );
        compare!(&format!("Irecv, Isend, Waitall{on}"), target,
            PMPI_Irecv MPI_Irecv(room, 1, double, 0, 0, comm, requests);
            PMPI_Isend MPI_Isend(data, 1, double, 0, 0, comm, requests.add(1));
            PMPI_Waitall MPI_Waitall(2, requests, statuses);
        );
    }
}

fn main() {
    let is_multiple = std::env::args().any(|argument| argument == "multiple");
    // SAFETY: this is the program's only start of MPI.
    let split = unsafe {
        let level = if is_multiple {
            RSMPI_THREAD_MULTIPLE
        } else {
            RSMPI_THREAD_SINGLE
        };
        let mut split = RSMPI_COMM_NULL;
        MPI_Init_thread(null_mut(), null_mut(), level, &mut 0);
        MPI_Comm_split(RSMPI_COMM_WORLD, 0, 0, &raw mut split);
        split
    };
    heading("Recording off");
    compare_all(5.0, split);

    let session = Session::start("mpi-report".parse().unwrap()).unwrap();
    heading("Recording on");
    {
        caliper::scope!("main");
        compare_all(60.0, split);
    }
    let profile = session.finish().unwrap();
    let receives = profile.find(&["main", "MPI_Irecv"]).unwrap();
    assert_eq!(
        receives.metric("bytes received"),
        Some(8.0 * receives.count() as f64)
    );
    // SAFETY: no request is open.
    unsafe { MPI_Finalize() };
}
