//! The bytes of collectives: what a rank supplies, and what it ends up with, its own share included.
//! How MPI moves them is its secret. With `MPI_IN_PLACE` the figures are the same as without.

use std::ffi::{c_int, c_void};

use caliper_data::trace::Intent;
use mpi_sys as ffi;

use super::call::Call;
use super::communicator::{self, Shape};
use super::raw::{self, Comm, Datatype, Handle, Request};
use super::transfer::Kind;
use crate::collectors::trace::mpi::Operation;

/// A buffer argument as blocks, one for each rank or one in all.
#[derive(Clone, Copy)]
pub enum Blocks {
    Equal(c_int, Datatype),
    Counted(*const c_int, Datatype),
    Typed(*const c_int, *const Datatype),
}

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
}

impl Blocks {
    /// `None` if the data is in the call's other buffer.
    #[inline(always)]
    pub fn at(self, buffer: *const c_void) -> Option<Self> {
        (!raw::is_in_place(buffer)).then_some(self)
    }

    /// # Safety
    /// MPI has accepted the argument, and it has a block for `rank`.
    #[inline(always)]
    unsafe fn one(self, rank: c_int) -> u64 {
        let at = rank as usize;
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Equal(count, datatype) => raw::bytes(count, datatype),
                Self::Counted(counts, datatype) => raw::bytes(*counts.add(at), datatype),
                Self::Typed(counts, datatypes) => raw::bytes(*counts.add(at), *datatypes.add(at)),
            }
        }
    }

    /// # Safety
    /// MPI has accepted the argument, and it has `ranks` blocks.
    #[inline(always)]
    unsafe fn all(self, ranks: c_int) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Equal(count, datatype) => {
                    raw::bytes(i64::from(count) * i64::from(ranks), datatype)
                }
                Self::Counted(counts, datatype) => {
                    let counts = raw::array(counts, ranks).iter().copied();
                    raw::bytes(counts.map(i64::from).sum::<i64>(), datatype)
                }
                Self::Typed(..) => (0..ranks).map(|rank| self.one(rank)).sum(),
            }
        }
    }
}

impl Shape {
    fn is_root(self, root: c_int) -> bool {
        root == if self.is_inter {
            ffi::MPI_ROOT
        } else {
            self.rank
        }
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

    /// Sent and received.
    ///
    /// # Safety
    /// MPI has accepted the arguments on a communicator of this shape.
    #[inline(always)]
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
                Self::Barrier => (0, 0),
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
    #[inline(always)]
    pub fn will_take_part(&self, collective: Collective, comm: Comm) {
        let (communicator, root) = (comm.number(), collective.root());
        self.intend(|| Some(Intent::Collective { communicator, root }));
    }

    /// A non-blocking collective counts when it starts, since it cannot be cancelled or fall short.
    ///
    /// # Safety
    /// MPI has just accepted these arguments.
    #[inline(always)]
    pub unsafe fn took_part(&self, collective: Collective, comm: Comm, request: Option<Request>) {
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
