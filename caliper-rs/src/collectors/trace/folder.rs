//! Finds the ranks of a job one new folder, with no message between them.
//!
//! The first rank to reach a free folder puts its job's name there, and the others join it. A
//! launcher's name for a job may differ between hosts, so once MPI runs all move to the earliest.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use caliper_data::trace::EXTENSION;
use serde::{Deserialize, Serialize};

const DEFAULT_NAME: &str = "cali-trace";
const OWNER_FILE: &str = ".job";

/// `NAME.1`, `NAME.2` and so on. A name that the user chose stands without the `.1`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    stem: OsString,
    is_chosen: bool,
    number: u32,
    rank: u32,
    /// The name under which the folder was claimed.
    job: String,
}

impl Place {
    /// The first folder of the series.
    pub fn first(parent: &Path, chosen: Option<&str>, rank: u32) -> Self {
        let stem = parent.join(chosen.unwrap_or(DEFAULT_NAME));
        Self {
            stem: stem.components().collect::<PathBuf>().into(),
            is_chosen: chosen.is_some(),
            number: 1,
            rank,
            job: String::new(),
        }
    }

    pub fn is_as_chosen(&self) -> bool {
        self.is_chosen && self.number == 1
    }

    pub fn is_diverted(&self) -> bool {
        self.is_chosen && self.number > 1
    }

    pub fn folder(&self) -> PathBuf {
        let mut folder = self.stem.clone();
        if !self.is_as_chosen() {
            folder.push(format!(".{}", self.number));
        }
        folder.into()
    }

    pub fn file(&self) -> PathBuf {
        let name = format!("rank-{}.{EXTENSION}", self.rank);
        self.folder().join(name)
    }

    /// Moves on to the first folder that is free or this job's, and makes the rank's file in it.
    pub fn claim(&mut self, job: &str) -> io::Result<File> {
        job.clone_into(&mut self.job);
        loop {
            if is_ours(&self.folder(), job)? {
                match File::create_new(self.file()) {
                    // An earlier session of this job, or an earlier job of the same name.
                    Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                    created => return created,
                }
            }
            self.number += 1;
        }
    }

    pub fn keep_earlier(ours: &mut Option<Place>, theirs: Option<Place>) {
        let places = ours.take().into_iter().chain(theirs);
        *ours = places.min_by_key(|place| place.number);
    }

    /// Takes the file to the leader's folder, if both were told the same.
    pub fn follow(&mut self, leader: &Place, rank: u32) -> io::Result<()> {
        let leader = Some(leader).filter(|leader| leader.stem == self.stem);
        let next = Place {
            rank,
            ..leader.unwrap_or(self).clone()
        };
        if next.file() == self.file() {
            return Ok(());
        }
        // On a host's own disk, that folder may hold another job.
        if !is_ours(&next.folder(), &next.job)? || next.file().exists() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        fs::rename(self.file(), next.file())?;
        let left = std::mem::replace(self, next).folder();
        if !holds_traces(&left) {
            let _ = fs::remove_file(left.join(OWNER_FILE));
            let _ = fs::remove_dir(left);
        }
        Ok(())
    }
}

fn is_ours(folder: &Path, job: &str) -> io::Result<bool> {
    fs::create_dir_all(folder)?;
    let owner = folder.join(OWNER_FILE);
    if !owner.exists() && !holds_traces(folder) {
        // The name appears whole or not at all. Others may have to read it, so it is not private.
        let create = |path: &Path| File::create_new(path);
        let mut draft = tempfile::Builder::new().make_in(folder, create)?;
        draft.write_all(job.as_bytes())?;
        match draft.persist_noclobber(&owner) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
                return Err(failure.error);
            }
            _ => {}
        }
    }
    Ok(fs::read(owner).is_ok_and(|name| name == job.as_bytes()))
}

fn holds_traces(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.path().extension() == Some(EXTENSION.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claimed(parent: &Path, chosen: Option<&str>, job: &str, rank: u32) -> Place {
        let mut place = Place::first(parent, chosen, rank);
        place.claim(job).unwrap();
        place
    }

    #[test]
    fn ranks_share_a_folder_and_jobs_never_do() {
        let parent = tempfile::tempdir().unwrap();
        let name = |chosen, job, rank| {
            let folder = claimed(parent.path(), chosen, job, rank).folder();
            folder.file_name().unwrap().to_str().unwrap().to_owned()
        };
        assert_eq!(name(None, "a", 1), "cali-trace.1");
        assert_eq!(name(None, "b", 0), "cali-trace.2");
        assert_eq!(name(None, "a", 0), "cali-trace.1");
        assert_eq!(name(None, "a", 0), "cali-trace.3");
        assert_eq!(name(Some("run/"), "a", 0), "run");
        assert_eq!(name(Some("run/"), "b", 1), "run.2");
    }

    #[test]
    fn a_host_with_its_own_name_for_the_job_joins_the_others() {
        let parent = tempfile::tempdir().unwrap();
        let leader = claimed(parent.path(), None, "a", 0);
        let mut other = claimed(parent.path(), None, "b", 0);
        other.follow(&leader, 1).unwrap();
        assert!(leader.folder().join("rank-1.trace").exists());
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 1);
    }
}
