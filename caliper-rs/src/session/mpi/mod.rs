//! The start and the end of MPI. Every rank does the same here whatever its configuration says,
//! because ranks whose configurations differ must not wait for each other in vain.
#![allow(unsafe_code, non_snake_case)]

mod private_world;

use std::ffi::{c_char, c_int};
use std::sync::Mutex;

use mpi_sys as ffi;

use crate::collectors::mpi::call::{Call, Function};
use crate::collectors::mpi::raw::SUCCESS;
use crate::collectors::mpi::{communicator, creation, ledger};
use crate::collectors::traffic;
use crate::os::job::{self, Job};
use crate::os::ranks::{Network, broadcast};
use crate::os::reentry::lock;
use crate::session::{Ending, exits, gather};
use private_world::PrivateWorld;

/// For jobs in which some ranks run a program without this library, and would never join us.
const NO_GATHER: &str = "CALI_NO_GATHER";

static WORLD: Mutex<Option<PrivateWorld>> = Mutex::new(None);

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
    // Callbacks may still communicate, but too late for the profile.
    traffic::stop();
    let world = lock(&WORLD).take();
    if let Some(world) = world {
        crate::collectors::trace::mpi::ending();
        // A lone rank needs no gather, so its session may record past this point.
        if world.size() > 1 {
            gather::gather_all(&world);
        }
        Job {
            will_gather: false,
            ..Job::current()
        }
        .make_current();
        world.free();
    }
    // SAFETY: the caller asked for this.
    unsafe { ffi::PMPI_Finalize() }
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
    // Our own set-up is part of start-up too. Outside this region it would be the caller's time.
    let _call = Call::begin(function);
    let status = real();
    if status != SUCCESS {
        return status;
    }
    let mut level = 0;
    // SAFETY: MPI has just started, and its thread level binds the program from now on.
    unsafe {
        communicator::start();
        creation::list_predefined();
        if ffi::PMPI_Query_thread(&raw mut level) == SUCCESS && level < ffi::RSMPI_THREAD_MULTIPLE {
            ledger::stop_locking();
        }
    }
    if std::env::var_os(NO_GATHER)
        .is_some_and(|value| !value.is_empty() && value != "0" && value != "false")
    {
        return status;
    }
    // SAFETY: MPI has just started, and `MPI_Finalize` above frees the communicator.
    if let Some(world) = unsafe { PrivateWorld::new() } {
        let id = broadcast(&world, job::stamp());
        Job {
            rank: world.rank(),
            size: world.size(),
            id,
            will_gather: world.size() > 1,
        }
        .make_current();
        crate::collectors::trace::mpi::started(&world);
        *lock(&WORLD) = Some(world);
    }
    status
}
