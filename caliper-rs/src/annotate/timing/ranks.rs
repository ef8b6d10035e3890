//! The ranks of one measurement. `PMPI_*` keeps their calls out of profiles, and a duplicate of the
//! world keeps them from matching the program's.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::time::Duration;

use super::machine::{Machine, ThisProcess};
use crate::os::mpi::{library, pmpi};
use caliper_data::mpi::abi::{SUCCESS, abi};
use caliper_data::mpi::arguments::{Comm, Handle, Slot};

/// It has no destructor: freeing is collective, and a rank that panics is alone in doing so.
pub struct AllRanks {
    communicator: Slot,
    process: ThisProcess,
}

fn is_running() -> bool {
    let (mut started, mut ended) = (0, 0);
    // SAFETY: both calls are allowed at any time.
    unsafe {
        pmpi::Initialized(&raw mut started);
        pmpi::Finalized(&raw mut ended);
    }
    started != 0 && ended == 0
}

impl AllRanks {
    /// Collective. `None` unless an MPI that we know is running.
    pub fn join() -> Option<Self> {
        if !library::recognise() || !is_running() {
            return None;
        }
        let mut communicator = Slot::default();
        // SAFETY: MPI runs, and there is room for the handle.
        if unsafe { pmpi::Comm_dup(Comm::world(), communicator.pointer()) } != SUCCESS {
            return None;
        }
        Some(Self {
            communicator,
            process: ThisProcess::new(),
        })
    }

    pub fn leave(mut self) {
        if is_running() {
            // SAFETY: MPI runs, the communicator is ours, and `self` is consumed.
            unsafe { pmpi::Comm_free(self.communicator.pointer()) };
        }
    }
}

impl Machine for AllRanks {
    fn now(&self) -> Duration {
        self.process.now()
    }

    fn largest(&self, figures: &mut [f64]) {
        // The closure may have ended MPI.
        if !is_running() {
            return;
        }
        let own = figures.to_vec();
        // SAFETY: both buffers hold that many doubles, and the communicator is alive.
        unsafe {
            pmpi::Allreduce(
                own.as_ptr().cast(),
                figures.as_mut_ptr().cast(),
                figures.len() as c_int,
                Handle(abi().predefined.double),
                Handle(abi().predefined.max),
                self.communicator.handle(),
            )
        };
    }
}
