//! The difference between two profiles, or two sets of runs, on the union of their trees.

mod noise;
pub mod sampled;
mod student;
#[cfg(test)]
mod tests;

use std::slice;

use anyhow::{Result, ensure};
use caliper_data::profile::{Tree, column};
use caliper_data::unit::ratio;

use crate::margins::Margins;
use crate::paths::largest_first;
use crate::profile::{Metric, Profile};
use crate::range::Amount;
use noise::{Noise, Reading, Row};

/// Of the total before. It is the default of `--noise-floor` too.
const NOISE_FLOOR: Amount = Amount::Share(0.01);

pub struct Diff {
    pub tree: Tree,
    pub metric: Metric,
    /// With each one's path in `tree`, largest increase first.
    pub changes: Vec<(usize, Change)>,
    pub total: Change,
    /// For each path of `tree`, if both profiles count visits and the metric is a sum over them.
    pub visits: Option<Vec<Change>>,
    /// Whether a side has several runs.
    pub is_repeated: bool,
    floor: Amount,
}

/// Means over ranks; `None` where a profile lacks the path.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// How far the difference may be off in 95 of 100 cases; 0 between two single, measured runs.
    pub margin: f64,
}

impl Change {
    pub fn difference(&self) -> f64 {
        self.after.unwrap_or(0.0) - self.before.unwrap_or(0.0)
    }

    /// Whether sampling, or the noise between runs, could explain all of the difference.
    pub fn is_within_margin(&self) -> bool {
        self.difference() != 0.0 && self.difference().abs() <= self.margin
    }

    /// The value of the mean visit.
    pub fn per_visit(&self, visits: Change) -> Change {
        let mean = |value: Option<f64>, visits: Option<f64>| ratio(value?, visits?);
        Change {
            before: mean(self.before, visits.before),
            after: mean(self.after, visits.after),
            margin: mean(Some(self.margin), visits.after).unwrap_or(0.0),
        }
    }

    /// The difference as a share of the value before, unless it is within the margin.
    pub fn relative(&self) -> Option<f64> {
        ratio(self.difference(), self.before?.abs()).filter(|_| !self.is_within_margin())
    }

    /// Whether it grew by more than `share` of itself and by more than `floor`, even with the
    /// margin taken off.
    pub fn exceeds(&self, share: f64, floor: f64) -> bool {
        // A value that lies exactly on the limit must not fail through rounding.
        const ROUNDING: f64 = 1e-9;
        let limit = floor.max(share * self.before.unwrap_or(0.0).abs());
        self.difference() - self.margin > limit * (1.0 + ROUNDING)
    }
}

/// What `--fail-above` finds. `None` is the total, which catches many small losses.
pub struct Verdict {
    pub floor: f64,
    pub failed: Vec<(Option<usize>, Change)>,
    /// How many more rose above the limits, but not by their margins.
    pub undecided: usize,
}

impl Diff {
    pub fn new(before: &Profile, after: &Profile, metric: &str) -> Result<Self> {
        Self::of_runs([before, after].map(slice::from_ref), metric, NOISE_FLOOR)
    }

    /// Each side, before and after, has at least one run. No growth below `floor` matters.
    pub fn of_runs(sides: [&[Profile]; 2], metric_name: &str, floor: Amount) -> Result<Self> {
        let first = &sides[0][0];
        let metric = first.metric(metric_name)?;
        let mut tree = Tree::default();
        let mut runs = [Vec::new(), Vec::new()];
        for (runs, profiles) in runs.iter_mut().zip(sides) {
            for profile in profiles {
                let own = profile.metric(metric_name)?;
                ensure!(
                    own.name == metric.name,
                    "{} has \"{}\" where {} has \"{}\"; compare profiles of one kind, \
                     or name a column of both with --metric",
                    first.label,
                    metric.name,
                    profile.label,
                    own.name
                );
                runs.push((profile, own, tree.merge(profile.tree())));
            }
        }
        let mut rows = vec![Row::default(); tree.len()];
        let (mut visits, mut total) = (rows.clone(), Row::default());
        let mut counts_visits = metric.is_additive() && metric.name != column::COUNT;
        for (side, runs) in runs.iter().enumerate() {
            for (profile, metric, places) in runs {
                let (margins, count) =
                    (Margins::new(profile, metric), profile.column(column::COUNT));
                counts_visits &= count.is_some();
                let mut paths = vec![None; tree.len()];
                for (path, &place) in places.iter().enumerate() {
                    paths[place] = Some(path);
                }
                for (place, path) in paths.into_iter().enumerate() {
                    rows[place][side].push(Reading {
                        value: path.map(|path| profile.mean(path, metric)),
                        margin: margins.of(path),
                    });
                    visits[place][side].push(Reading {
                        value: (path.zip(count.as_ref())).map(|(path, it)| profile.mean(path, it)),
                        margin: 0.0,
                    });
                }
                total[side].push(Reading {
                    value: Some(profile.total(metric)),
                    margin: margins.of_total(),
                });
            }
        }
        let mut noise = Noise::among(&rows, &total, floor);
        let mut changes: Vec<_> = rows
            .iter()
            .map(|row| noise.change(row))
            .enumerate()
            .collect();
        largest_first(&mut changes, |(_, change)| change.difference());
        Ok(Self {
            tree,
            metric,
            changes,
            total: noise.change(&total),
            visits: counts_visits.then(|| visits.iter().map(|row| noise.change(row)).collect()),
            is_repeated: sides.iter().any(|runs| runs.len() > 1),
            floor,
        })
    }

    /// Judges every region and the total by whether it grew by more than `share` of itself.
    pub fn verdict(&self, share: f64) -> Verdict {
        let floor = self.floor.of(self.total.before.unwrap_or(0.0));
        let total = self.metric.is_additive().then_some((None, self.total));
        let regions = (self.changes.iter()).map(|&(path, change)| (Some(path), change));
        let seems_to_fail = |&(_, change): &(_, Change)| {
            let margin = 0.0;
            Change { margin, ..change }.exceeds(share, floor)
        };
        let suspects = total.into_iter().chain(regions).filter(seems_to_fail);
        // The floor guards against noise that is not known. Where it is, adding both would hide
        // the regressions of small regions.
        let least = if self.is_repeated { 0.0 } else { floor };
        let (failed, undecided): (Vec<_>, Vec<_>) =
            suspects.partition(|(_, change)| change.exceeds(share, least));
        Verdict {
            floor,
            failed,
            undecided: undecided.len(),
        }
    }

    /// Puts the largest changes first, up or down.
    pub fn sort_by_size(&mut self) {
        largest_first(&mut self.changes, |(_, change)| change.difference().abs());
    }
}
