//! The start and the end of MPI. Other ranks may run a program without this library, so nothing here
//! sends a message unless a roll call has shown that all ranks will take part.
#![allow(unsafe_code, non_snake_case)]

mod private_world;

use std::ffi::{c_char, c_int};

use mpi_sys as ffi;

use crate::collectors::mpi::call::{Call, Function};
use crate::collectors::mpi::raw::SUCCESS;
use crate::collectors::mpi::{communicator, creation, ledger};
use crate::collectors::{trace, traffic};
use crate::os::job::Job;
use crate::recorder::registry;
use crate::session::run::Run;
use crate::session::{Ending, exits};

/// # Safety
/// As for MPI's own function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MPI_Init(argc: *mut c_int, argv: *mut *mut *mut c_char) -> c_int {
    static FUNCTION: Function = Function::new("MPI_Init");
    // SAFETY: the arguments are the caller's.
    initialise(&FUNCTION, || unsafe { ffi::PMPI_Init(argc, argv) })
}

/// # Safety
/// As for MPI's own function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MPI_Init_thread(
    argc: *mut c_int,
    argv: *mut *mut *mut c_char,
    required: c_int,
    provided: *mut c_int,
) -> c_int {
    static FUNCTION: Function = Function::new("MPI_Init_thread");
    // SAFETY: the arguments are the caller's.
    initialise(&FUNCTION, || unsafe {
        ffi::PMPI_Init_thread(argc, argv, required, provided)
    })
}

/// # Safety
/// As for MPI's own function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MPI_Finalize() -> c_int {
    static FUNCTION: Function = Function::new("MPI_Finalize");
    trace::mpi::ending();
    let finalize = || {
        // Callbacks may still communicate, but too late for the profile.
        traffic::stop();
        // SAFETY: the caller asked for this.
        unsafe { ffi::PMPI_Finalize() }
    };
    let job = Job::current();
    // A lone rank needs no gather, so its session may record past this point.
    if !job.will_gather {
        return finalize();
    }
    let status = Run::around_finalize(|| {
        // A profile that goes on after MPI must not take this wait for the caller's work.
        let _call = Call::begin(&FUNCTION);
        finalize()
    });
    Job {
        will_gather: false,
        ..job
    }
    .make_current();
    status
}

/// # Safety
/// As for MPI's own function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn MPI_Abort(communicator: ffi::MPI_Comm, code: c_int) -> c_int {
    exits::save_all(Ending::MpiAbort);
    // SAFETY: the arguments are the caller's.
    unsafe { ffi::PMPI_Abort(communicator, code) }
}

fn initialise(function: &'static Function, real: impl FnOnce() -> c_int) -> c_int {
    registry::start_if_awaited();
    // Our own set-up is part of start-up too. Outside this region it would be the caller's time.
    let _call = Call::begin(function);
    let before = Job::current();
    let roll_call = trace::mpi::starting();
    let status = real();
    if status != SUCCESS {
        trace::mpi::learn_job(&before);
        return status;
    }
    let (mut level, mut rank, mut size) = (0, 0, 1);
    // SAFETY: MPI has just started, and its thread level binds the program from now on.
    unsafe {
        ffi::PMPI_Comm_rank(ffi::RSMPI_COMM_WORLD, &raw mut rank);
        ffi::PMPI_Comm_size(ffi::RSMPI_COMM_WORLD, &raw mut size);
        communicator::start();
        creation::list_predefined();
        if ffi::PMPI_Query_thread(&raw mut level) == SUCCESS && level < ffi::RSMPI_THREAD_MULTIPLE {
            ledger::stop_locking();
        }
    }
    let job = Job {
        will_gather: size > 1,
        ..Job::new(rank as u32, size as u32)
    };
    job.clone().make_current();
    trace::mpi::learn_job(&before);
    if job.will_gather {
        Run::announce_all();
    }
    if let Some(roll_call) = roll_call.filter(|roll_call| roll_call.has_all(job.size)) {
        // SAFETY: MPI has just started.
        unsafe { private_world::align_clocks_twice() };
        roll_call.end();
    }
    trace::mpi::started();
    status
}
