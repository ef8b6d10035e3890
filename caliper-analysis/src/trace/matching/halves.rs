//! What each rank did on its own, before it is paired with what the others did.

use caliper_data::mpi::Mode;
use foldhash::HashMap;

use crate::trace::communicators::View;
use crate::trace::{CallId, Part};

/// The messages that cannot overtake each other. Ranks are world ranks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel {
    pub to: u32,
    pub communicator: u32,
    pub from: u32,
    pub tag: i32,
}

/// A send or a receive. Without a channel it cannot be matched.
#[derive(Clone, Copy)]
pub struct Half {
    pub channel: Option<Channel>,
    /// `None` if MPI never told.
    pub bytes: Option<u64>,
    pub call: CallId,
    /// The first `call`, which a fetch replaces.
    pub claim: CallId,
    /// The call that completed it, or that was waiting for it when the rank's events end.
    pub end: Option<CallId>,
    pub probe: Option<CallId>,
    pub mode: Mode,
    pub is_cancelled: bool,
}

/// A receive whose channel no status told, since it was freed, failed or did not end.
pub struct Vague {
    /// Indexes [`Halves::receives`].
    pub receive: usize,
    pub to: u32,
    pub view: View,
    /// A world rank. `None` is a wildcard, as for `tag`.
    pub from: Option<u32>,
    pub tag: Option<i32>,
    /// False in older traces, which do not say what a receive asked for.
    pub is_stated: bool,
}

/// The parts of one collective, by world rank.
pub struct Gathering {
    pub root: Option<u32>,
    pub parts: Vec<Part>,
}

#[derive(Default)]
pub struct Halves {
    pub sends: Vec<Half>,
    pub receives: Vec<Half>,
    pub vague: Vec<Vague>,
    /// Probes that saw a message and left it.
    pub probes: Vec<(Channel, CallId)>,
    /// By communicator, in order.
    pub collectives: HashMap<u32, Vec<Gathering>>,
    /// Parts on communicators that are not known.
    pub stray_parts: u64,
}

impl Half {
    pub fn at(call: CallId) -> Self {
        Self {
            channel: None,
            bytes: None,
            call,
            claim: call,
            end: None,
            probe: None,
            mode: Mode::Standard,
            is_cancelled: false,
        }
    }
}
