//! Load imbalance over ranks, as Hatchet defines it: maximum over mean.

use caliper_data::profile::Spread;
use caliper_data::unit::ratio;

use crate::paths::largest_first;
use crate::profile::{Metric, Profile};

/// As many as Hatchet names.
const LOADED_RANKS: usize = 5;

pub struct Imbalance {
    pub path: usize,
    pub spread: Spread,
    pub factor: f64,
}

impl Imbalance {
    pub fn at(profile: &Profile, path: usize, metric: &Metric) -> Option<Self> {
        let spread = profile.spread(path, metric);
        let factor = ratio(spread.max, spread.mean())?;
        Some(Self {
            path,
            spread,
            factor,
        })
    }

    /// What the most loaded rank would gain if all had the mean.
    pub fn saving(&self) -> f64 {
        (self.spread.max - self.spread.mean()).max(0.0)
    }

    /// The ranks with the largest values, largest first.
    pub fn loaded_ranks(&self, profile: &Profile, metric: &Metric) -> Vec<u32> {
        let lanes = profile.data.ranks();
        let mut values: Vec<(u32, f64)> = lanes
            .map(|lane| (lane.rank, lane.row(self.path)[metric.column]))
            .collect();
        largest_first(&mut values, |&(_, value)| value);
        values
            .iter()
            .take(LOADED_RANKS)
            .map(|&(rank, _)| rank)
            .collect()
    }
}

/// Every path that has a value, with the largest saving first.
pub fn by_saving(profile: &Profile, metric: &Metric) -> Vec<Imbalance> {
    let at = |path| Imbalance::at(profile, path, metric);
    let mut rows: Vec<Imbalance> = profile.paths().filter_map(at).collect();
    largest_first(&mut rows, Imbalance::saving);
    rows
}
