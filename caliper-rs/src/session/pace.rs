//! When snapshots are taken. They are all that a process leaves if it is killed outright, as by
//! `kill -9`, for lack of memory, or by MPICH when another rank crashes.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use caliper_data::launch::REQUEST_FILE;

use crate::config::Plan;
use crate::config::table::{self, Recipe};
use crate::os::job::Job;
use crate::session::output::Target;

const DEFAULT_LONGEST_PAUSE: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// A sampled profile has to read the program's symbols.
const SHORTEST_SAMPLED_PAUSE: Duration = Duration::from_secs(2);
/// A pause is this part of the run so far, so a kill loses a fifth of the run at most.
const PARTS_OF_RUN: u32 = 4;
/// A pause is at least this many times as long as the snapshot before it.
const PAUSE_PER_COST: u32 = 100;
/// The same while `cali watch` asks for them.
const WATCHED_PAUSE_PER_COST: u32 = 10;
/// Between two looks for its request. In a large job it grows, to spare the file server.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const LOOK_INTERVAL_PER_RANK: Duration = Duration::from_millis(1);
/// For so many looks after a request, they are this many times as frequent.
const EAGER_LOOKS: u32 = 20;
const EAGERNESS: u32 = 5;

#[derive(Clone, Copy)]
pub struct Pace {
    start: Instant,
    shortest: Duration,
    longest: Duration,
}

impl Pace {
    /// `None` if no snapshots are wanted.
    pub fn new(plan: &Plan, targets: &[Target], job: &Job) -> Option<Self> {
        let seconds = plan.options.number(table::SNAPSHOT_INTERVAL);
        let longest = seconds.map_or(DEFAULT_LONGEST_PAUSE, Duration::from_secs_f64);
        let is_raw = plan.has(Recipe::RawSamples);
        let has_file = is_raw || targets.iter().any(|it| it.fixed_prefix().is_some());
        let shortest = match targets.iter().any(Target::is_sampled) {
            // A short program that only prints a report should find nothing of ours in its folder.
            _ if !has_file && job.size == 1 => longest,
            true => SHORTEST_SAMPLED_PAUSE,
            false => SHORTEST_PAUSE,
        };
        ((is_raw || !targets.is_empty()) && !longest.is_zero()).then(|| Self {
            start: Instant::now(),
            shortest,
            longest,
        })
    }

    /// `cost` is how long the last snapshot took.
    fn pause_after(&self, cost: Duration) -> Duration {
        let pause = (self.start.elapsed() / PARTS_OF_RUN).max(cost * PAUSE_PER_COST);
        pause.max(self.shortest).min(self.longest)
    }
}

/// Takes snapshots at their pace, and also when memory has grown or `cali watch` asks.
pub struct Schedule {
    pace: Pace,
    due: Instant,
    /// Whoever sets it wakes the thread too.
    pub is_urgent: Arc<AtomicBool>,
    request_file: PathBuf,
    last_request: Option<Vec<u8>>,
    look_interval: Duration,
    eager_looks: u32,
}

impl Schedule {
    /// `folder` is that of the outputs.
    pub fn new(pace: Pace, folder: &Path) -> Self {
        Self {
            pace,
            due: Instant::now() + pace.pause_after(Duration::ZERO),
            is_urgent: Arc::default(),
            last_request: None,
            request_file: folder.join(REQUEST_FILE),
            look_interval: LOOK_INTERVAL + LOOK_INTERVAL_PER_RANK * Job::current().size,
            eager_looks: 0,
        }
    }

    pub fn pause(&self) -> Duration {
        let look = self.look_interval / if self.eager_looks > 0 { EAGERNESS } else { 1 };
        look.min(self.due.saturating_duration_since(Instant::now()))
    }

    /// On NFS, only opening a file shows its change at once. It may be anybody's, or a pipe.
    fn request(&self) -> io::Result<Vec<u8>> {
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(&self.request_file)?;
        let mut start = Vec::new();
        file.take(64).read_to_end(&mut start)?;
        Ok(start)
    }

    /// Calls `save` if there is a reason, and returns how long to pause.
    pub fn step(&mut self, save: impl FnOnce()) -> Duration {
        let request = self.request().ok();
        let is_asked = request.is_some() && request != self.last_request;
        self.last_request = request;
        self.eager_looks = if is_asked {
            EAGER_LOOKS
        } else {
            self.eager_looks.saturating_sub(1)
        };
        let began = Instant::now();
        if !(self.is_urgent.swap(false, Relaxed) || is_asked || began >= self.due) {
            return self.pause();
        }
        save();
        self.due = Instant::now() + self.pace.pause_after(began.elapsed());
        let least = began.elapsed() * if is_asked { WATCHED_PAUSE_PER_COST } else { 0 };
        self.pause().max(least)
    }
}
