//! The start and the end of MPI. Other ranks may run a program without this library, so nothing here
//! sends a message unless a roll call has shown that all ranks will take part.
#![allow(unsafe_code, non_snake_case)]

mod private_world;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::collectors::mpi::call::{Call, Function};
use crate::collectors::mpi::generate::wrappers;
use crate::collectors::mpi::{communicator, creation, entry, ledger};
use crate::collectors::{trace, traffic};
use crate::os::job::Job;
use crate::os::mpi::{library, pmpi};
use crate::os::stderr;
use crate::recorder::notes::{self, Kind};
use crate::recorder::registry;
use crate::session::run::Run;
use crate::session::{Ending, exits};
use caliper_data::mpi::abi::{SUCCESS, abi};
use caliper_data::mpi::arguments::{Comm, In, Out, c_int};

static STANDS_ASIDE: AtomicBool = AtomicBool::new(false);

/// Makes every wrapper pass its calls straight on. For the preloaded library, before MPI starts, in a
/// program that has wrappers of its own.
pub fn stand_aside() {
    STANDS_ASIDE.store(true, Relaxed);
}

wrappers! {
    startup, __pmpi_startup: if !STANDS_ASIDE.load(Relaxed), in Call => |call, code|

    [MPI_Init] (argc: Out, argv: Out) { around { initialise } }
    [MPI_Init_thread] (argc: Out, argv: Out, required: c_int, provided: Out) { around { initialise } }
    [MPI_Finalize] () { around { finalize } }
    [MPI_Abort] (comm: Comm, status: c_int) { around { abort } }
    ;
}

fn finalize(function: &'static Function, real: impl FnOnce() -> c_int) -> c_int {
    if !entry::is_watched() {
        return real();
    }
    trace::mpi::ending();
    let finalize = || {
        // Callbacks may still communicate, but too late for the profile.
        traffic::stop();
        real()
    };
    let job = Job::current();
    // A lone rank needs no gather, so its session may record past this point.
    if !job.will_gather {
        return finalize();
    }
    let status = Run::around_finalize(|| {
        // A profile that goes on after MPI must not take this wait for the caller's work.
        let _call = Call::begin(function);
        finalize()
    });
    Job {
        will_gather: false,
        ..job
    }
    .make_current();
    status
}

fn abort(_: &'static Function, real: impl FnOnce() -> c_int) -> c_int {
    exits::save_all(Ending::MpiAbort);
    real()
}

#[cold]
fn explain_unknown_mpi() {
    match library::file() {
        Some(file) => notes::once(Kind::UnknownMpi, || {
            format!(
                "MPI calls were not recorded, since {file} is neither Open MPI, nor of MPICH's \
                 family, nor built for MPI's standard ABI"
            )
        }),
        None => stderr::tell(
            "MPI cannot start, since no MPI library is loaded. Link MPI as a shared library"
                .to_owned(),
        ),
    }
}

fn initialise(function: &'static Function, real: impl FnOnce() -> c_int) -> c_int {
    registry::start_if_awaited();
    if !library::recognise() {
        explain_unknown_mpi();
        return real();
    }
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
        pmpi::Comm_rank(Comm::world(), &raw mut rank);
        pmpi::Comm_size(Comm::world(), &raw mut size);
        communicator::start();
        creation::list_predefined();
        if pmpi::Query_thread(&raw mut level) == SUCCESS && level < abi().thread_multiple {
            ledger::stop_locking();
        }
    }
    entry::start_watching();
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
