//! A rank's own copy of its profile so far, which outlives a kill.

use std::io;
use std::path::{Path, PathBuf};

use caliper_data::format::{self, Columns, Format, WholeFile};
use caliper_data::profile::{Data, Part};

use crate::os::job::Job;
use crate::os::stderr;
use crate::session::output::Target;

pub struct Snapshot {
    /// The folder's path up to the job's id.
    prefix: PathBuf,
    written: Option<PathBuf>,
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
            prefix,
            written: None,
            has_complained: false,
        }
    }

    /// Returns the folder. The id in its name keeps what an earlier, killed job left.
    pub fn write(&mut self, mut data: Data, job: &Job) -> Option<PathBuf> {
        let mut folder = self.prefix.clone();
        folder
            .as_mut_os_string()
            .push(format!("-{}.snapshots", job.id));
        let path = folder.join(format!("rank-{}.json", job.rank));
        data.lanes.retain(|lane| lane.part == Part::Whole);
        if let Err(cause) = write_file(&path, &data) {
            if !std::mem::replace(&mut self.has_complained, true) {
                stderr::tell(format!(
                    "cannot write the snapshot {}: {cause}",
                    path.display()
                ));
            }
            return None;
        }
        // The id changes when MPI starts.
        if self.written.as_ref() != Some(&path) {
            self.remove();
        }
        self.written = Some(path);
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

fn write_file(path: &Path, data: &Data) -> io::Result<()> {
    let mut file = WholeFile::create(path)?;
    format::write(&mut file, data, Format::JsonSplit, Columns::Ours)?;
    file.commit()
}
