//! How long each stretch of a rank's work takes once some regions are faster.
//!
//! The rank's leading thread sets the pace. While other threads work inside its current region, it
//! is taken to wait for them, and the pace is the mean of theirs.

use std::collections::BTreeMap;
use std::ops::Range;

use caliper_data::profile::Tree;

use crate::trace::{PathId, Rank, Step, StepKind, Time, Trace};

/// From `since` on, a recorded nanosecond takes `rate`; all before it take `before`.
struct Piece {
    since: Time,
    before: f64,
    rate: f64,
}

pub struct Pace(Vec<Piece>);

impl Pace {
    /// `rates` has one for each path.
    pub fn new(trace: &Trace, rank: &Rank, rates: &[f64]) -> Self {
        let mut pace = Self(vec![Piece {
            since: 0,
            before: 0.0,
            rate: 1.0,
        }]);
        let leader = trace.leading_thread(rank);
        let Some(leader) = leader.filter(|_| rates.iter().any(|&rate| rate != 1.0)) else {
            return pace;
        };
        let of_thread = |thread: usize| {
            trace.threads[thread]
                .steps
                .iter()
                .map(move |step| (thread, step))
        };
        let mut steps: Vec<(usize, &Step)> = rank.threads.clone().flat_map(of_thread).collect();
        steps.sort_by_key(|(_, step)| step.time);
        let mut team = Team {
            tree: &trace.tree,
            rates,
            leader: None,
            busy: foldhash::HashMap::default(),
            crowds: BTreeMap::new(),
            helping: (0, 0.0),
        };
        for (thread, step) in steps {
            match thread == leader {
                true => team.move_leader(step.path()),
                false => {
                    team.move_other(thread, step.path().filter(|_| step.kind != StepKind::Wait))
                }
            }
            pace.set(step.time, team.rate());
        }
        pace
    }

    pub fn duration(&self, recorded: Range<Time>) -> f64 {
        self.until(recorded.end) - self.until(recorded.start)
    }

    fn until(&self, time: Time) -> f64 {
        let after = self.0.partition_point(|piece| piece.since <= time);
        self.0[after.saturating_sub(1)].until(time)
    }

    fn set(&mut self, since: Time, rate: f64) {
        if let Some(last) = self.0.last().filter(|last| last.rate != rate) {
            let before = last.until(since);
            self.0.push(Piece {
                since,
                before,
                rate,
            });
        }
    }
}

impl Piece {
    fn until(&self, time: Time) -> f64 {
        self.before + (time - self.since) as f64 * self.rate
    }
}

/// Where a rank's threads are at one moment.
struct Team<'a> {
    tree: &'a Tree,
    rates: &'a [f64],
    leader: Option<PathId>,
    busy: foldhash::HashMap<usize, PathId>,
    /// How many of them are in each path.
    crowds: BTreeMap<PathId, i32>,
    /// How many of the busy threads are inside the leader's region, and the sum of their rates.
    helping: (i32, f64),
}

impl Team<'_> {
    fn rate(&self) -> f64 {
        match self.helping {
            (0, _) => self.leader.map_or(1.0, |path| self.rates[path as usize]),
            (threads, sum) => sum / f64::from(threads),
        }
    }

    fn move_leader(&mut self, path: Option<PathId>) {
        self.leader = path;
        let crowds = self.crowds.iter();
        let helpers = crowds.filter_map(|(&path, &more)| Some((more, self.rate_if_helping(path)?)));
        self.helping = helpers.fold((0, 0.0), |(threads, sum), (more, rate)| {
            (threads + more, sum + f64::from(more) * rate)
        });
    }

    fn move_other(&mut self, thread: usize, path: Option<PathId>) {
        let left = match path {
            Some(path) => self.busy.insert(thread, path),
            None => self.busy.remove(&thread),
        };
        for (path, sign) in [(left, -1), (path, 1)] {
            let Some(path) = path else { continue };
            let crowd = self.crowds.entry(path).or_default();
            *crowd += sign;
            if *crowd == 0 {
                self.crowds.remove(&path);
            }
            if let Some(rate) = self.rate_if_helping(path) {
                self.helping = (
                    self.helping.0 + sign,
                    self.helping.1 + f64::from(sign) * rate,
                );
            }
        }
    }

    fn rate_if_helping(&self, path: PathId) -> Option<f64> {
        let is_inside = |outer| {
            self.tree
                .ancestors(path as usize)
                .any(|path| path == outer as usize)
        };
        self.leader
            .is_none_or(is_inside)
            .then(|| self.rates[path as usize])
    }
}
