//! The hidden folder in which the ranks of a job leave their parts of one profile.
//!
//! A rank that records announces itself with the file `running/RANK`, and moves that to `RANK` once
//! its part is in it. When none is running, one rank takes the folder by renaming it, and merges.
//! So a rank need not wait long for one that lacks the library, or that is still computing.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use caliper_data::format::despite_removal;

use crate::os::job::Job;

const RUNNING: &str = "running";
/// How long a rank waits for those that are still at work. The job cannot end before them anyway.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long the lowest rank waits for absent ones, which may be a moment behind.
const GRACE: Duration = Duration::from_secs(1);
/// How long the others leave the merge to the lowest rank, which may have gone before they came.
const HEAD_START: Duration = Duration::from_secs(3);
/// A launcher ends the job when a rank exits with an error, so the others wait for the merge: for
/// this long, and for a while longer for each rank.
const MERGE_TIME: Duration = Duration::from_secs(60);
const MERGE_TIME_PER_RANK: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Meeting {
    folder: PathBuf,
    rank: u32,
    size: u32,
}

pub enum Turn {
    /// This rank is to merge the parts.
    Ours(Parts),
    /// Another rank has merged them.
    Done,
    /// Some rank is still at work, and the last one will merge.
    Later,
}

impl Meeting {
    /// Announces this rank in `parent`, or if that cannot be written, in the temporary folder.
    /// `profile` tells the job's profiles apart.
    pub fn join(parent: &Path, job: &Job, profile: &str) -> io::Result<Self> {
        let meeting = Self {
            folder: parent.join(format!(".cali-{}-{profile}", job.id)),
            rank: job.rank,
            size: job.size,
        };
        meeting.or_in_temporary_folder(|meeting| {
            // A killed job may have had the same name, under a launcher that gives none.
            let _ = fs::remove_file(meeting.part());
            if meeting.rank == 0 {
                let _ = fs::remove_dir_all(meeting.taken());
            }
            meeting.write_announcement(&[])
        })
    }

    pub fn hand_in(self, part: &[u8]) -> io::Result<Self> {
        self.or_in_temporary_folder(|meeting| {
            meeting.write_announcement(part)?;
            fs::rename(meeting.announcement(), meeting.part())
        })
    }

    /// This rank has no part to give after all.
    pub fn leave(&self) {
        let _ = fs::remove_file(self.announcement());
        let _ = fs::remove_file(self.part());
        let _ = fs::remove_dir(self.folder.join(RUNNING));
        let _ = fs::remove_dir(&self.folder);
    }

    /// After [`hand_in`](Self::hand_in). The waits for other ranks count from `since`.
    pub fn wait_for_turn(&self, mut since: Instant) -> Turn {
        if self.has_running() {
            if !wait_until(since + PATIENCE, || !self.has_running()) {
                return Turn::Later;
            }
            since = Instant::now();
        }
        let is_lowest = self.is_lowest();
        let is_complete = || ranks_in(&self.folder).len() == self.size as usize;
        let limit = if is_lowest { GRACE } else { HEAD_START };
        wait_until(since + limit, || {
            !is_there(&self.part()) || (is_lowest && is_complete())
        });
        if is_there(&self.part()) {
            if self.has_running() {
                return Turn::Later;
            }
            if fs::rename(&self.folder, self.taken()).is_ok() {
                return Turn::Ours(Parts(self.taken()));
            }
        }
        let limit = MERGE_TIME + MERGE_TIME_PER_RANK * self.size;
        match wait_until(Instant::now() + limit, || self.is_over()) {
            true => Turn::Done,
            false => Turn::Later,
        }
    }

    pub fn has_running(&self) -> bool {
        fs::read_dir(self.folder.join(RUNNING)).is_ok_and(|mut names| names.next().is_some())
    }

    /// Whether this rank's part has been merged.
    pub fn is_over(&self) -> bool {
        !is_there(&self.part()) && !is_there(&self.taken())
    }

    fn is_lowest(&self) -> bool {
        // Nearly every rank is spared the listing.
        self.rank.checked_sub(1).is_none_or(|before| {
            !is_there(&self.folder.join(before.to_string()))
                && ranks_in(&self.folder).first() == Some(&self.rank)
        })
    }

    fn or_in_temporary_folder(self, step: impl Fn(&Self) -> io::Result<()>) -> io::Result<Self> {
        let Err(cause) = step(&self) else {
            return Ok(self);
        };
        self.leave();
        let name = self.folder.file_name().unwrap_or_default();
        let spare = Self {
            folder: std::env::temp_dir().join(name),
            ..self
        };
        match make_own_folder(&spare.folder).and_then(|()| step(&spare)) {
            Ok(()) => Ok(spare),
            Err(_) => Err(cause),
        }
    }

    fn write_announcement(&self, content: &[u8]) -> io::Result<()> {
        self.folder.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut private = DirBuilder::new();
        private.mode(0o700).recursive(true);
        despite_removal(|| {
            private.create(self.folder.join(RUNNING))?;
            fs::write(self.announcement(), content)
        })
    }

    fn announcement(&self) -> PathBuf {
        self.folder.join(RUNNING).join(self.rank.to_string())
    }

    fn part(&self) -> PathBuf {
        self.folder.join(self.rank.to_string())
    }

    fn taken(&self) -> PathBuf {
        self.folder.with_added_extension("merging")
    }
}

/// The parts of a meeting. Dropping them removes them, which tells the other ranks to go on.
pub struct Parts(PathBuf);

impl Parts {
    /// Ascending.
    pub fn ranks(&self) -> Vec<u32> {
        ranks_in(&self.0)
    }

    pub fn read(&self, rank: u32) -> io::Result<Vec<u8>> {
        fs::read(self.0.join(rank.to_string()))
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Opening makes NFS ask its server, where a look at the metadata may be a minute out of date.
fn is_there(path: &Path) -> bool {
    fs::File::open(path).is_ok()
}

fn ranks_in(folder: &Path) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ranks = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut ranks: Vec<u32> = ranks.collect();
    ranks.sort_unstable();
    ranks
}

/// Parts name the files to write, so they must not lie in a folder that another user made.
fn make_own_folder(folder: &Path) -> io::Result<()> {
    let _ = DirBuilder::new().mode(0o700).create(folder);
    // SAFETY: the call has no arguments, and cannot fail.
    let user = unsafe { libc::geteuid() };
    match folder.symlink_metadata()?.uid() == user {
        true => Ok(()),
        false => Err(ErrorKind::PermissionDenied.into()),
    }
}

/// The pauses grow with the wait, so that many ranks do not swamp a file server.
pub fn wait_until(deadline: Instant, is_true: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_true() {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            return false;
        };
        std::thread::sleep(
            left.min(GRACE)
                .min(Duration::from_millis(2) + start.elapsed() / 4),
        );
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An MPI's finalize need not wait for the other ranks.
    #[test]
    fn a_rank_does_not_wait_for_one_that_still_runs_and_the_last_one_merges() {
        let parent = tempfile::tempdir().unwrap();
        let join = |rank| Meeting::join(parent.path(), &Job::new(rank, 3), "test").unwrap();
        let (early, late) = (join(0), join(2));
        let long_ago = Instant::now() - PATIENCE;
        let early = early.hand_in(b"early").unwrap();
        assert!(matches!(early.wait_for_turn(long_ago), Turn::Later));
        let late = late.hand_in(b"late").unwrap();
        let Turn::Ours(parts) = late.wait_for_turn(long_ago) else {
            panic!("nobody merges");
        };
        assert_eq!(parts.ranks(), [0, 2]);
        assert_eq!(parts.read(0).unwrap(), b"early");
        assert!(!early.is_over());
        drop(parts);
        assert!(matches!(early.wait_for_turn(long_ago), Turn::Done));
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    }
}
