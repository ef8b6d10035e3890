//! How the MPI wrappers write to the trace.
//!
//! A wrapper reports only what it sees, and keeps no state for the trace: handles go out as plain
//! numbers, and ranks as MPI gives them. `cali` pairs requests with their completions, and sends
//! with their receives. None of these functions may be called from inside `with_recorder`.
//!
//! A wrapper opens its region, calls [`Call::begin`], makes the PMPI call, [notes](Call::note) its
//! operations if it succeeded, drops the `Call`, and closes the region. It does so even if a filter
//! removes the region, because one missing send would shift all later matches. For the same reason,
//! the operations of a call made inside another, by a callback, count as the outer call's.
//!
//! | Function | [`Operation`]s |
//! |---|---|
//! | `Send`, `Bsend`, `Ssend`, `Rsend` | `Send`, without a request |
//! | `Isend` and the like | `Send`, with the new request |
//! | `Recv` | `Receive`; source, tag and bytes come from the status |
//! | `Sendrecv`, `Sendrecv_replace` | `Send`, then `Receive` |
//! | `Irecv` | `Post`, with the new request, then `Wants` |
//! | `Send_init` and the like | `Prepared` |
//! | `Start`, `Startall` | For each request, what `Isend` or `Irecv` gives |
//! | `Request_free` | `Cancelled` or `Freed`, if the request was under way |
//! | Every `Wait` and `Test` | For each request that ended, under the handle it had *before* the call: `Cancelled` if `Test_cancelled` says so, else `Complete`. Its status may be `None` or meaningless unless it was a receive |
//! | `Probe`, an `Iprobe` that finds one | `Probe`, without a message |
//! | `Mprobe`, an `Improbe` that finds one | `Probe`, with the new message handle |
//! | `Mrecv`, `Imrecv` | `Fetch`, with the handle that the message had *before* the call |
//! | Collectives; blocking ones without a request | `Collective`, also for 0 bytes. `root` is `None` where there is none or it is negative |
//! | `Comm_dup`, `Comm_split` and others that all of a communicator call | `Collective` on the parent, with 0 bytes |
//! | `Comm_create_group`, `Intercomm_create` | `Collective` on the new communicator |
//! | `Win_create` and the like, `File_open` | `Collective` on the communicator. The new handle is listed as a communicator |
//! | `Win_fence`, `Win_free`, blocking collective calls on a file | `Collective` on that handle |
//! | Neighbourhood collectives | `Neighbour`, for each block that has a peer and bytes |
//! | `Put`, `Get` and the like, other reads and writes of a file | `Access`; a non-blocking read gives `Read` |
//! | Any other function | None |
//!
//! A blocking send, receive, probe or collective also notes its `Intent` before the PMPI call, so that
//! a call that never returns still tells whom it waited for.
//!
//! With `MPI_PROC_NULL` as the peer there is no operation (no `Post` either). A handle that is
//! given out again needs no care: MPI shares one only among requests that are already complete.
//!
//! Whether or not anything records, every function that makes a communicator reports it to
//! [`communicator_created`], as `MPI_Init` does for `MPI_COMM_WORLD` and `MPI_COMM_SELF`, and
//! `Comm_free` and `Comm_disconnect` call [`communicator_freed`]. A session may start later.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::sync::Mutex;

use caliper_data::trace::{Block, Communicator, Group, Record};

use super::roll_call::RollCall;
use super::tracer::with_tracer;
use super::{Trace, clocks};
use crate::os::clock;
use crate::os::job::Job;
use crate::os::reentry::lock;
use crate::os::stderr;

pub use super::clocks::Network;
pub use caliper_data::trace::{Envelope, Operation};

thread_local! {
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

pub fn is_on() -> bool {
    Trace::is_any_open()
}

/// An MPI call, which returns when this is dropped.
#[must_use]
pub struct Call {
    level: Level,
    stays_on_its_thread: PhantomData<*const ()>,
}

/// It fills a word. As a byte, it stalls the processor when a wrapper moves its call.
#[derive(PartialEq)]
#[repr(usize)]
enum Level {
    Outermost,
    Nested,
}

impl Call {
    /// `None` unless this thread is traced. `function` is the whole name, such as `MPI_Send`.
    #[inline(always)]
    pub fn begin(function: &'static str) -> Option<Self> {
        match Trace::is_any_open() {
            true => Self::record(function),
            false => None,
        }
    }

    #[inline(never)]
    fn record(function: &'static str) -> Option<Self> {
        with_tracer(|tracer| {
            let is_nested = IS_IN_CALL.replace(true);
            if !is_nested {
                let site = tracer.site(function);
                tracer.record(Some(clock::now()), &Record::Call { site });
            }
            Self {
                level: if is_nested {
                    Level::Nested
                } else {
                    Level::Outermost
                },
                stays_on_its_thread: PhantomData,
            }
        })
    }

    pub fn note(&self, operation: Operation) {
        // A callback's intent would pass for that of the outer call.
        if !(self.level == Level::Nested
            && matches!(operation, Operation::Intent(_) | Operation::Truncated))
        {
            with_tracer(|tracer| tracer.record(None, &Record::Operation(operation)));
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.level == Level::Nested {
            return;
        }
        with_tracer(|tracer| tracer.record(Some(clock::now()), &Record::Return));
        IS_IN_CALL.set(false);
    }
}

/// How many communicators there have been, by the hash of their groups and tag.
type Made = BTreeMap<u64, u64>;

struct Communicators {
    /// Each with those that were made from it.
    alive: BTreeMap<u64, (Communicator, Made)>,
    /// Those without a known parent.
    made: Made,
}

/// What all members of a new communicator passed alike.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub parent: Option<u64>,
    pub tag: i32,
}

static COMMUNICATORS: Mutex<Communicators> = Mutex::new(Communicators {
    alive: BTreeMap::new(),
    made: BTreeMap::new(),
});

/// The groups are world ranks in the communicator's order, with `u32::MAX` for a process of
/// another world. `remote` is empty except in an intercommunicator.
///
/// Members make the communicators of one origin in the same order, even if they have threads. So
/// counting tells equal groups apart with no message.
pub fn communicator_created(handle: u64, members: &[u32], remote: &[u32], origin: Origin) {
    let hasher = foldhash::quality::FixedState::default();
    let mut communicators = lock(&COMMUNICATORS);
    let Communicators { alive, made } = &mut *communicators;
    let (parent, made) = match origin.parent.and_then(|parent| alive.get_mut(&parent)) {
        Some((parent, made)) => {
            // The two sides of an intercommunicator have its groups the other way round.
            let mut groups = [&parent.members, &parent.remote];
            groups.sort();
            (Some(hasher.hash_one((groups, parent.ordinal))), made)
        }
        None => (None, made),
    };
    let made = made
        .entry(hasher.hash_one((members, remote, origin.tag)))
        .or_default();
    let ordinal = match (parent, origin.tag, std::mem::replace(made, *made + 1)) {
        (None, 0, earlier) => earlier,
        lineage => hasher.hash_one(lineage),
    };
    let communicator = Communicator {
        ticks: 0,
        handle,
        members: Group::of(members),
        remote: Group::of(remote),
        ordinal,
    };
    alive.insert(handle, (communicator.clone(), Made::new()));
    drop(communicators);
    Trace::add_to_all(|| {
        Block::Communicator(Communicator {
            ticks: clock::now(),
            ..communicator.clone()
        })
    });
}

pub fn communicator_freed(handle: u64) {
    lock(&COMMUNICATORS).alive.remove(&handle);
}

pub(super) fn communicators() -> Vec<Communicator> {
    lock(&COMMUNICATORS)
        .alive
        .values()
        .map(|alive| alive.0.clone())
        .collect()
}

/// Before `MPI_Init`. Signs the roll call, if this is a traced rank of several.
pub fn starting() -> Option<RollCall> {
    let (job, traces) = (Job::current(), Trace::all_open());
    if job.size == 1 {
        // It may yet be a rank, of a launcher that does not say so.
        traces.iter().for_each(|trace| trace.park());
        return None;
    }
    RollCall::sign(
        traces.last()?.with_file(|file| file.place.folder())?,
        job.rank,
    )
}

/// MPI knows the job better than the launcher's variables, which gave `before`.
pub fn learn_job(before: &Job) {
    let job = Job::current();
    for trace in Trace::all_open() {
        if before.size > 1 && (job.rank, job.size) != (before.rank, before.size) {
            trace.park();
        }
        if let Err(cause) = trace.unpark(&job) {
            let (rank, file) = (job.rank, trace.with_file(|file| file.place.file()));
            stderr::tell(format!(
                "the trace of rank {rank} stays in {} ({cause}); move it to the others as rank-{rank}.trace",
                file.unwrap_or_default().display()
            ));
        }
    }
}

/// At the end of `MPI_Init`.
pub fn started() {
    Trace::all_open()
        .iter()
        .for_each(|trace| trace.await_caps());
    Trace::add_to_all(|| Block::MpiStarted {
        ticks: clock::now(),
    });
}

/// At the start of `MPI_Finalize`. The wait for the other ranks may end in a kill, so it flushes.
pub fn ending() {
    Trace::add_to_all(|| Block::MpiEnding {
        ticks: clock::now(),
    });
    for trace in Trace::all_open() {
        trace.flush();
        trace.post_caps();
    }
}

/// Collective.
pub fn align_clocks(network: &impl Network) {
    if let Some(offset) = clocks::measure_offset(network, &Job::current()) {
        Trace::add_to_all(|| Block::Offset(offset));
    }
    // Otherwise the first ranks would run ahead, and then seem to wait for the last.
    network.barrier();
}
