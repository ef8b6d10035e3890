//! The interface for other programs.

use std::path::Path;

use caliper_data::error::{Error, error};
use caliper_data::profile::Spread;

use crate::profile::Profile;
use crate::{diff, imbalance, input, paths, top};

/// A recorded run. A `metric` is a column's name, such as `time`, `inclusive` or `count`.
pub struct Run(Profile);

/// One call path's figure over all ranks. A rank that never went there counts as 0.
#[derive(Clone, Debug)]
pub struct Region {
    place: paths::Region,
    spread: Spread,
}

/// One call path's mean over ranks in two runs.
#[derive(Clone, Debug)]
pub struct Change {
    place: paths::Region,
    change: diff::Change,
}

fn explained(cause: anyhow::Error) -> Error {
    error(format!("{cause:#}"))
}

impl Run {
    /// Reads a profile in any format that `cali` reads, or a folder of snapshots or of a trace.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        input::open(path.as_ref(), None)
            .map(Self)
            .map_err(explained)
    }

    /// What to know before trusting the figures, such as ranks that are missing.
    pub fn notes(&self) -> Vec<String> {
        self.0.notes()
    }

    /// Every call path, with the largest mean first.
    pub fn top(&self, metric: &str) -> Result<Vec<Region>, Error> {
        let rows = top::by_path(&self.0, &self.0.metric(metric).map_err(explained)?);
        Ok(rows
            .iter()
            .map(|row| self.region(row.paths[0], row.spread))
            .collect())
    }

    /// Every call path that has a value, with the largest gap between maximum and mean first.
    pub fn imbalance(&self, metric: &str) -> Result<Vec<Region>, Error> {
        let rows = imbalance::by_saving(&self.0, &self.0.metric(metric).map_err(explained)?);
        Ok(rows
            .iter()
            .map(|row| self.region(row.path, row.spread))
            .collect())
    }

    /// Every call path of this run or the `later` one, with the largest increase first.
    pub fn diff(&self, later: &Run, metric: &str) -> Result<Vec<Change>, Error> {
        let diff = diff::Diff::new(&self.0, &later.0, metric).map_err(explained)?;
        let describe = |&(path, change)| Change {
            place: paths::Region::at(&diff.tree, path),
            change,
        };
        Ok(diff.changes.iter().map(describe).collect())
    }

    fn region(&self, path: usize, spread: Spread) -> Region {
        let place = paths::Region::at(self.0.tree(), path);
        Region { place, spread }
    }
}

impl Region {
    /// The last name of the call path.
    pub fn name(&self) -> &str {
        &self.place.name
    }

    /// The names from the root, joined by `/`.
    pub fn path(&self) -> &str {
        &self.place.path
    }

    /// The mean over ranks.
    pub fn mean(&self) -> f64 {
        self.spread.mean()
    }

    /// The smallest value of any rank.
    pub fn min(&self) -> f64 {
        self.spread.min
    }

    /// The largest value of any rank. Over the mean, it is the imbalance.
    pub fn max(&self) -> f64 {
        self.spread.max
    }

    /// The first rank that has the largest value.
    pub fn max_rank(&self) -> u32 {
        self.spread.max_rank
    }
}

impl Change {
    /// The last name of the call path.
    pub fn name(&self) -> &str {
        &self.place.name
    }

    /// The names from the root, joined by `/`.
    pub fn path(&self) -> &str {
        &self.place.path
    }

    /// `None` if the earlier run lacks the path.
    pub fn before(&self) -> Option<f64> {
        self.change.before
    }

    /// `None` if the later run lacks the path.
    pub fn after(&self) -> Option<f64> {
        self.change.after
    }

    /// After minus before.
    pub fn difference(&self) -> f64 {
        self.change.difference()
    }
}
