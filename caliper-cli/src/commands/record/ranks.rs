//! `mpirun -np 8 cali record ...` runs one `cali` for each rank. The last to end makes the results.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use caliper_data::launch;

/// How long a rank waits for those that have not begun, or run without `cali`.
const GRACE: Duration = Duration::from_secs(3);
/// A launcher kills the job when a rank fails, so that rank waits for the results to be made.
const MERGE_TIME: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Rank {
    pub number: u32,
    size: u32,
    pub job: String,
}

/// A hidden folder with a file for each rank, first in `running` and then in `ended`.
pub struct Roll {
    rank: Rank,
    folder: PathBuf,
}

/// The other ranks wait until this is dropped.
pub struct Turn(PathBuf);

impl Rank {
    /// `None` unless a launcher has started this `cali` as one of several.
    pub fn current() -> Option<Self> {
        let (number, size) = launch::place();
        let job = launch::job_id(size);
        (size > 1).then_some(Self { number, size, job })
    }

    pub fn sign_beside(&self, output: &Path) -> io::Result<Roll> {
        let roll = Roll {
            rank: self.clone(),
            folder: output.with_file_name(format!(".cali-{}.ranks", self.job)),
        };
        fs::create_dir_all(roll.folder.join("running"))?;
        fs::create_dir_all(roll.folder.join("ended"))?;
        File::create(roll.file("running"))?;
        Ok(roll)
    }
}

impl Roll {
    /// Returns the turn to make the results, unless another rank gets it.
    pub fn leave(self, has_failed: bool) -> Option<Turn> {
        let _ = fs::rename(self.file("running"), self.file("ended"));
        let count = |state| fs::read_dir(self.folder.join(state)).map(Iterator::count);
        let is_running = || count("running").is_ok_and(|ranks| ranks > 0);
        // The others may be waiting for a rank that has failed, and end only when it does.
        if is_running() && !(has_failed && wait_until(GRACE, || !is_running())) {
            return None;
        }
        let is_absent = || count("ended").is_ok_and(|ranks| ranks < self.rank.size as usize);
        wait_until(GRACE, || is_running() || !is_absent());
        let taken = self.folder.with_extension("merging");
        if !is_running() && fs::rename(&self.folder, &taken).is_ok() {
            return Some(Turn(taken));
        }
        wait_until(MERGE_TIME, || !has_failed || !taken.exists());
        None
    }

    fn file(&self, state: &str) -> PathBuf {
        self.folder.join(state).join(self.rank.number.to_string())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn wait_until(limit: Duration, is_true: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_true() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2) + start.elapsed().min(GRACE) / 8);
    }
    true
}
