//! Threads' figures as plain numbers, still in ticks.

use std::collections::{BTreeMap, BTreeSet};

use caliper_data::openmp::Directive;
use caliper_data::profile::Spread;
use caliper_data::profile::histogram::Histogram;
use foldhash::HashMap;

use super::path_totals::{PathTotals, Slices};
use super::samples::{Pool, Samples};
use super::{LiveNode, Name, Path, Record};
use crate::os::clock;

/// A thread that has not ended.
pub struct Running {
    pub record: &'static Record,
    pub samples: Samples,
    pub number: u32,
    pub system_id: u32,
    /// Of the pool that it works for, or 0.
    pub pool_size: u32,
}

/// One thread's figures, or the merge of several threads'.
#[derive(Clone, Default)]
pub struct Totals {
    /// The number of the first thread.
    pub thread: u32,
    pub threads: u32,
    /// The first thread's, in its team of OpenMP.
    pub number_in_team: u32,
    /// By path number, so parents come first. It holds every ancestor, and the root.
    pub paths: BTreeMap<u32, PathTotals>,
    /// Frames that read the clock.
    pub timed_frames: u64,
    pub untimed_visits: u64,
}

impl Totals {
    pub fn read(thread: &Running) -> Self {
        let timed_frames = thread.record.switches.get();
        let mut totals = Self {
            thread: thread.number,
            threads: 1,
            number_in_team: thread.record.team_number.get() as u32,
            timed_frames,
            ..Self::default()
        };
        thread
            .record
            .nodes
            .iter()
            .for_each(|node| totals.add_node(node));
        totals.add_open_wait(thread.record);
        if let Some((wait, ticks)) = thread.record.parked(clock::now()) {
            totals.at(wait.path).time += ticks as f64;
        }
        totals.share_out(&thread.samples);
        totals.derive_subtrees(thread.pool_size);
        totals.join_teams();
        totals
    }

    pub fn merge(&mut self, other: &Totals) {
        self.threads = self.threads.saturating_add(other.threads);
        self.timed_frames += other.timed_frames;
        self.untimed_visits += other.untimed_visits;
        for theirs in other.paths.values() {
            self.at(theirs.path).merge(theirs);
        }
    }

    /// What was added after `before`. Only the sums mean anything.
    pub fn since(mut self, before: &Totals) -> Totals {
        for earlier in before.paths.values() {
            let later = self.at(earlier.path);
            later.time = (later.time - earlier.time).max(0.0);
            later.wait = (later.wait - earlier.wait).max(0.0);
            later.visits = later.visits.saturating_sub(earlier.visits);
            later.visited -= earlier.visited;
            later.slices.subtract(earlier.slices);
            later.lengths = Histogram::default();
            for (name, value) in &mut later.metrics {
                *value -= earlier.metric(name);
            }
        }
        self
    }

    /// Takes away a part of one thread's figures. The extremes stay those of the whole.
    pub fn subtract(&mut self, part: &Totals) {
        self.timed_frames = self.timed_frames.saturating_sub(part.timed_frames);
        self.untimed_visits = self.untimed_visits.saturating_sub(part.untimed_visits);
        for theirs in part.paths.values() {
            self.at(theirs.path).subtract(theirs);
        }
    }

    /// After [`Self::subtract`]. A visit that began before the rest counts as one.
    pub fn keep_active_paths(&mut self) {
        let mut parents = BTreeSet::new();
        for (number, at) in self.paths.iter_mut().rev() {
            if at.visits > 0 || at.time + at.wait > 0.0 || parents.contains(number) {
                parents.extend([*number, at.path.parent.number]);
                at.visits = at.visits.max(at.shortest.is_some().into());
            }
        }
        self.paths.retain(|number, _| parents.contains(number));
    }

    /// For a figure of the whole process.
    pub fn add_metric(&mut self, path: &'static Path, name: &'static Name, value: f64) {
        let outside = || path.child(Name::outside(), None).unwrap_or(path);
        if value != 0.0 {
            let path = if path.is_root() { outside() } else { path };
            self.at(path).add_metric(name, value);
        }
    }

    /// Only a sampled profile can name call sites. In others their figures go to their regions.
    pub fn fold_call_sites(&mut self) {
        let sites = self
            .paths
            .extract_if(.., |_, at| at.path.name.is_call_site());
        for (_, site) in Vec::from_iter(sites) {
            (site.metrics.iter())
                .for_each(|&(name, value)| self.add_metric(site.path.parent, name, value));
        }
    }

    fn at(&mut self, path: &'static Path) -> &mut PathTotals {
        if !path.is_root() && !self.paths.contains_key(&path.parent.number) {
            self.at(path.parent);
        }
        self.paths
            .entry(path.number)
            .or_insert_with(|| PathTotals::new(path))
    }

    fn add_node(&mut self, node: &'static LiveNode) {
        let time = node.time.read(clock::now);
        let (visits, untimed_visits) = (node.visits.get(), node.untimed_visits.get());
        let metrics = node
            .metrics
            .iter()
            .map(|metric| (metric.name, metric.value()));
        let mut metrics: Vec<_> = metrics.filter(|&(_, value)| value != 0.0).collect();
        metrics.reverse();
        let shortest = Some(node.shortest.get()).filter(|&ticks| ticks != u64::MAX);
        if time + visits + untimed_visits == 0 && shortest.is_none() && metrics.is_empty() {
            return;
        }
        let now = clock::now();
        let open = node.entered().map(|start| now.saturating_sub(start));
        self.timed_frames += visits;
        self.untimed_visits += untimed_visits;
        *self.at(node.path) = PathTotals {
            time: time as f64,
            visits: visits + untimed_visits,
            untimed_visits,
            wall: node.wall.get() as f64,
            visited: (node.wall.get() + open.unwrap_or(0)) as f64
                + node.between_slices.get() as i64 as f64,
            unfinished: node.unfinished.get() as i64,
            shortest: shortest.or(open).map(|ticks| ticks as f64),
            longest: node.longest.get().max(open.unwrap_or(0)) as f64,
            lengths: node.lengths.get().map(|it| it.read()).unwrap_or_default(),
            slices: Slices {
                is_future: node.is_future.get() != 0,
                count: node.slices.get(),
                longest: node
                    .longest_slice
                    .get()
                    .max(open.filter(|_| node.is_in_slice()).unwrap_or(0))
                    as f64,
                between: node.between_slices.get() as i64 as f64,
            },
            metrics,
            ..PathTotals::new(node.path)
        };
    }

    /// A thread books its wait when it wakes, which may be after this profile.
    fn add_open_wait(&mut self, record: &Record) {
        let (charged, ticks) = (record.charged().path, record.waiting(clock::now()) as f64);
        if ticks > 0.0
            && !charged.is_wait()
            && let Ok(wait) = charged.child(Name::wait(), None)
        {
            let ticks = ticks.min(self.at(charged).time);
            self.at(charged).time -= ticks;
            self.at(wait).time += ticks;
        }
    }

    /// A timed node's ticks include the counted regions inside it. Each gets its share of samples.
    fn share_out(&mut self, samples: &Samples) {
        let pools = samples.pools.iter();
        let pools = pools.filter(|&(owner, pool)| pool.weights.keys().any(|path| path != owner));
        let pools: Vec<_> = pools
            .map(|(&owner, pool)| (owner, self.at(owner).time, pool))
            .collect();
        for (owner, ticks, pool) in pools {
            let (weight, count) = (pool.weight(), pool.count());
            self.at(owner).time -= ticks;
            let unseen_owner = (!pool.weights.contains_key(owner)).then_some((&owner, &0.0));
            for (&path, &seen) in pool.weights.iter().chain(unseen_owner) {
                self.at(path).add_estimate(ticks, seen / weight, count);
            }
        }
        // A counted region that no sample hit still has an estimate: 0, with an error.
        let unseen = self
            .paths
            .values()
            .filter(|at| at.untimed_visits > 0 && at.variance == 0.0);
        for path in unseen.map(|at| at.path).collect::<Vec<_>>() {
            let owner = path
                .parent
                .ancestors()
                .find(|above| self.paths[&above.number].time > 0.0);
            let owner = owner.unwrap_or(Path::root());
            let count = samples.pools.get(owner).map_or(0.0, Pool::count);
            let ticks = self.at(owner).time.max(1.0);
            self.at(path).add_estimate(ticks, 0.0, count);
        }
        let counted = self.paths.values().filter(|at| at.untimed_visits > 0);
        let cost = |at: &PathTotals| {
            at.untimed_visits as f64 * samples.counted_cost
                + (at.visits - at.untimed_visits) as f64 * samples.timed_cost
        };
        for (path, cost) in counted.map(|at| (at.path, cost(at))).collect::<Vec<_>>() {
            for side in [path, path.parent] {
                self.at(side).bias += cost;
            }
        }
    }

    fn derive_subtrees(&mut self, pool_size: u32) {
        let paths: Vec<_> = self
            .paths
            .values()
            .rev()
            .map(|totals| totals.path)
            .collect();
        let mut below: HashMap<&Path, (f64, f64)> = HashMap::default();
        for path in paths.into_iter().filter(|path| !path.is_root()) {
            let (busy_below, blocked_below) = below.remove(path).unwrap_or_default();
            let (busy, blocked) = if path.is_wait() {
                let blocked = self
                    .paths
                    .remove(&path.number)
                    .map_or(0.0, |wait| wait.time);
                self.at(path.parent).wait = blocked;
                (0.0, blocked)
            } else {
                let totals = self.at(path);
                let busy = totals.time + busy_below;
                let helped = pool_size > 0 || !totals.was_entered();
                let group = if helped {
                    &mut totals.helpers
                } else {
                    &mut totals.visitors
                };
                if busy > 0.0 {
                    *group = Spread::of(0, busy);
                }
                totals.pool_size = pool_size;
                // Open visits, counted visits and work in a context have no exit to measure.
                totals.wall = totals.wall.max(busy + blocked_below);
                (busy, blocked_below)
            };
            let sums = below.entry(path.parent).or_default();
            *sums = (sums.0 + busy, sums.1 + blocked);
        }
    }

    /// Inside a parallel region of OpenMP, the thread that started it is a worker like the others.
    fn join_teams(&mut self) {
        let is_parallel = |path: &Path| path.name.is(Directive::Parallel);
        if !self.paths.values().any(|at| is_parallel(at.path)) {
            return;
        }
        let mut below: HashMap<&Path, f64> = HashMap::default();
        for at in self.paths.values_mut().rev() {
            let busy = match at.path.ancestors().any(is_parallel) {
                true => at.helpers.sum + at.visitors.sum,
                false => below.remove(at.path).unwrap_or(0.0),
            };
            if busy > 0.0 && !at.path.is_root() {
                (at.helpers, at.visitors) =
                    (Spread::of(self.number_in_team, busy), Spread::default());
                *below.entry(at.path.parent).or_default() += busy;
            }
        }
    }
}
