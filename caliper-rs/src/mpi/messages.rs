//! Point-to-point messages. A message's bytes go to the call that started its send or receive.

use std::ffi::c_int;

use super::call::{Call, Row};
use super::communicator;
use super::ledger;
use super::raw::{self, Comm, Datatype, Request, Status};
use super::requests::{Entry, Horizon};

/// A message on its way out.
#[derive(Clone, Copy)]
pub struct Outgoing {
    /// A world rank, if the receiver has one.
    to: Option<u32>,
    bytes: u64,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Send(Outgoing),
    Receive,
    /// To or from `MPI_PROC_NULL`.
    Nothing,
}

/// An operation that has started and not completed.
pub struct Transfer {
    operation: Operation,
    row: Row,
    may_be_cancelled: bool,
}

/// What each start of a persistent request does.
pub struct Persistent(Operation);

impl Entry for Transfer {
    fn is_needed(&self) -> bool {
        matches!(self.operation, Operation::Receive)
    }
}

impl Entry for Persistent {
    fn is_needed(&self) -> bool {
        true
    }
}

impl Operation {
    /// # Safety
    /// MPI has just accepted these arguments.
    #[inline]
    pub unsafe fn send(count: c_int, datatype: Datatype, to: c_int, comm: Comm) -> Self {
        if raw::is_null_process(to) {
            return Self::Nothing;
        }
        // SAFETY: the caller's promise.
        unsafe {
            Self::Send(Outgoing {
                to: communicator::with(comm, |communicator| communicator.world_rank(to)),
                bytes: raw::bytes(count, datatype),
            })
        }
    }

    #[inline]
    pub fn receive(from: c_int) -> Self {
        if raw::is_null_process(from) {
            Self::Nothing
        } else {
            Self::Receive
        }
    }
}

impl Outgoing {
    /// `times` is 1, or -1 to take the message back.
    #[inline]
    fn count(self, row: Row, times: i64) {
        let bytes = times * self.bytes as i64;
        row.add_sent(bytes);
        if let Some(to) = self.to {
            ledger::with(|ledger| {
                ledger.peer(to).add(times, bytes);
                Some(())
            });
        }
    }
}

impl Call {
    /// A blocking send has returned.
    #[inline]
    pub fn sent(&self, operation: Operation) {
        if let Operation::Send(message) = operation {
            message.count(self.row, 1);
        }
    }

    /// A blocking receive has returned.
    #[inline]
    pub fn received(&self, status: &Status) {
        self.row.add_received(raw::received_bytes(status) as i64);
    }

    /// A send counts at once, since the program may free its request and never wait.
    #[inline]
    pub fn started(&self, operation: Operation, request: Request) {
        if matches!(operation, Operation::Nothing) {
            return;
        }
        self.sent(operation);
        let transfer = Transfer {
            operation,
            row: self.row,
            may_be_cancelled: false,
        };
        ledger::with(|ledger| {
            let number = ledger.next_number();
            ledger.transfers.insert(key(request), number, transfer);
            Some(())
        });
    }

    pub fn started_persistent(&self, request: Request) {
        if let Some(operation) = ledger::with(|ledger| Some(ledger.persistent.get(key(request))?.0))
        {
            self.started(operation, request);
        }
    }
}

pub fn made_persistent(operation: Operation, request: Request) {
    ledger::with(|ledger| {
        let number = ledger.next_number();
        (ledger.persistent).insert(key(request), number, Persistent(operation));
        Some(())
    });
}

/// Only the status tells whether the cancellation succeeds.
pub fn will_cancel(request: Request) {
    ledger::with(|ledger| {
        ledger.transfers.get(key(request))?.may_be_cancelled = true;
        Some(())
    });
}

/// The request, as it was at `horizon`, has completed.
#[inline]
pub fn completed(request: Request, horizon: Horizon, status: &Status) {
    let Some(transfer) = ledger::with(|ledger| ledger.transfers.take(key(request), horizon)) else {
        return;
    };
    let was_cancelled = transfer.may_be_cancelled && raw::was_cancelled(status);
    match (transfer.operation, was_cancelled) {
        (Operation::Send(message), true) => message.count(transfer.row, -1),
        (Operation::Receive, false) => {
            (transfer.row).add_received(raw::received_bytes(status) as i64);
        }
        _ => {}
    }
}

/// The request is gone without a status: it was freed, or it failed.
pub fn forget(request: Request, horizon: Horizon) {
    ledger::with(|ledger| {
        ledger.transfers.take(key(request), horizon);
        ledger.persistent.take(key(request), horizon)
    });
}

/// A handle is a pointer in Open MPI and an integer in MPICH.
#[inline]
fn key(request: Request) -> usize {
    request.0 as usize
}
