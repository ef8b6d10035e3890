//! The operations that the ledger keeps between calls.

use caliper_data::trace::{Envelope, Wanted};

use super::call::Row;
use super::requests::Entry;

/// What a call is asked to do. There is nothing to do with `MPI_PROC_NULL`.
#[derive(Clone, Copy)]
pub enum Order {
    Send {
        communicator: u64,
        to: Envelope,
        world_rank: Option<u32>,
    },
    Receive {
        communicator: u64,
        from: Wanted,
    },
}

/// An operation that has started and not completed.
pub struct Transfer {
    pub kind: Kind,
    pub row: Row,
    pub may_be_cancelled: bool,
}

/// With a tag of its own, it is copied field by field, which the processor does faster.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Kind {
    Send {
        world_rank: Option<u32>,
        bytes: u64,
    },
    Receive,
    /// From a file.
    Read,
    Collective,
}

impl Entry for Transfer {
    fn is_needed(&self) -> bool {
        matches!(self.kind, Kind::Receive | Kind::Read)
    }
}

/// That of a persistent request.
impl Entry for Order {
    fn is_needed(&self) -> bool {
        true
    }
}
