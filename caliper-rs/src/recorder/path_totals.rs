//! One path's figures as plain numbers, still in ticks.

use caliper_data::margin;
use caliper_data::profile::Spread;
use caliper_data::profile::column::Merge;
use caliper_data::profile::histogram::Histogram;

use super::{Name, Path};

#[derive(Clone)]
pub struct PathTotals {
    pub path: &'static Path,
    pub time: f64,
    /// Of `time`, where it was estimated from samples.
    pub variance: f64,
    /// The ticks by which that estimate may be off besides, in any run.
    pub(super) bias: f64,
    pub wait: f64,
    pub visits: u64,
    pub untimed_visits: u64,
    /// The largest of any thread.
    pub wall: f64,
    /// Entry-to-exit ticks of all timed visits, but for the futures and spans that are `unfinished`.
    pub(super) visited: f64,
    pub(super) unfinished: i64,
    pub shortest: Option<f64>,
    pub longest: f64,
    pub lengths: Histogram,
    pub slices: Slices,
    /// Busy ticks in the subtree, over pool workers and threads that ran in its context.
    pub helpers: Spread,
    /// The same over the other threads, which entered the region themselves.
    pub visitors: Spread,
    /// The largest pool of which a worker is among the helpers.
    pub(super) pool_size: u32,
    pub metrics: Vec<(&'static Name, f64)>,
}

/// The polls of futures, and the entries of spans.
#[derive(Clone, Copy, Default)]
pub struct Slices {
    pub(super) is_future: bool,
    pub count: u64,
    pub longest: f64,
    /// The ticks of ended visits, less those of all slices.
    pub(super) between: f64,
}

impl PathTotals {
    pub(super) fn new(path: &'static Path) -> Self {
        Self {
            path,
            time: 0.0,
            variance: 0.0,
            bias: 0.0,
            wait: 0.0,
            visits: 0,
            untimed_visits: 0,
            wall: 0.0,
            visited: 0.0,
            unfinished: 0,
            shortest: None,
            longest: 0.0,
            lengths: Histogram::default(),
            slices: Slices::default(),
            helpers: Spread::default(),
            visitors: Spread::default(),
            pool_size: 0,
            metrics: Vec::new(),
        }
    }

    /// Adds the `share` of some `ticks` that so many `samples` found.
    pub(super) fn add_estimate(&mut self, ticks: f64, share: f64, samples: f64) {
        let error = margin::standard_error(share, samples);
        self.time = self.time.max(0.0) + ticks * share;
        self.variance += (ticks * error).powi(2);
        self.bias += ticks * (margin::of_share(share, samples) - margin::STANDARD_ERRORS * error);
    }

    /// The true `time` is within so many ticks in 95 of 100 runs.
    pub fn margin(&self) -> f64 {
        margin::STANDARD_ERRORS * self.variance.sqrt() + self.bias
    }

    pub fn metric(&self, name: &Name) -> f64 {
        self.metrics
            .iter()
            .find(|(known, _)| *known == name)
            .map_or(0.0, |metric| metric.1)
    }

    /// Of the timed visits. The bounds matter where a visit ran inside another on the same path.
    pub fn mean_visit(&self) -> f64 {
        let timed = self.visits.saturating_sub(self.untimed_visits) as i64 - self.unfinished;
        let mean = self.visited / timed.max(1) as f64;
        mean.max(self.shortest.unwrap_or(0.0)).min(self.longest)
    }

    /// The ticks in its polls and between them. `None` unless it is async.
    pub fn running_and_awaiting(&self) -> Option<[f64; 2]> {
        let Slices {
            is_future,
            count,
            between,
            ..
        } = self.slices;
        (is_future || count > self.visits.max(1))
            .then(|| [self.visited - between, between.max(0.0)])
    }

    pub(super) fn was_entered(&self) -> bool {
        self.visits > 0 || self.wall > 0.0
    }

    /// The threads whose busy time says how well the region ran in parallel. A caller that hands
    /// out work is not one of them. Those of a pool that got no job are, if `with_idle`.
    pub fn workers(&self, with_idle: bool) -> Spread {
        match self.helpers {
            Spread { ranks: 0, .. } => self.visitors,
            busy if with_idle && busy.ranks < self.pool_size => Spread {
                min: 0.0,
                ranks: self.pool_size,
                ..busy
            },
            busy => busy,
        }
    }

    /// Adds another region's figures, taking it that the same threads ran the two in turn.
    pub fn append(&mut self, other: &PathTotals) {
        let in_turn = |ours: Spread, theirs: Spread| Spread {
            ranks: ours.ranks.max(theirs.ranks),
            min: ours.min + theirs.min,
            max: ours.max + theirs.max,
            sum: ours.sum + theirs.sum,
            ..ours
        };
        let (wall, workers) = (
            self.wall + other.wall,
            in_turn(self.workers(false), other.workers(false)),
        );
        self.merge(other);
        (self.wall, self.helpers) = (wall, workers);
    }

    pub(super) fn subtract(&mut self, part: &PathTotals) {
        for (ours, theirs) in [
            (&mut self.time, part.time),
            (&mut self.wait, part.wait),
            (&mut self.wall, part.wall),
            (&mut self.visited, part.visited),
        ] {
            *ours = (*ours - theirs).max(0.0);
        }
        self.unfinished -= part.unfinished;
        self.lengths.subtract(&part.lengths);
        self.slices.subtract(part.slices);
        self.visits = self.visits.saturating_sub(part.visits);
        self.untimed_visits = self.untimed_visits.saturating_sub(part.untimed_visits);
        for (ours, theirs) in [
            (&mut self.helpers, part.helpers),
            (&mut self.visitors, part.visitors),
        ] {
            ours.sum = (ours.sum - theirs.sum).max(0.0);
            if ours.ranks == 1 {
                *ours = Spread::of(0, ours.sum);
            }
        }
        for (name, value) in &mut self.metrics {
            if matches!(name.merge(), Merge::Sum) {
                *value -= part.metric(name);
            }
        }
    }

    pub(super) fn merge(&mut self, other: &PathTotals) {
        self.time += other.time;
        self.variance += other.variance;
        self.bias += other.bias;
        self.wait += other.wait;
        self.visited += other.visited;
        self.unfinished += other.unfinished;
        self.visits += other.visits;
        self.untimed_visits += other.untimed_visits;
        self.wall = self.wall.max(other.wall);
        self.shortest = self
            .shortest
            .into_iter()
            .chain(other.shortest)
            .reduce(f64::min);
        self.longest = self.longest.max(other.longest);
        self.lengths.merge(&other.lengths);
        self.slices.merge(other.slices);
        self.helpers.merge(other.helpers);
        self.visitors.merge(other.visitors);
        self.pool_size = self.pool_size.max(other.pool_size);
        for &(name, value) in &other.metrics {
            self.add_metric(name, value);
        }
    }

    pub(super) fn add_metric(&mut self, name: &'static Name, value: f64) {
        match self.metrics.iter_mut().find(|(known, _)| *known == name) {
            Some((_, ours)) => *ours = name.merge().apply(*ours, value),
            None => self.metrics.push((name, value)),
        }
    }
}

impl Slices {
    pub(super) fn merge(&mut self, other: Self) {
        self.is_future |= other.is_future;
        self.count += other.count;
        self.longest = self.longest.max(other.longest);
        self.between += other.between;
    }

    pub(super) fn subtract(&mut self, part: Self) {
        self.count = self.count.saturating_sub(part.count);
        self.between -= part.between;
    }
}
