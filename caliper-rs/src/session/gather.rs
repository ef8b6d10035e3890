//! Joins the ranks' profiles, through files and with no message.
//!
//! Some ranks may run a program without this library, and would never answer one.

use std::time::Instant;

use caliper_data::error::Error;

use super::delivery::{Gathered, Subject};
use super::ending::Ending;
use super::meeting::{Meeting, Parts, Turn};
use super::merge::Merge;
use super::run::Run;
use super::snapshot::Folders;
use crate::os::job::Job;
use crate::os::stderr;

/// MPI has started.
pub fn announce() {
    Run::unwritten().iter().for_each(|run| run.announce());
}

/// Fixes this rank's figures and hands them in, lets `finalize` end MPI, and then sees to the merge.
pub fn around<R>(finalize: impl FnOnce() -> R) -> R {
    let (runs, job) = (Run::unwritten(), Job::current());
    for run in &runs {
        run.freeze(Ending::of_this_thread(), |_| ());
    }
    let meetings: Vec<_> = runs.iter().map(|run| run.hand_in()).collect();
    let status = finalize();
    let mut since = Instant::now();
    for (run, meetings) in runs.iter().zip(meetings) {
        let attend = |(subject, meeting, folders): (Subject, Meeting, Folders)| {
            let outcome = match meeting.wait_for_turn(since) {
                Turn::Ours(parts) => Gathered::Here(merge(parts, &job, &folders)),
                Turn::Done => {
                    since = Instant::now();
                    Gathered::Elsewhere
                }
                Turn::Later => Gathered::NotYet,
            };
            (subject, outcome)
        };
        run.gathered(meetings.into_iter().map(attend).collect());
    }
    status
}

fn merge(parts: Parts, job: &Job, folders: &Folders) -> Result<(), Error> {
    let read = |rank| parts.read(rank);
    let merge = Merge::new(&parts.ranks(), &read);
    let outcome = merge.write(job, &folders.of_some_ranks(job));
    if let Err(cause) = &outcome {
        stderr::tell(cause);
        if let Ok(rescue) = tempfile::Builder::new().prefix("cali-").tempdir()
            && merge.save_in(rescue.path()).is_ok()
        {
            stderr::tell(format!("the profile is in {}", rescue.keep().display()));
        }
    }
    let ranks = merge.ranks;
    // First, since a rank that saves a snapshot later sees by this that it must remove it itself.
    drop(parts);
    folders.remove_snapshots(job, &ranks);
    outcome
}
