//! The ranks of one measurement. `PMPI_*` keeps their calls out of profiles, and a duplicate of the
//! world keeps them from matching the program's.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::time::Duration;

use mpi_sys as ffi;

use super::machine::{Machine, ThisProcess};

/// It has no destructor: freeing is collective, and a rank that panics is alone in doing so.
pub struct AllRanks {
    communicator: ffi::MPI_Comm,
    process: ThisProcess,
}

fn is_running() -> bool {
    let (mut started, mut ended) = (0, 0);
    // SAFETY: both calls are allowed at any time.
    unsafe {
        ffi::PMPI_Initialized(&raw mut started);
        ffi::PMPI_Finalized(&raw mut ended);
    }
    started != 0 && ended == 0
}

impl AllRanks {
    /// Collective. `None` unless MPI is running.
    pub fn join() -> Option<Self> {
        let mut communicator = MaybeUninit::uninit();
        // SAFETY: MPI runs, and the handle is read only after the call that fills it succeeded.
        let communicator = unsafe {
            if !is_running()
                || ffi::PMPI_Comm_dup(ffi::RSMPI_COMM_WORLD, communicator.as_mut_ptr()) != 0
            {
                return None;
            }
            communicator.assume_init()
        };
        Some(Self {
            communicator,
            process: ThisProcess::new(),
        })
    }

    pub fn leave(mut self) {
        if is_running() {
            // SAFETY: MPI runs, the communicator is ours, and `self` is consumed.
            unsafe { ffi::PMPI_Comm_free(&raw mut self.communicator) };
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
            ffi::PMPI_Allreduce(
                own.as_ptr().cast(),
                figures.as_mut_ptr().cast(),
                figures.len() as c_int,
                ffi::RSMPI_DOUBLE,
                ffi::RSMPI_MAX,
                self.communicator,
            )
        };
    }
}
