//! Point-to-point messages. A message's bytes go to the call that started its send or receive.

use caliper_data::trace::{Intent, Wanted};

use super::call::Call;
use super::requests::Cutoff;
use super::transfer::{Kind, Order, Transfer};
use super::{communicator, ledger, raw};
use crate::collectors::trace::mpi::{Envelope, Operation};
use caliper_data::mpi::arguments::{
    Comm, Datatype, Handle, Message, Request, SpareStatus, Status, c_int,
};

impl Order {
    /// # Safety
    /// MPI has just accepted these arguments.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn send(
        count: impl Into<i64>,
        datatype: Datatype,
        to: c_int,
        tag: c_int,
        comm: Comm,
    ) -> Option<Self> {
        let peer = u32::try_from(to).ok()?;
        // SAFETY: the caller's promise.
        let (world_rank, bytes) = unsafe {
            (
                communicator::with(comm, |communicator| communicator.world_rank(to)),
                raw::bytes(count, datatype),
            )
        };
        Some(Self::Send {
            communicator: comm.number(),
            to: Envelope { peer, tag, bytes },
            world_rank,
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn receive(from: c_int, tag: c_int, comm: Comm) -> Option<Self> {
        let (communicator, from) = (comm.number(), wanted(from, tag)?);
        Some(Self::Receive { communicator, from })
    }
}

impl Call {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn will_send(&self, to: c_int, tag: c_int, comm: Comm) {
        self.intend(|| {
            Some(Intent::Send {
                communicator: comm.number(),
                peer: to.try_into().ok()?,
                tag,
            })
        });
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn will_receive(&self, from: c_int, tag: c_int, comm: Comm) {
        self.intend(|| {
            let (communicator, from) = (comm.number(), wanted(from, tag)?);
            Some(Intent::Receive { communicator, from })
        });
    }

    /// Such a receive fails, and has used up its message all the same.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn note_if_truncated(&self, code: c_int) {
        self.note(|| raw::is_truncation(code).then_some(Operation::Truncated));
    }

    /// A send counts at once, since the program may free its request and never wait.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn started(&self, order: Option<Order>, request: Option<Request>) {
        let number = request.map(Handle::number);
        let kind = match order {
            None => return,
            Some(Order::Send {
                communicator,
                to,
                world_rank,
            }) => {
                self.add_bytes(to.bytes, 0);
                count_in_matrix(world_rank, to.bytes, 1);
                self.note(|| {
                    Some(Operation::Send {
                        communicator,
                        to,
                        request: number,
                    })
                });
                Kind::Send {
                    world_rank,
                    bytes: to.bytes,
                }
            }
            Some(Order::Receive { communicator, from }) => {
                self.note(|| {
                    Some(Operation::Post {
                        communicator,
                        request: number?,
                    })
                });
                self.note(|| number.map(|request| Operation::Wants { request, from }));
                Kind::Receive
            }
        };
        if let Some(request) = request {
            self.expect_completion(request, kind);
        }
    }

    pub fn started_persistent(&self, request: Request) {
        let order = ledger::with(|ledger| ledger.persistent.get(request.number()).copied());
        self.started(order, Some(request));
    }

    /// A blocking receive has returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn received(&self, status: Status, comm: Comm) {
        if let Some(from) = envelope(status) {
            self.add_bytes(0, from.bytes);
            let communicator = comm.number();
            self.note(|| Some(Operation::Receive { communicator, from }));
        }
    }

    /// A probe has found something, and taken it if it gives a `message`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn probed(&self, status: Status, comm: Comm, message: Option<Message>) {
        self.note(|| {
            Some(Operation::Probe {
                communicator: comm.number(),
                from: envelope(status)?,
                message: message.map(Handle::number),
            })
        });
    }

    /// The blocking receive of a matched message has returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fetched(&self, message: Message, status: Status) {
        if let Some(from) = envelope(status) {
            self.add_bytes(0, from.bytes);
            let message = message.number();
            self.note(|| {
                Some(Operation::Fetch {
                    message,
                    request: None,
                })
            });
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn started_fetch(&self, message: Message, request: Request) {
        if !raw::is_from_null_process(message) {
            self.expect_completion(request, Kind::Receive);
            let (message, request) = (message.number(), Some(request.number()));
            self.note(|| Some(Operation::Fetch { message, request }));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn expect_completion(&self, request: Request, kind: Kind) {
        ledger::with(
            #[cfg_attr(not(debug_assertions), inline(always))]
            |ledger| {
                let transfer = Transfer {
                    kind,
                    row: self.row(),
                    may_be_cancelled: false,
                };
                let number = ledger.next_number();
                ledger.transfers.insert(request.number(), number, transfer);
                Some(())
            },
        );
    }

    /// This call has completed the request, as it was at `cutoff`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn completed(&self, request: Request, cutoff: Cutoff, status: Status) {
        let request = request.number();
        let transfer = ledger::with(
            #[cfg_attr(not(debug_assertions), inline(always))]
            |ledger| ledger.transfers.take(request, cutoff),
        );
        let Some(transfer) = transfer else {
            return;
        };
        if transfer.may_be_cancelled && raw::was_cancelled(status) {
            if let Kind::Send { world_rank, bytes } = transfer.kind {
                transfer.row.take_back_sent(bytes);
                count_in_matrix(world_rank, bytes, -1);
            }
            return self.note(|| Some(Operation::Cancelled { request }));
        }
        let status = match transfer.kind {
            Kind::Receive => envelope(status).inspect(|from| transfer.row.add_received(from.bytes)),
            Kind::Read => {
                let bytes = raw::received_bytes(status);
                transfer.row.add_received(bytes);
                Some(Envelope {
                    peer: 0,
                    tag: 0,
                    bytes,
                })
            }
            Kind::Send { .. } | Kind::Collective => None,
        };
        self.note(|| Some(Operation::Complete { request, status }));
    }

    pub fn made_persistent(&self, order: Option<Order>, request: Request) {
        let request = request.number();
        ledger::with(|ledger| {
            let number = ledger.next_number();
            ledger.persistent.insert(request, number, order?);
            Some(())
        });
        if let Some(Order::Send { .. }) = order {
            self.note(|| Some(Operation::Prepared { request }));
        }
    }

    /// Before a request is freed, which is the last chance to learn that it was cancelled.
    ///
    /// # Safety
    /// MPI is running.
    pub unsafe fn settle_cancellation(&self, request: Request, cutoff: Cutoff) {
        let was_asked =
            ledger::with(|ledger| Some(ledger.transfers.get(request.number())?.may_be_cancelled));
        let mut room = SpareStatus::default();
        if was_asked == Some(true)
            // SAFETY: the ledger holds only requests that MPI gave out and has not ended.
            && let Some(status) = unsafe { raw::status_if_complete(request, &mut room) }
            && raw::was_cancelled(status)
        {
            self.completed(request, cutoff, status);
        }
    }

    pub fn freed(&self, request: Request, cutoff: Cutoff) {
        let request = request.number();
        if forget(request, cutoff) {
            self.note(|| Some(Operation::Freed { request }));
        }
    }

    /// The request has ended with an error, and its status cannot be trusted.
    pub fn failed(&self, request: Request, cutoff: Cutoff) {
        let (request, status) = (request.number(), None);
        if forget(request, cutoff) {
            self.note(|| Some(Operation::Complete { request, status }));
        }
    }
}

/// Only the status tells whether the cancellation succeeds.
pub fn will_cancel(request: Request) {
    ledger::with(|ledger| {
        ledger.transfers.get(request.number())?.may_be_cancelled = true;
        Some(())
    });
}

/// Returns whether the request was under way.
fn forget(request: u64, cutoff: Cutoff) -> bool {
    let transfer = ledger::with(|ledger| {
        ledger.persistent.take(request, cutoff);
        ledger.transfers.take(request, cutoff)
    });
    transfer.is_some()
}

/// `None` if the source is `MPI_PROC_NULL`. The wildcards are negative in every MPI.
#[inline]
fn wanted(from: c_int, tag: c_int) -> Option<Wanted> {
    (!raw::is_null_process(from)).then(|| Wanted {
        peer: from.try_into().ok(),
        tag: (tag >= 0).then_some(tag),
    })
}

/// `times` is 1, or -1 to take the message back.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn count_in_matrix(world_rank: Option<u32>, bytes: u64, times: i64) {
    ledger::with(|ledger| {
        ledger
            .peer(world_rank?)
            .add(times, times.wrapping_mul(bytes as i64));
        Some(())
    });
}

/// `None` if the source is `MPI_PROC_NULL`.
#[inline]
fn envelope(status: Status) -> Option<Envelope> {
    Some(Envelope {
        peer: status.source().try_into().ok()?,
        tag: status.tag(),
        bytes: raw::received_bytes(status),
    })
}
