//! A trace in memory: one clock for all ranks, messages matched, call sites resolved.
//!
//! [`load`] is the only way in. Everything refers to everything else by position: a [`CallId`]
//! indexes [`Trace::calls`], `thread` indexes [`Trace::threads`], and so on. Ranks are world ranks.

pub mod causality;
mod clock;
mod communicators;
mod correction;
mod load;
mod matching;
mod notes;
mod profile;
mod rank_file;
mod select;
mod sites;
mod spans;
pub mod tasks;

#[cfg(test)]
pub mod fixture;
#[cfg(test)]
pub mod tests;

use std::ops::Range;

use caliper_data::mpi::{Function, Mode, Pattern};
use caliper_data::profile::cores::Cores;
use caliper_data::profile::{Source, Tree};
use serde::Serialize;

pub use communicators::Communicator;
pub use load::{is_rank_file, is_trace, load};
pub use notes::{NO_EVENTS, note_missing_ranks};
pub use profile::{is_cut_before_events, profile_of_rank};
pub use select::{Selection, clip};

/// Nanoseconds since the first rank began to record.
pub type Time = i64;
pub type CallId = u32;
/// A path of [`Trace::tree`].
pub type PathId = u32;

pub fn seconds(time: Time) -> f64 {
    time as f64 / 1e9
}

#[derive(Default)]
pub struct Trace {
    /// The name that the user gave.
    pub label: String,
    pub command: String,
    /// How many ranks the job had.
    pub world_size: u32,
    /// From 0 to the last event, or the part that was selected.
    pub time: Range<Time>,
    /// The regions of all ranks. An MPI call is a region too, unless a filter removed it.
    pub tree: Tree,
    /// Ascending.
    pub ranks: Vec<Rank>,
    /// By rank, then by number.
    pub threads: Vec<Thread>,
    /// By thread, then by time. A thread's calls never overlap.
    pub calls: Vec<Call>,
    pub sites: Vec<Site>,
    /// The first is the world, if there is any.
    pub communicators: Vec<Communicator>,
    /// In the order of their sends' calls.
    pub messages: Vec<Message>,
    pub collectives: Vec<Collective>,
    /// By call. A selection has none.
    pub loose_ends: Vec<LooseEnd>,
    /// Of the whole trace, whatever is selected.
    pub unmatched: Unmatched,
    pub alignment: Alignment,
    /// Of the whole run, whatever is selected.
    pub cores: Cores,
    /// What the reader must know to trust the trace.
    pub notes: Vec<String>,
}

pub struct Rank {
    pub rank: u32,
    pub host: String,
    /// Outside this, nothing is known of the rank.
    pub time: Range<Time>,
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`; without MPI, all of `time`.
    /// It ends no later than [`Trace::known_until`].
    pub parallel: Range<Time>,
    /// If the rank's file was capped or cut, or the rank killed: events after this may be missing.
    pub known_until: Option<Time>,
    pub threads: Range<usize>,
    /// Counted from the first of `threads`.
    leader: Option<usize>,
    /// [`tasks::TaskGraph::of`] makes sense of them.
    pub tasks: tasks::TaskLog,
}

#[derive(Default)]
pub struct Thread {
    pub rank: u32,
    /// 0 started the session.
    pub number: u32,
    /// In order of time. The last one leaves all regions. [`Thread::spans`] turns them into boxes.
    pub steps: Vec<Step>,
    pub calls: Range<usize>,
}

/// From `time` until the next step, the thread is in `path` and all its ancestors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub time: Time,
    path: PathId,
    pub kind: StepKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    /// A visit of the path begins.
    Enter,
    /// The thread returns to the path, or works on its behalf.
    Resume,
    /// The thread is blocked on other threads' work for the path.
    Wait,
}

impl Step {
    /// Not an `Option`, since steps fill most of the memory.
    const OUTSIDE: PathId = PathId::MAX;

    fn new(time: Time, path: Option<PathId>, kind: StepKind) -> Self {
        let path = path.unwrap_or(Self::OUTSIDE);
        Self { time, path, kind }
    }

    /// `None` outside all regions.
    pub fn path(&self) -> Option<PathId> {
        (self.path != Self::OUTSIDE).then_some(self.path)
    }
}

/// One call of an MPI function.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub start: Time,
    pub end: Time,
    pub thread: u32,
    /// Indexes [`Trace::sites`], which has the function.
    pub site: u32,
    /// The region that made the call; not the function's own.
    pub region: Option<PathId>,
    /// Bytes. A non-blocking receive's count for the call that completes it.
    pub sent: u64,
    pub received: u64,
    pub exit: Exit,
}

/// Unless a call returned, its `end` is only where its rank's events end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Returned,
    /// The file was capped or cut meanwhile.
    Unseen,
    /// The rank was killed, or its recording ended.
    Never,
}

impl Call {
    pub fn has_returned(&self) -> bool {
        self.exit == Exit::Returned
    }
}

/// An MPI function with the native stack that called it. Several sites may share one line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub function: String,
    pub meaning: Function,
    /// Innermost first, inlined functions included. Empty if the binary is gone or was rebuilt.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Empty if there is no symbol.
    pub function: String,
    /// `None` without debug information.
    pub source: Option<Source>,
    /// The binary or library, and the return address within it.
    pub module: String,
    pub offset: u64,
    /// Part of a library or a runtime, such as MPI, rayon or the standard library.
    pub is_library: bool,
}

impl Site {
    /// The program's own frame that made the call.
    pub fn caller(&self) -> Option<&Frame> {
        self.frames.iter().find(|frame| !frame.is_library)
    }

    /// `src/main.rs:12`.
    pub fn line(&self) -> Option<String> {
        let source = self.caller()?.source.as_ref()?;
        Some(format!("{}:{}", source.file, source.line))
    }
}

/// It leaves at the start of `send`, and has arrived by the end of `receive`.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub from: u32,
    pub to: u32,
    /// Indexes [`Trace::communicators`].
    pub communicator: u32,
    pub tag: i32,
    pub bytes: u64,
    pub mode: Mode,
    pub send: CallId,
    /// `send` itself if that blocks, or else the wait or test that completed it.
    pub send_end: Option<CallId>,
    /// A probe that saw the message first. The receiver then waited there.
    pub probe: Option<CallId>,
    /// The call that took the message's turn among the receives: a matched probe, or else `post`.
    pub claim: CallId,
    /// The call that offered the buffer: `receive` itself if that blocks.
    pub post: CallId,
    pub receive: CallId,
}

/// One collective operation of all its ranks.
#[derive(Clone, Debug, PartialEq)]
pub struct Collective {
    pub communicator: u32,
    pub pattern: Pattern,
    /// A world rank.
    pub root: Option<u32>,
    /// By world rank; never empty.
    pub parts: Vec<Part>,
    /// No member's part is missing.
    pub is_whole: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    pub call: CallId,
    /// `call` itself if that blocks, or else the wait or test that completed it.
    pub end: Option<CallId>,
}

/// What a call waited for, where no whole message or collective tells it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LooseEnd {
    pub call: CallId,
    pub reason: Reason,
    pub partner: Partner,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Partner {
    Began(CallId),
    /// This world rank did not make its call before its events end.
    Absent(u32),
}

/// Whom a call needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reason {
    Sender,
    Receiver,
    /// The ranks of a barrier, or of an operation from all to all.
    Everyone,
    Root,
    /// The ranks whose data a reduction, a gather or a scan needs.
    Contributors,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Unmatched {
    pub sends: u64,
    pub receives: u64,
    /// Ranks' parts in collectives that lack another member.
    pub collectives: u64,
}

/// How well the ranks' clocks agree. Times are seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Alignment {
    /// The most that any rank was shifted to rank 0's clock.
    pub largest_offset: f64,
    /// How far a rank may still be from rank 0. `None` if nothing was measured between hosts.
    pub residual_error: Option<f64>,
    /// Calls that had to end later than their clock said, to follow what they received.
    pub corrected: u64,
    pub largest_correction: f64,
}

impl Trace {
    pub fn call(&self, call: CallId) -> &Call {
        &self.calls[call as usize]
    }

    pub fn site(&self, call: CallId) -> &Site {
        &self.sites[self.call(call).site as usize]
    }

    pub fn rank_of(&self, call: CallId) -> u32 {
        self.threads[self.call(call).thread as usize].rank
    }

    pub fn rank(&self, rank: u32) -> Option<&Rank> {
        let position = self.ranks.binary_search_by_key(&rank, |known| known.rank);
        position.ok().map(|position| &self.ranks[position])
    }

    /// The time up to which all ranks are recorded, if the events of any end early.
    pub fn known_until(&self) -> Option<Time> {
        self.ranks.iter().filter_map(|rank| rank.known_until).min()
    }

    /// What the analyses cover: from the first rank's end of `MPI_Init` to the last one's start of
    /// `MPI_Finalize`, or to [`known_until`](Self::known_until).
    pub fn parallel_time(&self) -> Range<Time> {
        let times = || self.ranks.iter().map(|rank| &rank.parallel);
        let start = times().map(|time| time.start).min().unwrap_or(0);
        start..times().map(|time| time.end).max().unwrap_or(0)
    }

    /// The thread that stands for its rank: the first of those with most MPI calls.
    pub fn leading_thread(&self, rank: &Rank) -> Option<usize> {
        rank.leader.map(|leader| rank.threads.start + leader)
    }

    /// Steps, and two for each call.
    pub fn events(&self) -> usize {
        let steps = self.threads.iter().map(|thread| thread.steps.len());
        steps.sum::<usize>() + 2 * self.calls.len()
    }
}
