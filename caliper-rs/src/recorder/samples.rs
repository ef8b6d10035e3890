//! Where a sampler saw one thread, from which the time of its counted regions is estimated.

use caliper_data::margin;
use foldhash::HashMap;

use super::{LiveNode, Path};

#[derive(Default)]
pub struct Samples {
    /// By the timed region that was charged.
    pub pools: HashMap<&'static Path, Pool>,
    /// The ticks that a visit costs. They show partly inside it, and partly around it.
    pub counted_cost: f64,
    pub timed_cost: f64,
    /// The counted visit of the last sample, by path and number, and the weight seen in it.
    stay: Option<((&'static Path, u64), f64)>,
}

/// The samples in one timed region and the counted ones inside it. Each weighs as much as the
/// time since the one before.
#[derive(Default)]
pub struct Pool {
    pub weights: HashMap<&'static Path, f64>,
    squares: f64,
}

impl Samples {
    pub fn add(&mut self, seen: &'static LiveNode, weight: f64) {
        let charged = seen.charged.get().path;
        // A tiny visit that is seen again lost its processor. Where that happens is one throw of
        // the dice, however long it lasts.
        let visit = (charged != seen.path).then(|| (seen.path, seen.untimed_visits.get()));
        let same = self.stay.filter(|&(earlier, _)| Some(earlier) == visit);
        let before = same.map_or(0.0, |(_, weight)| weight);
        self.stay = visit.zip(Some(before + weight));
        let pool = self.pools.entry(charged).or_default();
        *pool.weights.entry(seen.path).or_default() += weight;
        pool.squares += weight * (weight + 2.0 * before);
    }
}

impl Pool {
    pub fn weight(&self) -> f64 {
        self.weights.values().sum()
    }

    /// How many independent samples it is worth.
    pub fn count(&self) -> f64 {
        margin::effective_count(self.weight(), self.squares)
    }
}
