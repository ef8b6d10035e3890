//! What a thread notes besides its regions. New kinds go at the end of each enum.

use serde::{Deserialize, Serialize};

use super::TaskRecord;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// Defines the thread's next site, counted from 0. Return addresses, innermost first.
    Site {
        function: String,
        stack: Vec<u64>,
    },
    /// An MPI call begins.
    Call {
        site: u32,
    },
    /// Part of what the open call does.
    Operation(Operation),
    Return,
    Task(TaskRecord),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    /// The other side's rank in the communicator, as MPI gives it: not its world rank.
    pub peer: u32,
    pub tag: i32,
    pub bytes: u64,
}

/// Communicators, requests and messages are MPI's own handles, as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    /// A send of any mode. With a request, it ends at that request's `Complete`.
    Send {
        communicator: u64,
        to: Envelope,
        request: Option<u64>,
    },
    /// A blocking receive, as its status describes it.
    Receive { communicator: u64, from: Envelope },
    /// A non-blocking receive takes its place in the order of matching.
    Post { communicator: u64, request: u64 },
    /// A request has ended. `status` counts only if it was a `Post` or a `Read`.
    Complete {
        request: u64,
        status: Option<Envelope>,
    },
    /// A request has ended, and no message travelled.
    Cancelled { request: u64 },
    /// A probe saw a message. A matched probe also took it, and names it `message`.
    Probe {
        communicator: u64,
        from: Envelope,
        message: Option<u64>,
    },
    /// The receive of what a matched probe took.
    Fetch { message: u64, request: Option<u64> },
    /// This rank's part in a collective. The function's name tells which.
    Collective {
        communicator: u64,
        root: Option<u32>,
        sent: u64,
        received: u64,
        request: Option<u64>,
    },
    /// What the `Post` before it asked for, in case no status ever tells what it got.
    Wants { request: u64, from: Wanted },
    /// A request was freed while its message may still travel.
    Freed { request: u64 },
    /// A persistent send was made. The function tells the mode of each start of it.
    Prepared { request: u64 },
    /// Noted before a call that may block. It counts only if no other operation follows: the call
    /// has then failed, or not returned.
    Intent(Intent),
    /// The call did what it intended, and failed because its message was too long for the buffer.
    Truncated,
    /// One block of a neighbourhood collective, which is a message. A call's blocks share its request.
    Neighbour {
        communicator: u64,
        is_sent: bool,
        peer: u32,
        bytes: u64,
        request: Option<u64>,
    },
    /// Bytes moved to or from a file or a window, with no call of a partner.
    Access { sent: u64, received: u64 },
    /// A non-blocking read of a file. The status of its `Complete` has the bytes.
    Read { request: u64 },
}

/// The messages that a receive accepts. `None` is a wildcard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub peer: Option<u32>,
    pub tag: Option<i32>,
}

/// A call's arguments, which MPI has not checked yet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    Send {
        communicator: u64,
        peer: u32,
        tag: i32,
    },
    /// A receive or a probe.
    Receive { communicator: u64, from: Wanted },
    Collective {
        communicator: u64,
        root: Option<u32>,
    },
}
