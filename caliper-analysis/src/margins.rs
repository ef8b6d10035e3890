//! How far a profile's estimated means over ranks may be off, in 95 of 100 runs.

use caliper_data::margin;
use caliper_data::profile::column;
use caliper_data::unit::{Unit, ratio};

use crate::profile::{Metric, Profile};
use crate::sampled::Sampled;

pub struct Margins<'a> {
    profile: &'a Profile,
    metric: &'a Metric,
    sampling: Option<Sampling>,
}

struct Sampling {
    /// What the metric comes to for one thread that stays in a path for the whole run.
    whole: f64,
    samples: f64,
}

impl<'a> Margins<'a> {
    pub fn new(profile: &'a Profile, metric: &'a Metric) -> Self {
        let sampling = Sampling::of(profile, metric);
        Self {
            profile,
            metric,
            sampling,
        }
    }

    /// `None` is a path that the profile lacks, as it may by chance if it was sampled.
    pub fn of(&self, path: Option<usize>) -> f64 {
        let mean = |name: &str| Some(self.profile.mean(path?, &self.profile.column(name)?));
        match &self.sampling {
            Some(sampling) => {
                // Threads that are in one path together count as one sample.
                let at_once = mean(column::INCLUSIVE).zip(mean(column::WALL));
                let at_once = at_once.and_then(|(time, wall)| ratio(time, wall));
                let at_once = at_once.filter(|_| self.metric.name != column::WALL);
                sampling.margin(
                    mean(&self.metric.name).unwrap_or(0.0),
                    at_once.unwrap_or(1.0),
                )
            }
            None if self.metric.name == column::TIME => {
                let by_chance = || Some(margin::STANDARD_ERRORS * mean(column::TIME_ERROR)?);
                mean(column::TIME_MARGIN).or_else(by_chance).unwrap_or(0.0)
            }
            None => 0.0,
        }
    }

    /// Under an overhead budget, only the parts of the total are estimates.
    pub fn of_total(&self) -> f64 {
        let Some(sampling) = &self.sampling else {
            return 0.0;
        };
        let total = self.profile.total(self.metric);
        sampling.margin(total, self.profile.threads().into())
    }
}

impl Sampling {
    fn of(profile: &Profile, metric: &Metric) -> Option<Self> {
        if !profile.is_sampled() {
            return None;
        }
        let total = |name| Some(profile.total(&profile.column(name)?));
        // A copy without the activity tells only how many samples there were.
        let (seconds, rounds, samples) = match Sampled::of(profile) {
            Some(run) => {
                let seconds = run.time().end;
                (
                    seconds,
                    ratio(seconds, run.period())?,
                    run.independent_samples(),
                )
            }
            None => {
                let samples = total(column::SAMPLES)?;
                let main = profile.stand_in().unwrap_or(column::TIME);
                let whole = total(main)? + total(column::WAIT).unwrap_or(0.0);
                if metric.name.starts_with(main) {
                    return Some(Self { whole, samples });
                }
                // The samples of another event are not counted.
                if metric.unit != Unit::Seconds && metric.name != column::SAMPLES {
                    return None;
                }
                (whole, samples, samples)
            }
        };
        let whole = if metric.unit == Unit::Seconds {
            seconds
        } else {
            rounds
        };
        Some(Self { whole, samples })
    }

    fn margin(&self, value: f64, threads: f64) -> f64 {
        let whole = value.max(self.whole * threads.max(1.0));
        whole * margin::of_share(ratio(value, whole).unwrap_or(0.0), self.samples)
    }
}
