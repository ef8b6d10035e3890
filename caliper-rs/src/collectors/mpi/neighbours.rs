//! Neighbourhood collectives. Each block has one sender and one receiver, so it counts as a message.

use super::blocks::Blocks;
use super::call::Call;
use super::communicator;
use super::messages::count_in_matrix;
use super::transfer::Kind;
use crate::collectors::trace::mpi::Operation;
use caliper_data::mpi::arguments::{Comm, Handle, Request};

impl Call {
    /// # Safety
    /// MPI has just accepted these arguments.
    pub unsafe fn exchanged(
        &self,
        out: Blocks,
        back: Blocks,
        comm: Comm,
        request: Option<Request>,
    ) {
        let exchange = |communicator: communicator::Communicator| {
            let neighbours = communicator.neighbours();
            let side = |is_sent, ranks: &[i32], blocks: Blocks| {
                let mut total = 0;
                for (index, &rank) in (0..).zip(ranks) {
                    // At the edge of a grid, the neighbour is `MPI_PROC_NULL`.
                    let Ok(peer) = u32::try_from(rank) else {
                        continue;
                    };
                    // SAFETY: there is a block for each neighbour.
                    let bytes = unsafe { blocks.one(index) };
                    if bytes == 0 {
                        continue;
                    }
                    total += bytes;
                    if is_sent {
                        count_in_matrix(communicator.world_rank(rank), bytes, 1);
                    }
                    self.note(|| {
                        Some(Operation::Neighbour {
                            communicator: comm.number(),
                            is_sent,
                            peer,
                            bytes,
                            request: request.map(Handle::number),
                        })
                    });
                }
                total
            };
            let sent = side(true, &neighbours.destinations, out);
            self.add_bytes(sent, side(false, &neighbours.sources, back));
        };
        // SAFETY: the caller's promise.
        unsafe { communicator::with(comm, exchange) };
        if let Some(request) = request.filter(|_| self.is_traced()) {
            self.expect_completion(request, Kind::Collective);
        }
    }
}
