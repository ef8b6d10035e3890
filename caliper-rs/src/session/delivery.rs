//! The outputs of one of a run's profiles, and the snapshot that stands in until they are written.

use std::path::{Path, PathBuf};

use caliper_data::error::{Error, error};
use caliper_data::profile::Data;

use super::ending::Ending;
use super::meeting::Meeting;
use super::merge::encode_part;
use super::snapshot::{Folders, Snapshot};
use crate::os::job::Job;
use crate::os::stderr;
use crate::session::output::{self, Target};

/// The two call trees that a run can give.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Regions,
    Samples,
}

/// What became of the outputs that all ranks share.
pub enum Gathered {
    Here(Result<(), Error>),
    Elsewhere,
    NotYet,
}

pub struct Delivery {
    pub subject: Subject,
    /// The outputs that cover all ranks.
    shared: Vec<Target>,
    own: Vec<Target>,
    snapshot: Snapshot,
    meeting: Option<Meeting>,
}

impl Delivery {
    /// A run that only samples delivers no regions, not even as a snapshot.
    pub fn all(targets: Vec<Target>, is_sampled: bool) -> Vec<Self> {
        let (samples, regions): (Vec<_>, Vec<_>) =
            targets.into_iter().partition(Target::is_sampled);
        let wanted = [
            (
                !regions.is_empty() || !is_sampled,
                Subject::Regions,
                "cali",
                regions,
            ),
            (
                !samples.is_empty(),
                Subject::Samples,
                "cali-samples",
                samples,
            ),
        ];
        let new = |(is_wanted, subject, name, targets): (bool, _, _, Vec<Target>)| {
            let snapshot = Snapshot::beside(&targets, name);
            let (own, shared) = targets.into_iter().partition(Target::is_per_rank);
            is_wanted.then_some(Self {
                subject,
                shared,
                own,
                snapshot,
                meeting: None,
            })
        };
        wanted.into_iter().filter_map(new).collect()
    }

    /// The folder in which that of the snapshots lies.
    pub fn beside_snapshots(&self) -> &Path {
        self.snapshot.folders.parent()
    }

    /// Returns the snapshot's folder.
    pub fn save(&mut self, data: Data) -> Option<PathBuf> {
        self.snapshot.write(data, &Job::current())
    }

    /// Tells the other ranks to expect a part from this one, in the job's `session`th session.
    pub fn announce(&mut self, session: usize) {
        if self.meeting.is_some() || (self.shared.is_empty() && self.own.is_empty()) {
            return;
        }
        let (job, parent) = (Job::current(), self.snapshot.folders.parent());
        let profile = format!("{session}-{}", self.subject as u8);
        let joined = Meeting::join(parent, &job, &profile);
        self.meeting = joined.inspect_err(|cause| self.tell_apart(cause)).ok();
    }

    pub fn hand_in(&mut self, data: impl FnOnce() -> Data) -> Option<(Subject, Meeting, Folders)> {
        let handed = (self.meeting.take()?).hand_in(&encode_part(data(), &self.shared));
        self.meeting = handed.inspect_err(|cause| self.tell_apart(cause)).ok();
        let folders = self.snapshot.folders.clone();
        Some((self.subject, self.meeting.clone()?, folders))
    }

    fn tell_apart(&self, cause: &std::io::Error) {
        stderr::tell(format!(
            "rank {} cannot join its profile with the others in {}: {cause}; name another folder with outdir=",
            Job::current().rank,
            self.snapshot.folders.parent().display()
        ));
    }

    /// `gathered` is `None` if this rank could hand in no part.
    pub fn after_gather(&mut self, data: Data, gathered: Option<&Gathered>) -> Result<(), Error> {
        let own = output::write(&self.own, &data).inspect_err(|cause| stderr::tell(cause));
        let meeting = self.meeting.take();
        let shared = match gathered {
            Some(Gathered::Here(outcome)) => outcome.clone(),
            Some(Gathered::Elsewhere) => Ok(()),
            None if self.shared.is_empty() => Ok(()),
            // No folder takes a file, but the screen may take a report.
            None => output::write(&self.shared, &data).inspect_err(|cause| stderr::tell(cause)),
            Some(Gathered::NotYet) => {
                // The job may yet be killed.
                self.save(data);
                if meeting.is_some_and(|meeting| !meeting.is_over()) {
                    return own;
                }
                Ok(())
            }
        };
        shared.and(own).inspect(|()| self.snapshot.remove())
    }

    /// Where there is no gather.
    pub fn alone(&mut self, data: Data, job: &Job, ending: Ending) -> Result<(), Error> {
        let outcome = self.write_alone(data, job, ending);
        // Last, since ranks that are dying too wait for this.
        self.meeting.iter().for_each(Meeting::leave);
        outcome
    }

    /// Whether another rank has yet to hand in its profile, or to save it.
    pub fn are_others_running(&self) -> bool {
        self.meeting.as_ref().is_some_and(Meeting::has_running)
    }

    fn write_alone(&mut self, data: Data, job: &Job, ending: Ending) -> Result<(), Error> {
        if job.size == 1 || self.shared.is_empty() {
            let all = [&self.shared[..], &self.own].concat();
            return output::write(&all, &data).inspect(|()| self.snapshot.remove());
        }
        let own = output::write(&self.own, &data);
        let folder = self
            .save(data)
            .ok_or_else(|| error(format!("the profile of rank {} is lost", job.rank)))?;
        let folder = folder.display();
        let advice = format!("To get one profile, run: cali merge {folder} -o profile.json");
        if ending.is_request_to_stop() {
            if job.rank == 0 {
                stderr::tell(format!(
                    "the job was stopped, and each rank saved its profile so far. {advice}"
                ));
            }
        } else if job.will_gather || ending != Ending::Normal {
            stderr::tell(format!(
                "rank {} ended without finalizing MPI, and saved its profile by itself. {advice}",
                job.rank
            ));
        } else if job.rank == 0 {
            stderr::tell(format!(
                "the {} ranks saved their profiles one by one, since a gather needs the feature `mpi` and a \
                 session that is open while MPI runs. {advice}",
                job.size
            ));
        }
        own
    }
}
