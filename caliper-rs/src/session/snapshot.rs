//! A rank's own copy of its profile so far, which outlives a kill.

use std::io;
use std::path::{Path, PathBuf};

use caliper_data::format::{Columns, Format, WholeFile, Writer};
use caliper_data::profile::Data;

use crate::os::job::Job;
use crate::os::stderr;
use crate::session::output::Target;

/// Names the folders that a job may leave beside an output.
#[derive(Clone)]
pub struct Folders {
    /// Their path up to the job's id, which keeps what an earlier, killed job left.
    prefix: PathBuf,
}

impl Folders {
    pub fn parent(&self) -> &Path {
        self.prefix.parent().unwrap_or(Path::new("."))
    }

    /// For a profile that lacks the ranks of other hosts.
    pub fn of_some_ranks(&self, job: &Job) -> PathBuf {
        self.named(job, "ranks")
    }

    /// Those of ranks that have gone before their profiles were merged.
    pub fn remove_snapshots(&self, job: &Job, ranks: &[u32]) {
        let folder = self.named(job, "snapshots");
        if folder.exists() {
            for rank in ranks {
                let _ = std::fs::remove_file(folder.join(format!("rank-{rank}.json")));
            }
            let _ = std::fs::remove_dir(folder);
        }
    }

    fn named(&self, job: &Job, kind: &str) -> PathBuf {
        let mut folder = self.prefix.clone();
        folder
            .as_mut_os_string()
            .push(format!("-{}.{kind}", job.id));
        folder
    }
}

pub struct Snapshot {
    pub folders: Folders,
    written: Option<PathBuf>,
    /// The one for which it was written.
    job: String,
    has_complained: bool,
}

impl Snapshot {
    /// `name` serves where no output is a file.
    pub fn beside(targets: &[Target], name: &str) -> Self {
        let in_working_folder = || std::env::current_dir().unwrap_or_default().join(name);
        let mut prefix = targets
            .iter()
            .find_map(Target::fixed_prefix)
            .unwrap_or_else(in_working_folder);
        if prefix.as_os_str().as_encoded_bytes().ends_with(b"/") {
            prefix.push(name);
        }
        Self {
            folders: Folders { prefix },
            written: None,
            job: String::new(),
            // A job that only prints reports may run in a folder that is not to be written.
            has_complained: targets.iter().all(|target| target.fixed_prefix().is_none()),
        }
    }

    /// Returns the folder.
    pub fn write(&mut self, data: Data, job: &Job) -> Option<PathBuf> {
        // An earlier session or program of the same job may have left its only copy there.
        let file = |number| {
            let kind = if number == 1 {
                String::new()
            } else {
                format!("{number}.")
            };
            let folder = self.folders.named(job, &format!("{kind}snapshots"));
            folder.join(format!("rank-{}.json", job.rank))
        };
        let ours = self.written.clone().filter(|_| self.job == job.id);
        let path = ours.or_else(|| (1_u64..).map(file).find(|path| !path.exists()))?;
        let folder = path.parent()?.to_owned();
        if let Err(cause) = write_file(&path, &data) {
            if !std::mem::replace(&mut self.has_complained, true) {
                stderr::tell(format!(
                    "cannot write the snapshot {}: {cause}",
                    path.display()
                ));
            }
            return None;
        }
        // The id may change when MPI starts.
        if self.written.as_ref() != Some(&path) {
            self.remove();
        }
        (self.written, self.job) = (Some(path), job.id.clone());
        Some(folder)
    }

    /// The last rank to remove its file takes the folder too.
    pub fn remove(&mut self) {
        if let Some(path) = self.written.take() {
            let _ = std::fs::remove_file(&path);
            let _ = path.parent().map(std::fs::remove_dir);
        }
    }
}

/// With its whole ranks only.
pub fn write_file(path: &Path, data: &Data) -> io::Result<()> {
    let whole = WholeFile::create(path)?;
    let mut file = Writer::new(whole, &data.header, Format::JsonSplit, Columns::Ours)?;
    data.ranks().try_for_each(|lane| file.lane(lane))?;
    file.finish(&data.header)?.commit()
}
