//! The figures of a measurement.

use std::fmt;

/// In a shorter trial, the clock can be more than 1% of the result.
const LEAST_CLOCK_ERRORS: f64 = 100.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    pub resolution: f64,
    pub cost: f64,
}

impl Clock {
    /// By how much the clock can misstate an interval.
    pub fn error(self) -> f64 {
        self.resolution + self.cost
    }
}

/// One timed interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub seconds: f64,
    pub page_faults: u64,
    pub context_switches: u64,
}

/// What [`Harness::measure`](super::Harness::measure) found. Times are seconds for one run of the
/// closure.
///
/// It prints as a few lines for people, whose wording may change:
///
/// ```text
/// min 869 ns, median 889 ns, spread 3.3% (21 trials of 848 runs)
/// first run 1.10 µs with 0 page faults; the trials had 0, and 5 context switches
/// clock resolution 29.0 ns, cost 32.5 ns, not subtracted
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Timing {
    clock: Clock,
    first: Run,
    repeats: u64,
    /// Ascending, and never empty.
    trials: Vec<f64>,
    page_faults: u64,
    context_switches: u64,
    is_too_short: bool,
}

impl Timing {
    pub(super) fn new(
        clock: Clock,
        first: Run,
        repeats: u64,
        trials: impl Iterator<Item = Run>,
    ) -> Self {
        let mut timing = Self {
            clock,
            first,
            repeats,
            trials: Vec::new(),
            page_faults: 0,
            context_switches: 0,
            is_too_short: false,
        };
        for trial in trials {
            timing.trials.push(trial.seconds / repeats as f64);
            timing.page_faults += trial.page_faults;
            timing.context_switches += trial.context_switches;
            timing.is_too_short |= trial.seconds < LEAST_CLOCK_ERRORS * clock.error();
        }
        timing.trials.sort_by(f64::total_cmp);
        timing
    }

    /// The fastest trial: what the operation takes when nothing disturbs it.
    pub fn min(&self) -> f64 {
        self.quantile(0.0)
    }

    /// The typical trial.
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The range of the middle half of the trials, as a share of the median: 0.01 is 1%.
    pub fn spread(&self) -> f64 {
        let range = self.quantile(0.75) - self.quantile(0.25);
        // A clock that is too coarse can give a median of 0.
        match self.median() {
            0.0 => 0.0,
            median => range / median,
        }
    }

    /// The time of a run in each trial, fastest first.
    pub fn trials(&self) -> &[f64] {
        &self.trials
    }

    /// How many runs a trial had.
    pub fn repeats(&self) -> u64 {
        self.repeats
    }

    /// The very first run, with its cold caches and untouched pages. It is in no other figure.
    /// Being a single run, it includes a whole reading of the clock.
    pub fn first(&self) -> f64 {
        self.first.seconds
    }

    /// The process's page faults during the first run.
    pub fn first_page_faults(&self) -> u64 {
        self.first.page_faults
    }

    /// The process's page faults during all trials together.
    pub fn page_faults(&self) -> u64 {
        self.page_faults
    }

    /// The process's context switches, voluntary or not, during all trials together.
    pub fn context_switches(&self) -> u64 {
        self.context_switches
    }

    /// The smallest step that the clock, [`Instant`](std::time::Instant), was seen to make.
    pub fn clock_resolution(&self) -> f64 {
        self.clock.resolution
    }

    /// What one reading of the clock takes.
    pub fn clock_cost(&self) -> f64 {
        self.clock.cost
    }

    /// Whether some trial was so short that the clock can be more than 1% of it.
    pub fn is_too_short(&self) -> bool {
        self.is_too_short
    }

    /// Adds the trials of a later measurement of the same operation.
    pub fn merge(&mut self, later: &Timing) {
        self.trials.extend(&later.trials);
        self.trials.sort_by(f64::total_cmp);
        self.repeats = self.repeats.min(later.repeats);
        self.page_faults += later.page_faults;
        self.context_switches += later.context_switches;
        self.is_too_short |= later.is_too_short;
    }

    fn quantile(&self, share: f64) -> f64 {
        let place = share * (self.trials.len() - 1) as f64;
        let [below, above] = [place.floor(), place.ceil()].map(|at| self.trials[at as usize]);
        below + (above - below) * place.fract()
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "min {}, median {}, spread {:.1}% ({} of {})\n\
             first run {} with {}; the trials had {}, and {}\n\
             clock resolution {}, cost {}, not subtracted",
            seconds(self.min()),
            seconds(self.median()),
            100.0 * self.spread(),
            counted(self.trials.len() as u64, "trial", "s"),
            counted(self.repeats, "run", "s"),
            seconds(self.first()),
            counted(self.first.page_faults, "page fault", "s"),
            self.page_faults,
            counted(self.context_switches, "context switch", "es"),
            seconds(self.clock.resolution),
            seconds(self.clock.cost),
        )?;
        if self.is_too_short {
            write!(
                out,
                "\nwarning: too short for this clock; use enough repeats for a trial to last {}",
                seconds(LEAST_CLOCK_ERRORS * self.clock.error())
            )?;
        }
        Ok(())
    }
}

fn counted(count: u64, noun: &str, plural: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// To three digits.
fn seconds(value: f64) -> String {
    let (scaled, unit) = match value {
        0.9995.. => (value, "s"),
        0.9995e-3.. => (value * 1e3, "ms"),
        0.9995e-6.. => (value * 1e6, "µs"),
        _ => (value * 1e9, "ns"),
    };
    let decimals = usize::from(scaled < 99.95) + usize::from(scaled < 9.995);
    format!("{scaled:.decimals$} {unit}")
}
