//! Finds the ranks of a job one new folder, with no message between them.
//!
//! The first rank to reach a free folder puts its job's name there, and the others join it. Under
//! a launcher that does not tell the ranks apart, each gives up its folder while MPI starts, and then
//! claims one again.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use caliper_data::format::despite_removal;
use caliper_data::trace::EXTENSION;

const DEFAULT_NAME: &str = "cali-trace";
const OWNER_FILE: &str = ".job";

/// `NAME.1`, `NAME.2` and so on. A name that the user chose stands without the `.1`.
#[derive(Clone, Debug)]
pub struct Place {
    stem: OsString,
    is_chosen: bool,
    number: u32,
    rank: u32,
    /// Where the file lies while it has no folder.
    parked: Option<PathBuf>,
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
            parked: None,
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
        (self.parked.clone()).unwrap_or_else(|| self.folder().join(name))
    }

    /// Moves on to the first folder that is free or this job's, and makes the rank's file in it.
    pub fn claim(&mut self, job: &str) -> io::Result<File> {
        loop {
            if despite_removal(|| is_ours(&self.folder(), job))? {
                match File::create_new(self.file()) {
                    // An earlier session of this job, or an earlier job of the same name.
                    Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                    created => return created,
                }
            }
            self.number += 1;
        }
    }

    /// Takes the file out of its folder, and frees that. `process` tells it from others.
    pub fn park(&mut self, process: &str) -> io::Result<()> {
        let folder = self.folder();
        let parked = folder.with_file_name(format!(".cali-{process}.{EXTENSION}"));
        fs::rename(self.file(), &parked)?;
        self.parked = Some(parked);
        if !holds_traces(&folder) {
            let _ = fs::remove_file(folder.join(OWNER_FILE));
            // `cali record` keeps other jobs from a chosen name by the folder's being there.
            if !self.is_as_chosen() {
                let _ = fs::remove_dir(folder);
            }
        }
        Ok(())
    }

    /// Takes a parked file to the folder of `job`.
    pub fn unpark(&mut self, job: &str, rank: u32) -> io::Result<()> {
        let Some(parked) = &self.parked else {
            return Ok(());
        };
        let mut next = Place {
            rank,
            number: 1,
            parked: None,
            ..self.clone()
        };
        next.claim(job)?;
        fs::rename(parked, next.file())?;
        *self = next;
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
    fn a_rank_that_gives_up_its_folder_does_not_fail_one_that_claims_it() {
        let parent = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for alone in ["a", "b", "c", "d"] {
                let parent = parent.path();
                scope.spawn(move || {
                    for _ in 0..500 {
                        claimed(parent, None, alone, 0).park(alone).unwrap();
                    }
                });
            }
        });
    }

    #[test]
    fn ranks_that_took_themselves_for_jobs_move_into_one_folder() {
        let parent = tempfile::tempdir().unwrap();
        let mut places = ["a", "b"].map(|alone| claimed(parent.path(), None, alone, 0));
        for (process, place) in ["a", "b"].iter().zip(&mut places) {
            place.park(process).unwrap();
        }
        for (rank, place) in (0..).zip(&mut places) {
            place.unpark("job", rank).unwrap();
        }
        assert!(parent.path().join("cali-trace.1/rank-1.trace").exists());
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 1);
    }
}
