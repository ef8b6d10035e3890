//! The bytes of collectives: what a rank supplies, and what it ends up with, its own share included.
//! How MPI moves them is its secret. With `MPI_IN_PLACE` the figures are the same as without.

use caliper_data::trace::Intent;

use super::blocks::Blocks;
use super::call::Call;
use super::communicator::{self, Communicator, Shape};
use super::transfer::Kind;
use crate::collectors::trace::mpi::Operation;
use crate::os::mpi::library;
use caliper_data::mpi::abi::abi;
use caliper_data::mpi::arguments::{Comm, Handle, Request, c_int};

/// Who gives what to whom. Arguments that MPI ignores on this rank may hold anything.
#[derive(Clone, Copy)]
pub enum Collective {
    /// Also the making of a communicator.
    Barrier,
    Broadcast(Blocks, c_int),
    Reduce(Blocks, c_int),
    /// A block from each rank, the root's blocks, and the root.
    Gather(Option<Blocks>, Blocks, c_int),
    /// The root's blocks, a block for each rank, and the root.
    Scatter(Blocks, Option<Blocks>, c_int),
    AllGather(Option<Blocks>, Blocks),
    AllToAll(Option<Blocks>, Blocks),
    AllReduce(Blocks),
    ReduceScatter(Blocks),
    Scan(Blocks),
    ExclusiveScan(Blocks),
    /// A block for each destination, and one from each source.
    Neighbours(Blocks, Blocks),
}

impl Shape {
    fn is_root(self, root: c_int) -> bool {
        root == if self.is_inter { abi().root } else { self.rank }
    }
}

/// In an intercommunicator, the root's whole group passes a negative root and has no block.
fn has_block(root: c_int) -> bool {
    root >= 0
}

impl Collective {
    fn root(self) -> Option<u32> {
        match self {
            Self::Broadcast(_, root)
            | Self::Reduce(_, root)
            | Self::Gather(.., root)
            | Self::Scatter(.., root) => root.try_into().ok(),
            _ => None,
        }
    }

    /// How many items MPI reads on this rank from the arrays that describe the data, and from those
    /// that describe the room for it. `None` if there are no arrays, or the MPI is unknown.
    ///
    /// # Safety
    /// As for the call itself.
    #[inline]
    pub unsafe fn array_lengths(self, comm: Comm) -> Option<[c_int; 2]> {
        let lengths = |communicator: Communicator| {
            let shape = communicator.shape();
            let peers_if = |applies: bool| if applies { shape.peers } else { 0 };
            match self {
                Self::Gather(.., root) | Self::Scatter(.., root) => {
                    [peers_if(shape.is_root(root)); 2]
                }
                Self::AllToAll(out, _) => [peers_if(out.is_some()), shape.peers],
                Self::ReduceScatter(_) => [shape.size; 2],
                Self::Neighbours(..) => {
                    let neighbours = communicator.neighbours();
                    [&neighbours.destinations, &neighbours.sources].map(|it| it.len() as c_int)
                }
                _ => [shape.peers; 2],
            }
        };
        let has_arrays = match self {
            Self::Gather(_, all, _) | Self::Scatter(all, ..) | Self::ReduceScatter(all) => {
                all.has_arrays()
            }
            Self::AllGather(_, all) | Self::AllToAll(_, all) | Self::Neighbours(_, all) => {
                all.has_arrays()
            }
            _ => false,
        };
        // SAFETY: MPI rejects a faulty communicator here as it would in the call.
        (has_arrays && library::recognise()).then(|| unsafe { communicator::with(comm, lengths) })
    }

    /// Sent and received.
    ///
    /// # Safety
    /// MPI has accepted the arguments on a communicator of this shape.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn bytes(self, shape: Shape) -> (u64, u64) {
        let Shape { rank, peers, .. } = shape;
        let only_if = |applies: bool, bytes: &dyn Fn() -> u64| if applies { bytes() } else { 0 };
        // SAFETY: each arm reads only the arguments that the standard makes significant on this rank.
        unsafe {
            // An empty Rust slice of bytes has the address of Open MPI's `MPI_IN_PLACE`. Where that
            // is not allowed and MPI does not check, `all` may have no block for this rank.
            let own = |each: Option<Blocks>, all: Blocks, may_be_in_place: bool| {
                let blocks = each.or(Some(all).filter(|_| may_be_in_place && !shape.is_inter));
                blocks.map_or(0, |blocks| blocks.one(rank))
            };
            let rooted = |each: Option<Blocks>, all: Blocks, root| {
                (
                    only_if(has_block(root), &|| own(each, all, root == rank)),
                    only_if(shape.is_root(root), &|| all.all(peers)),
                )
            };
            match self {
                Self::Barrier | Self::Neighbours(..) => (0, 0),
                Self::Broadcast(data, root) if shape.is_root(root) => (data.one(rank), 0),
                Self::Broadcast(data, root) => (0, only_if(has_block(root), &|| data.one(rank))),
                Self::Reduce(data, root) => (
                    only_if(has_block(root), &|| data.one(rank)),
                    only_if(shape.is_root(root), &|| data.one(rank)),
                ),
                Self::Gather(each, all, root) => rooted(each, all, root),
                Self::Scatter(all, each, root) => {
                    let (received, sent) = rooted(each, all, root);
                    (sent, received)
                }
                Self::AllGather(each, all) => (own(each, all, true), all.all(peers)),
                Self::AllToAll(out, back) => (out.unwrap_or(back).all(peers), back.all(peers)),
                Self::ReduceScatter(data) => (data.all(shape.size), data.one(rank)),
                Self::ExclusiveScan(data) if rank == 0 => (data.one(rank), 0),
                Self::AllReduce(data) | Self::Scan(data) | Self::ExclusiveScan(data) => {
                    let bytes = data.one(rank);
                    (bytes, bytes)
                }
            }
        }
    }
}

impl Call {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn will_take_part(&self, collective: Collective, comm: Comm) {
        if !matches!(collective, Collective::Neighbours(..)) {
            self.intend(|| {
                let (communicator, root) = (comm.number(), collective.root());
                Some(Intent::Collective { communicator, root })
            });
        }
    }

    /// A non-blocking collective counts when it starts, since it cannot be cancelled or fall short.
    ///
    /// # Safety
    /// MPI has just accepted these arguments.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn took_part(&self, collective: Collective, comm: Comm, request: Option<Request>) {
        if let Collective::Neighbours(out, back) = collective {
            // SAFETY: the caller's promise.
            return unsafe { self.exchanged(out, back, comm, request) };
        }
        // SAFETY: the caller's promise.
        let (sent, received) = unsafe {
            communicator::with(comm, |communicator| collective.bytes(communicator.shape()))
        };
        self.add_bytes(sent, received);
        self.note(|| {
            Some(Operation::Collective {
                communicator: comm.number(),
                root: collective.root(),
                sent,
                received,
                request: request.map(Handle::number),
            })
        });
        if let Some(request) = request.filter(|_| self.is_traced()) {
            self.expect_completion(request, Kind::Collective);
        }
    }
}
