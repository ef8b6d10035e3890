//! Joins the ranks' profiles, through files and with no message.
//!
//! Some ranks may run a program without this library, and would never answer one.

use std::time::Instant;

use caliper_data::error::Error;

use super::delivery::{Gathered, Subject};
use super::meeting::{Meeting, Parts, Turn};
use super::merge::Merge;
use super::snapshot::Folders;
use crate::os::job::Job;
use crate::os::stderr;

/// Sees to the merge of each profile that this rank has handed in. Waits for other ranks count
/// from `since`, so that those of many sessions do not add up.
pub fn attend(
    meetings: Vec<(Subject, Meeting, Folders)>,
    since: &mut Instant,
) -> Vec<(Subject, Gathered)> {
    let attend = |(subject, meeting, folders): (Subject, Meeting, Folders)| {
        let outcome = match meeting.wait_for_turn(*since) {
            Turn::Ours(parts) => Gathered::Here(merge(parts, &Job::current(), &folders)),
            Turn::Done => {
                *since = Instant::now();
                Gathered::Elsewhere
            }
            Turn::Later => Gathered::NotYet,
        };
        (subject, outcome)
    };
    meetings.into_iter().map(attend).collect()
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
    // Once the parts are gone, a rank may exit with an error, and its launcher kill this one.
    folders.remove_snapshots(job, &ranks);
    // A rank that saves a snapshot after this sees that it must remove it itself.
    drop(parts);
    folders.remove_snapshots(job, &ranks);
    outcome
}
