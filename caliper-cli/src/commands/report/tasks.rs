//! What the viewer is given of a task graph. `viewer/tasks/types.js` mirrors it.
//!
//! The times in the tables are nanoseconds since the first start of a task.

use std::collections::BTreeMap;
use std::ops::Range;

use caliper_analysis::tasks::{TaskReport, counts};
use caliper_analysis::trace::tasks::TaskGraph;
use caliper_analysis::trace::{Selection, Time, Trace};
use caliper_data::text::{counted, printable};
use serde::Serialize;

use super::columns::{Columns, position};
use super::screens::SCREEN_LIMIT;
use crate::commands;
use crate::output::Screen;

/// Beyond this, the viewer no longer follows the mouse.
const MAX_TASKS: usize = 250_000;
const PREDICTED_WORKERS: [u32; 6] = [1, 2, 4, 8, 16, 32];

#[derive(Serialize)]
pub struct Tasks {
    /// Without its lists of tasks, which are flags in `tasks`.
    analysis: TaskReport,
    /// What `cali tasks` prints.
    screen: Screen,
    /// Of the first task, since the start of the trace. The viewer adds it to each time that it shows.
    origin: Time,
    types: Vec<String>,
    /// Ascending by tag, each from its first start to its last end.
    iterations: Vec<(String, Time, Time)>,
    tasks: Columns<11>,
    /// By row, then by time. A row is a position in the analysis's workers.
    segments: Columns<4>,
    waits: Columns<3>,
    counts: Columns<5>,
}

impl Tasks {
    /// Those of the first selected rank that has any.
    pub fn of(trace: &Trace, selection: &Selection, notes: &mut Vec<String>) -> Option<Self> {
        let ranks = trace.ranks.iter().filter(|it| selection.has_rank(it.rank));
        let mut ranks = ranks.filter(|rank| !rank.tasks.is_empty());
        let graph = TaskGraph::of(ranks.next()?)?;
        if graph.tasks.len() > MAX_TASKS {
            notes.push(format!(
                "no task views: {} are more than the limit of {MAX_TASKS}; `cali tasks` analyses them all",
                counted(graph.tasks.len(), "task")
            ));
            return None;
        }
        if ranks.next().is_some() {
            let rank = graph.rank;
            notes.push(format!(
                "the page Tasks shows rank {rank}; --ranks chooses another"
            ));
        }
        notes.extend_from_slice(&graph.notes);
        Some(Self::new(&graph, trace))
    }

    fn new(graph: &TaskGraph, trace: &Trace) -> Self {
        let over_time = counts::over_time(graph);
        let mut analysis = TaskReport::new(graph, &over_time, &PREDICTED_WORKERS);
        let screen = commands::tasks::screen(&analysis, trace, &SCREEN_LIMIT);
        (analysis.types.iter_mut()).for_each(|kind| kind.name = printable(&kind.name));
        let (zero, workers) = (graph.time.start, analysis.workers.len());
        let row = |thread| {
            analysis
                .workers
                .binary_search_by_key(&thread, |it| it.thread)
        };

        let mut segments = Columns::new(["task", "row", "start", "end"]);
        for (row, own) in (0..).zip(graph.workers()) {
            for segment in own {
                let Range { start, end } = segment.time;
                segments.push([segment.task.into(), row, start - zero, end - zero]);
            }
        }
        let mut waits = Columns::new(["row", "start", "end"]);
        for wait in &graph.waits {
            if let Ok(row) = row(wait.thread) {
                waits.push([row as i64, wait.time.start - zero, wait.time.end - zero]);
            }
        }
        let mut counts = Columns::new(["time", "submitted", "ready", "few", "starved"]);
        for at in over_time {
            let (few, starved) = (at.are_few_ready(workers), at.starves(workers));
            let (submitted, ready) = (at.submitted.into(), at.ready.into());
            counts.push([at.time - zero, submitted, ready, few.into(), starved.into()]);
        }
        let iterations = iterations(graph);
        let tasks = task_table(graph, &analysis, &iterations);
        (analysis.outliers, analysis.critical_path) = Default::default();
        let shifted = |(tag, time): &(u64, Range<Time>)| {
            (tag.to_string(), time.start - zero, time.end - zero)
        };
        Self {
            analysis,
            screen,
            origin: zero,
            types: graph.types.iter().map(|name| printable(name)).collect(),
            iterations: iterations.iter().map(shifted).collect(),
            tasks,
            segments,
            waits,
            counts,
        }
    }
}

fn iterations(graph: &TaskGraph) -> Vec<(u64, Range<Time>)> {
    let mut spans = BTreeMap::new();
    for task in &graph.tasks {
        if let Some(tag) = task.iteration {
            let span = spans.entry(tag).or_insert(task.start..task.end);
            *span = span.start.min(task.start)..span.end.max(task.end);
        }
    }
    spans.into_iter().collect()
}

fn task_table(
    graph: &TaskGraph,
    analysis: &TaskReport,
    iterations: &[(u64, Range<Time>)],
) -> Columns<11> {
    let mut flags = vec![[0; 2]; graph.tasks.len()];
    for (flag, listed) in [&analysis.outliers, &analysis.critical_path]
        .iter()
        .enumerate()
    {
        (listed.iter()).for_each(|listed| flags[listed.task as usize][flag] = 1);
    }
    let mut table = Columns::new([
        "type",
        "created",
        "ready",
        "start",
        "end",
        "time",
        "priority",
        "iteration",
        "cause",
        "outlier",
        "critical",
    ]);
    let zero = graph.time.start;
    for (task, [outlier, critical]) in graph.tasks.iter().zip(flags) {
        let row = |tag| iterations.partition_point(|iteration| iteration.0 < tag) as u32;
        table.push([
            task.kind.into(),
            task.created - zero,
            task.ready - zero,
            task.start - zero,
            task.end - zero,
            task.exclusive,
            task.priority,
            position(task.iteration.map(row)),
            position(task.cause),
            outlier,
            critical,
        ]);
    }
    table
}
