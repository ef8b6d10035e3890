//! Reading and writing of files and of other ranks' windows, where no call of a partner takes part.

use caliper_data::trace::Intent;

use super::call::Call;
use super::communicator::translate;
use super::messages::count_in_matrix;
use super::transfer::Kind;
use super::{ledger, raw};
use crate::collectors::trace::mpi::{self as trace, Operation};
use crate::os::mpi::pmpi;
use caliper_data::mpi::abi::abi;
use caliper_data::mpi::arguments::{Datatype, Op, Request, Window, c_int};

impl Call {
    pub fn accessed(&self, sent: u64, received: u64) {
        self.add_bytes(sent, received);
        self.note(|| Some(Operation::Access { sent, received }));
    }

    /// Only its status will tell how much of the file there was to read.
    pub fn started_reading(&self, request: Request) {
        self.expect_completion(request, Kind::Read);
        let request = request.number();
        self.note(|| Some(Operation::Read { request }));
    }

    /// Data that is sent counts in the matrix. Data that is fetched belongs to another rank's row.
    ///
    /// # Safety
    /// MPI has just accepted `target` and `window`, and the types unless their counts are 0.
    pub unsafe fn accessed_window(
        &self,
        window: Window,
        target: c_int,
        (count, datatype): (impl Into<i64>, Datatype),
        (room_count, room_type): (impl Into<i64>, Datatype),
    ) {
        if target < 0 {
            return;
        }
        // SAFETY: the caller's promise.
        unsafe {
            let sent = raw::bytes(count, datatype);
            self.accessed(sent, raw::bytes(room_count, room_type));
            if sent > 0 {
                count_in_matrix(world_rank(window, target), sent, 1);
            }
        }
    }

    /// Before a call that all ranks of a window or file make. The trace knows both as communicators.
    pub fn will_join(&self, communicator: u64) {
        let root = None;
        self.intend(|| Some(Intent::Collective { communicator, root }));
    }

    pub fn joined(&self, communicator: u64, sent: u64, received: u64) {
        self.add_bytes(sent, received);
        self.note(|| {
            Some(Operation::Collective {
                communicator,
                root: None,
                sent,
                received,
                request: None,
            })
        });
    }

    /// Before the call that frees a window or closes a file, after which another thread may be given
    /// the same handle.
    pub fn will_close(&self, handle: u64) {
        self.will_join(handle);
        trace::communicator_freed(handle);
        ledger::with(|ledger| ledger.targets.remove(&handle));
    }
}

/// With `MPI_NO_OP`, the data of a call is ignored.
pub fn unless_no_op(op: Op, count: impl Into<i64>) -> i64 {
    match op.is(abi().predefined.no_op) {
        true => 0,
        false => count.into(),
    }
}

/// # Safety
/// `window` is valid, and has the rank `target`.
unsafe fn world_rank(window: Window, target: c_int) -> Option<u32> {
    let known = ledger::with(|ledger| ledger.targets.get(&window.number())?.get(&target).copied());
    known.unwrap_or_else(|| {
        // SAFETY: the caller's promise.
        let rank = unsafe { translate(&[target], |group| pmpi::Win_get_group(window, group)) }[0];
        let rank = Some(rank).filter(|&rank| rank != u32::MAX);
        ledger::with(|ledger| {
            (ledger.targets.entry(window.number()).or_default()).insert(target, rank)
        });
        rank
    })
}
