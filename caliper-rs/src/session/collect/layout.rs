//! From totals by interned path to the rows of a lane.

use std::borrow::Cow;

use caliper_data::format;
use caliper_data::profile::{Header, Lane, Part, column, tell_apart};
use foldhash::HashMap;

use crate::recorder::intern::{Labelled, Name, Path};
use crate::recorder::{PathTotals, Totals};

const ASYNC: [&str; 4] = [
    column::POLLS,
    column::LONGEST_POLL,
    column::RUNNING,
    column::AWAITING,
];

/// Where each path and metric goes in a lane.
pub struct Layout {
    pub header: Header,
    pub paths: HashMap<&'static Path, usize>,
    metrics: HashMap<&'static Name, usize>,
    seconds_per_tick: f64,
}

impl Layout {
    pub fn new(header: Header, all: &Totals, seconds_per_tick: f64) -> Self {
        let functions = all.paths.values().filter_map(|at| at.path.name.function);
        let names = tell_apart(functions, &Default::default());
        Labelled::resolve(all.paths.values().filter_map(|at| at.path.name.construct));
        let name = |path: &Path| {
            (path.name.function)
                .map_or(path.shown().0, |it| &names[it])
                .to_owned()
        };
        Self::named(header, all, seconds_per_tick, name)
    }

    /// No two paths share a row.
    pub fn by_number(header: Header, all: &Totals, seconds_per_tick: f64) -> Self {
        Self::named(header, all, seconds_per_tick, |path| {
            path.number.to_string()
        })
    }

    fn named(
        mut header: Header,
        all: &Totals,
        seconds_per_tick: f64,
        name: impl Fn(&Path) -> String,
    ) -> Self {
        let (mut paths, mut metrics) = (HashMap::default(), HashMap::default());
        if all
            .paths
            .values()
            .any(|at| at.path.name.construct.is_some())
        {
            header.columns.push(column::BUSIEST.to_owned());
        }
        if all
            .paths
            .values()
            .any(|at| at.running_and_awaiting().is_some())
        {
            header.columns.extend(ASYNC.map(str::to_owned));
        }
        let ours = header.columns.len();
        for totals in all.paths.values().filter(|at| !at.path.is_root()) {
            let (path, function) = (totals.path, totals.path.name.function);
            let index = header
                .tree
                .insert(paths.get(path.parent).copied(), &name(path));
            function.inspect(|function| header.tree.set_function(index, function));
            if let (_, Some(source)) = path.shown() {
                header.tree.set_source(index, source);
            }
            header.tree.set_kind(index, path.name.kind);
            paths.insert(path, index);
            if !totals.lengths.is_empty() {
                let visits = header.visits.entry(index).or_default();
                visits.merge(&totals.lengths.in_seconds(seconds_per_tick));
            }
            for &(name, _) in &totals.metrics {
                metrics
                    .entry(name)
                    .or_insert_with(|| add_column(&mut header, name, ours));
            }
        }
        Self {
            header,
            paths,
            metrics,
            seconds_per_tick,
        }
    }

    pub fn lane(&self, rank: u32, part: Part, totals: &Totals) -> Lane {
        let mut lane = match part {
            Part::Whole => Lane::zeroed(rank, &self.header),
            _ => Lane::sparse(rank, &self.header),
        };
        let is_whole = part == Part::Whole;
        lane.part = part;
        let errors =
            (self.header.column(column::TIME_ERROR)).zip(self.header.column(column::TIME_MARGIN));
        let busiest = self.header.column(column::BUSIEST);
        let has_async = self.header.column(column::RUNNING).is_some();
        let of_async = ASYNC.map(|name| self.header.column(name).filter(|_| has_async));
        let percentiles =
            column::PERCENTILES.map(|(name, share)| (self.header.column(name), share));
        for (path, at) in self.rows(totals) {
            let row = lane.row_mut(path);
            row[..column::ALWAYS.len()].copy_from_slice(&self.built_in(&at, is_whole));
            if let Some((error, margin)) = errors {
                row[margin] = at.margin() * self.seconds_per_tick;
                row[error] = at.variance.sqrt() * self.seconds_per_tick;
            }
            if let Some(busiest) = busiest {
                row[busiest] = at.workers(false).max_rank.into();
            }
            if let Some(ticks) = at.running_and_awaiting() {
                let [longest, running, awaiting] =
                    [at.slices.longest, ticks[0], ticks[1]].map(|it| it * self.seconds_per_tick);
                for (column, value) in
                    of_async
                        .iter()
                        .zip([at.slices.count as f64, longest, running, awaiting])
                {
                    column.inspect(|&column| row[column] = value);
                }
            }
            let lengths = at.lengths.in_seconds(self.seconds_per_tick);
            for (column, share) in percentiles {
                if let Some((column, seconds)) = column.zip(lengths.percentile(share)) {
                    let [least, most] = [at.shortest.unwrap_or(0.0), at.longest]
                        .map(|it| it * self.seconds_per_tick);
                    row[column] = seconds.max(least).min(most);
                }
            }
            for (name, value) in &at.metrics {
                if let Some(&column) = self.metrics.get(name) {
                    row[column] = *value;
                }
            }
        }
        for (at, name) in self.header.columns.iter().enumerate() {
            // The recorder knows the other standard columns for whole subtrees already.
            let is_per_path = name == column::INCLUSIVE
                || (at >= column::ALWAYS.len() && !ASYNC.contains(&name.as_str()));
            let column = column::of(name);
            if let Some(merge) = column
                .over_paths
                .filter(|_| column.is_inclusive && is_per_path)
            {
                self.fold_subtrees(&mut lane, at, merge);
            }
        }
        lane
    }

    /// A region that the user named like a function beside it shares that function's row.
    fn rows<'a>(&self, totals: &'a Totals) -> HashMap<usize, Cow<'a, PathTotals>> {
        let mut rows = HashMap::<usize, Cow<PathTotals>>::default();
        for at in totals.paths.values() {
            if let Some(&path) = self.paths.get(at.path) {
                let shared = rows.entry(path).and_modify(|row| row.to_mut().append(at));
                shared.or_insert(Cow::Borrowed(at));
            }
        }
        rows
    }

    /// In the order of [`column::ALWAYS`]; `time (inc)` starts as `time`.
    fn built_in(&self, at: &PathTotals, is_whole: bool) -> [f64; column::ALWAYS.len()] {
        let seconds = |ticks: f64| ticks * self.seconds_per_tick;
        let workers = at.workers(is_whole);
        [
            seconds(at.time),
            seconds(at.time),
            seconds(at.wall),
            seconds(at.wait),
            at.visits as f64,
            seconds(at.shortest.unwrap_or(0.0)),
            seconds(at.mean_visit()),
            seconds(at.longest),
            workers.ranks.into(),
            seconds(workers.min),
            seconds(workers.mean()),
            seconds(workers.max),
        ]
    }

    fn fold_subtrees(&self, lane: &mut Lane, column: usize, merge: column::Merge) {
        for path in lane.paths().rev().collect::<Vec<_>>() {
            if let Some(parent) = self.header.tree.parent(path) {
                lane.row_mut(parent)[column] =
                    merge.apply(lane.row(parent)[column], lane.row(path)[column]);
            }
        }
    }
}

/// So is the name that a taken one is changed to, or two metrics could get one column.
fn is_taken(name: &str, ours: &[String]) -> bool {
    let name = name.trim_start_matches("user.");
    let is_free = column::is_lent(name) && !ours.iter().any(|it| it == name);
    (column::is_built_in(name) && !is_free)
        || format::is_taken_column(name)
        || column::of(name).is_inclusive
}

/// The header's first columns are `ours`.
fn add_column(header: &mut Header, metric: &Name, ours: usize) -> usize {
    let name = match metric.text {
        text if !metric.is_marker && is_taken(text, &header.columns[..ours]) => {
            format!(
                "user.{}",
                text.replace("(inc)", "inc")
                    .replace("inclusive#", "inclusive ")
            )
        }
        text => text.to_owned(),
    };
    header.column(&name).unwrap_or_else(|| {
        header.columns.push(name);
        header.columns.len() - 1
    })
}
