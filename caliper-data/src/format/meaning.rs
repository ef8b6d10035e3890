//! What a file's numeric columns mean. Caliper names a column after the query that made it, such
//! as `inclusive#sum#time.duration`, and the names have changed between its releases.

use super::names;
use crate::profile::column::{self, Merge};

/// A numeric column as the file declares it.
#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    pub alias: Option<String>,
    pub unit: Option<String>,
}

pub enum Meaning {
    Rank,
    Thread,
    Iteration,
    Metric(Metric),
    /// Counters and identifiers that mean nothing once rows are merged.
    Bookkeeping,
}

pub struct Metric {
    pub name: String,
    /// How two rows of one path and rank become one.
    pub merge: Merge,
    pub unit: Unit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Divide by this to get seconds; 1 for what is no time.
    PerSecond(f64),
    /// Early releases of Caliper count whole microseconds and later ones seconds, without saying.
    Unstated,
}

const BOOKKEEPING: [&str; 8] = [
    names::NODE_ORDER,
    names::THREAD,
    "aggregate.slot",
    "omp.thread.id",
    "pthread.id",
    "loop.iterations",
    "loop.start_iteration",
    "cali.sampler.pc",
];
const BOOKKEEPING_PREFIXES: [&str; 5] = [
    "event.",
    "iteration#",
    "timeseries.",
    "time.offset",
    "time.timestamp",
];

impl Field {
    /// The name that Hatchet shows.
    pub fn title(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.name)
    }

    /// The measured attribute, without the operations on it.
    fn base(&self) -> &str {
        self.name.rsplit('#').next().unwrap_or_default()
    }

    fn has_operation(&self, wanted: &[&str]) -> bool {
        let mut operations = self.name.rsplit('#').skip(1);
        operations.any(|operation| wanted.contains(&operation))
    }

    fn is_duration(&self) -> bool {
        matches!(self.base(), "time.duration" | "time.duration.ns")
    }

    fn is_statistic(&self) -> bool {
        let statistics = ["min#", "max#", "avg#"];
        statistics.iter().any(|start| self.name.starts_with(start))
    }

    fn time_unit(&self) -> Unit {
        Unit::PerSecond(match self.unit.as_deref() {
            Some("nsec" | "ns") => 1e9,
            Some("usec" | "us") => 1e6,
            Some("msec" | "ms") => 1e3,
            Some(_) => 1.0,
            None if !self.is_duration() || self.has_operation(&["scale", "iscale"]) => 1.0,
            None if self.name.ends_with(".ns") => 1e9,
            None => return Unit::Unstated,
        })
    }

    fn metric(&self, name: &str) -> Meaning {
        let merge = if self.name.starts_with("min#") {
            Merge::Min
        } else if self.name.starts_with("max#") {
            Merge::Max
        } else {
            column::of(name).over_threads.unwrap_or(Merge::Sum)
        };
        let unit = if [column::TIME, column::INCLUSIVE].contains(&name) {
            self.time_unit()
        } else {
            Unit::PerSecond(1.0)
        };
        let name = name.to_owned();
        Meaning::Metric(Metric { name, merge, unit })
    }

    pub fn meaning_in_our_file(&self) -> Meaning {
        match self.title() {
            names::RANK => Meaning::Rank,
            names::THREAD => Meaning::Thread,
            names::ITERATION => Meaning::Iteration,
            names::NODE_ORDER => Meaning::Bookkeeping,
            names::CALLS => self.metric(column::COUNT),
            title => self.metric(names::original_metric(title)),
        }
    }

    /// `raw` says whether the file has a column that [is raw time](Self::is_raw_time).
    pub fn meaning_in_calipers_file(&self, raw: bool) -> Meaning {
        let base = self.base();
        let is_visits = matches!(base, "region.count" | "rc.count");
        let keeps_books = |name: &str| {
            BOOKKEEPING.contains(&name)
                || BOOKKEEPING_PREFIXES
                    .iter()
                    .any(|start| name.starts_with(start))
        };
        match self.title() {
            names::RANK | "rank" => Meaning::Rank,
            _ if keeps_books(base) || keeps_books(&self.name) => Meaning::Bookkeeping,
            names::CALLS => self.metric(column::COUNT),
            column::COUNT if raw => self.metric("snapshots"),
            title @ (column::TIME | column::INCLUSIVE) => self.metric(title),
            title if self.alias.is_some() => self.metric(title),
            // These are over the intervals between snapshots, not over visits.
            _ if self.is_statistic() && (self.is_duration() || is_visits) => Meaning::Bookkeeping,
            _ if is_visits => self.metric(column::COUNT),
            _ if self.is_duration() && self.has_operation(&["inclusive", "iscale"]) => {
                self.metric(column::INCLUSIVE)
            }
            _ if self.is_duration() => self.metric(column::TIME),
            title => self.metric(title),
        }
    }

    /// Whether the column comes straight from Caliper's timer. Beside such a column, `count`
    /// counts snapshots or samples, not visits.
    pub fn is_raw_time(&self) -> bool {
        self.is_duration() && self.alias.is_none()
    }
}
