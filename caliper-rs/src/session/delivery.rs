//! The outputs of one of a run's profiles, and the snapshot that stands in until they are written.

use std::path::PathBuf;

use caliper_data::error::{Error, error};
use caliper_data::profile::Data;

use super::ending::Ending;
use super::snapshot::Snapshot;
use crate::os::job::Job;
use crate::os::stderr;
use crate::session::output::{self, Target};

/// The two call trees that a run can give.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Regions,
    Samples,
}

pub struct Delivery {
    pub subject: Subject,
    /// The outputs that cover all ranks.
    pub shared: Vec<Target>,
    own: Vec<Target>,
    snapshot: Snapshot,
}

impl Delivery {
    /// A run that only samples delivers no regions, not even as a snapshot.
    pub fn all(targets: Vec<Target>) -> Vec<Self> {
        let (samples, regions): (Vec<_>, Vec<_>) =
            targets.into_iter().partition(Target::is_sampled);
        let wanted = [
            (
                !regions.is_empty() || samples.is_empty(),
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
            })
        };
        wanted.into_iter().filter_map(new).collect()
    }

    /// Returns the snapshot's folder.
    pub fn save(&mut self, data: Data) -> Option<PathBuf> {
        self.snapshot.write(data, &Job::current())
    }

    /// `shared` is what became of the outputs that the gather wrote.
    pub fn after_gather(&mut self, data: &Data, shared: Result<(), Error>) -> Result<(), Error> {
        let own = output::write(&self.own, data).inspect_err(|cause| stderr::tell(cause));
        shared.and(own).inspect(|()| self.snapshot.remove())
    }

    /// Where there is no gather.
    pub fn alone(&mut self, data: Data, job: &Job, ending: Ending) -> Result<(), Error> {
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
        if job.will_gather || ending != Ending::Normal {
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
