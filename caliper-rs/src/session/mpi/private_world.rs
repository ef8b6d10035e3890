//! Our own duplicate of the world communicator, whose messages can never match the program's. It
//! exists only in a traced job whose ranks have all answered the roll call.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use mpi_sys as ffi;

use crate::collectors::mpi::raw::SUCCESS;
use crate::collectors::trace::mpi::{Network, align_clocks};

const TAG: c_int = 0;

struct PrivateWorld(ffi::MPI_Comm);

/// Collective. Compares the ranks' clocks now, and again when MPI ends.
///
/// # Safety
/// MPI must have just started, on this thread.
pub unsafe fn align_clocks_twice() {
    let (mut communicator, mut key) = (MaybeUninit::uninit(), 0);
    // SAFETY: MPI runs, the handle is read only after the call that fills it succeeded, and
    // `at_the_end` takes the box back.
    unsafe {
        if ffi::PMPI_Comm_dup(ffi::RSMPI_COMM_WORLD, communicator.as_mut_ptr()) != SUCCESS {
            return;
        }
        let world = Box::new(PrivateWorld(communicator.assume_init()));
        align_clocks(&*world);
        // Finalize deletes these attributes last to first (MPI 3.1, 8.7.1). So ours waits for no
        // rank before the program's own callbacks, on which that rank may wait, have run.
        ffi::PMPI_Comm_create_keyval(Some(never_copy), Some(at_the_end), &raw mut key, null_mut());
        ffi::PMPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, Box::into_raw(world).cast());
    }
}

unsafe extern "C" fn never_copy(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes a place for the flag.
    unsafe { *is_copied = 0 };
    SUCCESS
}

unsafe extern "C" fn at_the_end(
    _: ffi::MPI_Comm,
    _: c_int,
    world: *mut c_void,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the attribute is the box from above, MPI deletes it once, and still runs meanwhile.
    unsafe {
        let mut world = Box::from_raw(world.cast::<PrivateWorld>());
        align_clocks(&*world);
        ffi::PMPI_Comm_free(&raw mut world.0);
    }
    SUCCESS
}

// The communicator has MPI's default error handler, which ends the job, so no call returns a failure.
impl Network for PrivateWorld {
    fn send(&self, to: u32, number: i64) {
        let start = (&raw const number).cast();
        // SAFETY: the buffer holds one number, and the communicator is alive.
        unsafe { ffi::PMPI_Send(start, 1, ffi::RSMPI_INT64_T, to as c_int, TAG, self.0) };
    }

    fn receive(&self, from: u32) -> i64 {
        let (mut number, mut status) = (0_i64, MaybeUninit::uninit());
        let (room, from) = ((&raw mut number).cast(), from as c_int);
        // SAFETY: there is room for one number and a status, and the communicator is alive.
        unsafe {
            ffi::PMPI_Recv(
                room,
                1,
                ffi::RSMPI_INT64_T,
                from,
                TAG,
                self.0,
                status.as_mut_ptr(),
            )
        };
        number
    }

    fn barrier(&self) {
        // SAFETY: the communicator is alive.
        unsafe { ffi::PMPI_Barrier(self.0) };
    }
}
