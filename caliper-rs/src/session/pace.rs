//! When snapshots are taken. They are all that a process leaves if it is killed outright, as by
//! `kill -9`, for lack of memory, or by MPICH when another rank crashes.

use std::time::{Duration, Instant};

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
    pub fn pause_after(&self, cost: Duration) -> Duration {
        let pause = (self.start.elapsed() / PARTS_OF_RUN).max(cost * PAUSE_PER_COST);
        pause.max(self.shortest).min(self.longest)
    }
}
