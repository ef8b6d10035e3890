//! Tells the trace what each communicator's handle means. This goes on while nothing records,
//! since a session may start later.

use mpi_sys as ffi;

use super::call::Call;
use super::collectives::Collective;
use super::communicator;
use super::raw::{Comm, Handle, Request};
use crate::collectors::trace::mpi::{self as trace, Origin};

/// Open MPI takes time in the square of the ranks to list a communicator's members. Larger jobs pay
/// for that only while they are traced.
const MAX_RANKS_LISTED_IN_ADVANCE: i32 = 1024;

/// # Safety
/// MPI has just started.
pub unsafe fn list_predefined() {
    // SAFETY: MPI runs, and the parent is null or valid.
    unsafe {
        let mut parent = ffi::RSMPI_COMM_NULL;
        ffi::PMPI_Comm_get_parent(&raw mut parent);
        for comm in [ffi::RSMPI_COMM_WORLD, ffi::RSMPI_COMM_SELF, parent] {
            list(comm, comm, Origin::default());
        }
    }
}

/// `new` has the groups of `model`.
///
/// # Safety
/// `model` is null or valid.
unsafe fn list(new: Comm, model: Comm, origin: Origin) {
    // SAFETY: MPI runs, and the caller vouches for the model.
    unsafe {
        let world = ffi::RSMPI_COMM_WORLD;
        let is_cheap = new == world
            || new == ffi::RSMPI_COMM_SELF
            || communicator::with(world, |world| world.shape().size) <= MAX_RANKS_LISTED_IN_ADVANCE;
        if model != ffi::RSMPI_COMM_NULL && (is_cheap || trace::is_on()) {
            let [members, remote] = communicator::with(model, |model| model.groups());
            trace::communicator_created(new.number(), &members, &remote, origin);
        }
    }
}

/// Before the call, after which another thread may be given the same handle.
pub fn will_free(comm: Comm) {
    trace::communicator_freed(comm.number());
}

fn child_of(parent: Comm) -> Origin {
    let parent = Some(parent.number());
    Origin { parent, tag: 0 }
}

impl Call {
    /// The members of `new` took part, and they are not those of any older communicator. `parent` is
    /// one that all of them named.
    ///
    /// # Safety
    /// MPI has just given `new`.
    pub unsafe fn created_among_members(&self, new: Comm, parent: Option<Comm>, tag: i32) {
        let parent = parent.map(Handle::number);
        // SAFETY: the caller's promise.
        unsafe {
            list(new, new, Origin { parent, tag });
            if new != ffi::RSMPI_COMM_NULL {
                self.took_part(Collective::Barrier, new, None);
            }
        }
    }

    /// All of `parent` took part. `new` is null on the ranks that were left out.
    ///
    /// # Safety
    /// MPI has just accepted `parent` and given `new`.
    pub unsafe fn created(&self, new: Comm, parent: Comm) {
        // SAFETY: the caller's promise.
        unsafe {
            self.took_part(Collective::Barrier, parent, None);
            list(new, new, child_of(parent));
        }
    }

    /// MPI cannot be asked about `new` before the request completes.
    ///
    /// # Safety
    /// MPI has just accepted `parent`.
    pub unsafe fn duplicated(&self, new: Comm, parent: Comm, request: Option<Request>) {
        // SAFETY: the caller's promise.
        unsafe {
            self.took_part(Collective::Barrier, parent, request);
            list(new, parent, child_of(parent));
        }
    }
}
