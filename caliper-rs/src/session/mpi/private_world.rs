//! Our own duplicate of the world communicator, whose messages can never match the program's. It
//! exists only in a traced job whose ranks have all answered the roll call.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use crate::collectors::trace::mpi::{Network, align_clocks};
use crate::os::mpi::pmpi;
use caliper_data::mpi::abi::{SUCCESS, abi};
use caliper_data::mpi::arguments::{Comm, Datatype, Handle, Slot, SpareStatus};

const TAG: c_int = 0;

struct PrivateWorld(Slot);

fn int64() -> Datatype {
    Handle(abi().predefined.int64)
}

/// Collective. Compares the ranks' clocks now, and again when MPI ends.
///
/// # Safety
/// MPI must have just started, on this thread.
pub unsafe fn align_clocks_twice() {
    let (mut communicator, mut key) = (Slot::default(), 0);
    // SAFETY: MPI runs, the handle is read only after the call that fills it succeeded, and
    // `at_the_end` takes the box back.
    unsafe {
        if pmpi::Comm_dup(Comm::world(), communicator.pointer()) != SUCCESS {
            return;
        }
        let world = Box::new(PrivateWorld(communicator));
        align_clocks(&*world);
        // Finalize deletes these attributes last to first (MPI 3.1, 8.7.1). So ours waits for no
        // rank before the program's own callbacks, on which that rank may wait, have run.
        pmpi::Comm_create_keyval(pmpi::never_copy, at_the_end, &raw mut key, null_mut());
        pmpi::Comm_set_attr(
            Handle(abi().predefined.comm_self),
            key,
            Box::into_raw(world).cast(),
        );
    }
}

unsafe extern "C" fn at_the_end(_: Comm, _: c_int, world: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: the attribute is the box from above, MPI deletes it once, and still runs meanwhile.
    unsafe {
        let mut world = Box::from_raw(world.cast::<PrivateWorld>());
        align_clocks(&*world);
        pmpi::Comm_free(world.0.pointer());
    }
    SUCCESS
}

// The communicator has MPI's default error handler, which ends the job, so no call returns a failure.
impl Network for PrivateWorld {
    fn send(&self, to: u32, number: i64) {
        let start = (&raw const number).cast();
        // SAFETY: the buffer holds one number, and the communicator is alive.
        unsafe { pmpi::Send(start, 1, int64(), to as c_int, TAG, self.0.handle()) };
    }

    fn receive(&self, from: u32) -> i64 {
        let (mut number, mut status) = (0_i64, SpareStatus::default());
        let (room, from) = ((&raw mut number).cast(), from as c_int);
        // SAFETY: there is room for one number and a status, and the communicator is alive.
        unsafe {
            pmpi::Recv(
                room,
                1,
                int64(),
                from,
                TAG,
                self.0.handle(),
                status.pointer(),
            )
        };
        number
    }

    fn barrier(&self) {
        // SAFETY: the communicator is alive.
        unsafe { pmpi::Barrier(self.0.handle()) };
    }
}
