//! The difference between two profiles, on the union of their trees.

pub mod sampled;

use anyhow::Result;
use caliper_data::margin::root_of_squares;
use caliper_data::profile::{Tree, column};
use caliper_data::unit::ratio;

use crate::margins::Margins;
use crate::paths::largest_first;
use crate::profile::{Metric, Profile};

pub struct Diff {
    pub tree: Tree,
    pub metric: Metric,
    /// With each one's path in `tree`, largest increase first.
    pub changes: Vec<(usize, Change)>,
    pub total: Change,
    /// For each path of `tree`, if both profiles count visits and the metric is a sum over them.
    pub visits: Option<Vec<Change>>,
}

/// Means over ranks; `None` where a profile lacks the path.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// How far the difference of estimated values may be off in 95 of 100 cases; 0 if both were measured.
    pub margin: f64,
}

impl Change {
    pub fn difference(&self) -> f64 {
        self.after.unwrap_or(0.0) - self.before.unwrap_or(0.0)
    }

    /// Whether the chance of sampling could explain all of the difference.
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

impl Diff {
    pub fn new(before: &Profile, after: &Profile, metric: &str) -> Result<Self> {
        let (metric, metric_after) = (before.metric(metric)?, after.metric(metric)?);
        let mut tree = before.tree().clone();
        let places = tree.merge(after.tree());
        let counts = before
            .column(column::COUNT)
            .zip(after.column(column::COUNT));
        let is_sum_over_visits = metric.is_additive() && metric.name != column::COUNT;
        let visits = counts.filter(|_| is_sum_over_visits).map(|counts| {
            let mut visits = vec![Change::default(); tree.len()];
            for path in before.paths() {
                visits[path].before = Some(before.mean(path, &counts.0));
            }
            for (path, &place) in places.iter().enumerate() {
                visits[place].after = Some(after.mean(path, &counts.1));
            }
            visits
        });
        let mut changes: Vec<_> = (0..tree.len())
            .map(|path| (path, Change::default()))
            .collect();
        for path in before.paths() {
            changes[path].1.before = Some(before.mean(path, &metric));
        }
        let (of_before, of_after) = (
            Margins::new(before, &metric),
            Margins::new(after, &metric_after),
        );
        let mut paths_after = vec![None; tree.len()];
        for (path, place) in places.into_iter().enumerate() {
            paths_after[place] = Some(path);
            changes[place].1.after = Some(after.mean(path, &metric_after));
        }
        for (path, change) in &mut changes {
            let path_before = change.before.and(Some(*path));
            change.margin =
                root_of_squares(of_before.of(path_before), of_after.of(paths_after[*path]));
        }
        largest_first(&mut changes, |(_, change)| change.difference());
        let total = Change {
            before: Some(before.total(&metric)),
            after: Some(after.total(&metric_after)),
            margin: root_of_squares(of_before.of_total(), of_after.of_total()),
        };
        Ok(Self {
            tree,
            metric,
            changes,
            total,
            visits,
        })
    }

    /// Puts the largest changes first, up or down.
    pub fn sort_by_size(&mut self) {
        largest_first(&mut self.changes, |(_, change)| change.difference().abs());
    }
}
