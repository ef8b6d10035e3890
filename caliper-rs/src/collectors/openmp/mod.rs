//! Records what an OpenMP runtime does. caliper-c reports it, from OMPT or from libgomp's calls.
//!
//! Each construct is a region. A parallel region is visited by the thread that starts it, and the
//! others work in its path. A `place` is an address in the code of a construct, or 0 if the runtime
//! gave none.

mod locks;
mod names;
mod parallel;
mod tasks;
mod team;
mod thread;
mod waits;

pub use locks::{acquired, release, request};
pub use parallel::{arrive, begin_share, end_share, finish, fork, join};
pub use tasks::{
    Task, TaskLoop, begin_task, create_task, end_task, note_use, resume_task, switch_task,
};
pub use team::Team;
pub use waits::{
    Barrier, await_taskgroup, begin_barrier, begin_taskgroup, begin_taskwait, end_barrier,
    end_taskgroup, end_taskwait,
};

pub use crate::recorder::is_recording;

use crate::recorder::notes::{self, Kind};

/// Tells the reader of the profile why it has no constructs.
pub fn note_unseen(reason: &str) {
    notes::once(Kind::OpenMp, || {
        format!("OpenMP's regions, waits and tasks were not recorded: {reason}")
    });
}
