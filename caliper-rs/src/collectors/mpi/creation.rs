//! Tells the trace what each communicator's handle means. This goes on while nothing records,
//! since a session may start later.

use super::call::Call;
use super::collectives::Collective;
use super::communicator;
use crate::collectors::trace::mpi::{self as trace, Origin};
use crate::os::mpi::pmpi;
use caliper_data::mpi::abi::{SUCCESS, abi};
use caliper_data::mpi::arguments::{Comm, Handle, Request, Slot};

/// Open MPI takes time in the square of the ranks to list a communicator's members. Larger jobs pay
/// for that only while they are traced.
const MAX_RANKS_LISTED_IN_ADVANCE: i32 = 1024;

/// # Safety
/// MPI has just started.
pub unsafe fn list_predefined() {
    // SAFETY: MPI runs, and the parent is null or valid.
    unsafe {
        let mut parent = Slot::default();
        let has_answered = pmpi::Comm_get_parent(parent.pointer()) == SUCCESS;
        let predefined = [Comm::world(), Handle(abi().predefined.comm_self)];
        for comm in predefined
            .into_iter()
            .chain(has_answered.then(|| parent.handle()))
        {
            list(comm.number(), comm, Origin::default());
        }
    }
}

/// `new` has the groups of `model`.
///
/// # Safety
/// `model` is null or valid.
unsafe fn list(new: u64, model: Comm, origin: Origin) {
    // SAFETY: MPI runs, and the caller vouches for the model.
    unsafe {
        let (world, predefined) = (Comm::world(), &abi().predefined);
        let is_cheap = new == predefined.comm_world as u64
            || new == predefined.comm_self as u64
            || communicator::with(world, |world| world.shape().size) <= MAX_RANKS_LISTED_IN_ADVANCE;
        if !model.is(predefined.comm_null) && (is_cheap || trace::is_on()) {
            let [members, remote] = communicator::with(model, |model| model.groups());
            trace::communicator_created(new, &members, &remote, origin);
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
            list(new.number(), new, Origin { parent, tag });
            if !new.is(abi().predefined.comm_null) {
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
            list(new.number(), new, child_of(parent));
        }
    }

    /// All of `comm` have made a window or opened a file, which the trace knows as a communicator.
    ///
    /// # Safety
    /// MPI has just accepted `comm`.
    pub unsafe fn opened(&self, new: u64, comm: Comm) {
        // SAFETY: the caller's promise.
        unsafe {
            self.took_part(Collective::Barrier, comm, None);
            list(new, comm, child_of(comm));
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
            list(new.number(), parent, child_of(parent));
        }
    }
}
