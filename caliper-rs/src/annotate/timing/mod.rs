//! Times a closure by repeating it, on one process or on all MPI ranks together.
//!
//! ```
//! use caliper::timing::Harness;
//!
//! let cells = vec![1.5_f64; 1000];
//! let timing = Harness::new().measure(|| cells.iter().sum::<f64>());
//! println!("sum: {timing}");
//! assert!(timing.min() > 0.0 && timing.min() <= timing.median());
//! ```
//!
//! The harness needs no session and adds nothing to a profile, though regions and MPI calls inside
//! the closure are recorded at every run. It measures under the feature `off` too, since the
//! program uses its results.

mod machine;
#[cfg(feature = "mpi")]
mod ranks;
pub(crate) mod result;
#[cfg(test)]
mod tests;

use std::hint::black_box;

use machine::{Machine, ThisProcess};
pub use result::Timing;
use result::{Clock, Run};

/// A trial lasts this many times the clock's resolution plus its cost.
const CLOCK_ERRORS_PER_TRIAL: f64 = 10_000.0;
/// A coarse clock gets a warning, not trials of minutes.
const LONGEST_TARGET_SECONDS: f64 = 0.1;
/// Ranks leave a line-up at different moments, so a trial must be much longer than one.
const LINE_UPS_PER_TRIAL: f64 = 20.0;
/// Ranks that share cores line up so slowly that no length of trial would help.
const SLOWEST_LINE_UP_SECONDS: f64 = 250e-6;
/// Ends the search even if the clock stands still.
const MOST_CHOSEN_REPEATS: u64 = 1 << 28;

/// How to time a closure: several trials, each a loop between two readings of the clock.
///
/// The first run is timed apart. Further runs warm up, and find how many repeats make a trial
/// 10,000 times as long as the clock's resolution plus its cost, which is under a
/// millisecond on most machines. The clock's cost is never subtracted.
#[derive(Clone, Debug)]
#[must_use]
pub struct Harness {
    trials: usize,
    repeats: Option<u64>,
    #[cfg(feature = "mpi")]
    on_all_ranks: bool,
}

impl Default for Harness {
    fn default() -> Self {
        Self::new()
    }
}

impl Harness {
    /// 21 trials on the calling thread, with a repeat count chosen from the clock.
    pub fn new() -> Self {
        Self {
            trials: 21,
            repeats: None,
            #[cfg(feature = "mpi")]
            on_all_ranks: false,
        }
    }

    /// Sets the number of trials. 0 counts as 1.
    pub fn trials(mut self, trials: usize) -> Self {
        self.trials = trials.max(1);
        self
    }

    /// Fixes the number of runs in a trial. 0 counts as 1.
    ///
    /// The closure then runs once, then for one trial to warm up, and then for the trials.
    ///
    /// ```
    /// let mut runs = 0;
    /// let timing = caliper::timing::Harness::new().trials(5).repeats(2).measure(|| runs += 1);
    /// assert_eq!(runs, 1 + 2 + 5 * 2);
    /// assert!(timing.is_too_short());
    /// ```
    pub fn repeats(mut self, repeats: u64) -> Self {
        self.repeats = Some(repeats.max(1));
        self
    }

    /// Makes [`measure`](Self::measure) a collective call over MPI's world, so that the closure may
    /// communicate. Needs the feature `mpi`.
    ///
    /// Every rank must call it, on a thread that may call MPI; a rank with no part in the operation
    /// passes an empty closure. The ranks run their closures equally often, line up before each
    /// trial, and all get the same result, in which each figure is the largest of any rank. If
    /// their settings differ, the largest apply. The harness's own messages use a private
    /// communicator and are in no profile. While MPI is not running, the process is timed alone.
    ///
    /// ```no_run
    /// # fn exchange_halo() {}
    /// // On every rank, between MPI_Init and MPI_Finalize:
    /// let timing = caliper::timing::Harness::new().all_ranks().measure(exchange_halo);
    /// println!("halo: {timing}");
    /// ```
    #[cfg(feature = "mpi")]
    pub fn all_ranks(mut self) -> Self {
        self.on_all_ranks = true;
        self
    }

    /// Times `operation`, and the dropping of what it returns.
    ///
    /// Its captures and its result are hidden from the optimiser, so return what it computes. A
    /// constant written inside it needs [`black_box`]. The loop adds up to a nanosecond to a run.
    pub fn measure<T>(&self, mut operation: impl FnMut() -> T) -> Timing {
        let mut repeat = |repeats: u64| {
            for _ in 0..repeats {
                black_box(black_box(&mut operation)());
            }
        };
        #[cfg(feature = "mpi")]
        if self.on_all_ranks
            && let Some(ranks) = ranks::AllRanks::join()
        {
            let timing = self.measure_on(&ranks, &mut repeat);
            ranks.leave();
            return timing;
        }
        self.measure_on(&ThisProcess::new(), &mut repeat)
    }

    /// Every decision rests on figures that the ranks share, so they all take the same path.
    fn measure_on(&self, machine: &dyn Machine, repeat: &mut dyn FnMut(u64)) -> Timing {
        let own = machine::examine_clock(machine);
        let mut shared = [
            own.resolution,
            own.cost,
            machine::line_up_seconds(machine),
            self.trials as f64,
            self.repeats.unwrap_or(0) as f64,
        ];
        machine.largest(&mut shared);
        let [resolution, cost, line_up, trials, fixed_repeats] = shared;
        let clock = Clock { resolution, cost };

        let mut run = |repeats| timed(machine, repeat, repeats);
        let first = run(1);
        let repeats = match fixed_repeats as u64 {
            0 => {
                let for_clock = CLOCK_ERRORS_PER_TRIAL * clock.error();
                let for_ranks = LINE_UPS_PER_TRIAL * line_up.min(SLOWEST_LINE_UP_SECONDS);
                let target = for_clock.max(for_ranks).min(LONGEST_TARGET_SECONDS);
                repeats_to_fill(target, |repeats| run(repeats).seconds)
            }
            fixed => {
                run(fixed);
                fixed
            }
        };
        let trials = (0..trials as usize).map(|_| run(repeats));
        Timing::new(clock, first, repeats, trials)
    }
}

fn timed(machine: &dyn Machine, repeat: &mut dyn FnMut(u64), repeats: u64) -> Run {
    machine.largest(&mut [0.0]);
    let before = machine.usage();
    let start = machine.now();
    repeat(repeats);
    let seconds = machine.seconds_since(start);
    let after = machine.usage();
    let mut figures = [
        seconds,
        after.page_faults.saturating_sub(before.page_faults) as f64,
        (after.context_switches).saturating_sub(before.context_switches) as f64,
    ];
    machine.largest(&mut figures);
    Run {
        seconds: figures[0],
        page_faults: figures[1] as u64,
        context_switches: figures[2] as u64,
    }
}

fn repeats_to_fill(target: f64, mut seconds_of: impl FnMut(u64) -> f64) -> u64 {
    let mut repeats = 1;
    while repeats < MOST_CHOSEN_REPEATS {
        let mut seconds = seconds_of(repeats);
        // One long interval may be an interruption.
        if seconds >= target {
            seconds = seconds.min(seconds_of(repeats));
        }
        if seconds >= target {
            break;
        }
        let growth = (1.2 * target / seconds).min(10.0);
        repeats = ((repeats as f64 * growth).ceil() as u64).min(MOST_CHOSEN_REPEATS);
    }
    repeats
}
