//! What limits a task graph's speed. The definitions follow StarVZ's, on exclusive time.

mod chains;
pub mod counts;

#[cfg(test)]
mod tests;

use std::borrow::Borrow;

use caliper_data::unit::ratio;
use serde::Serialize;

use crate::cores::SharedCores;
use crate::paths::largest_first;
use crate::trace::tasks::{TaskGraph, TaskId};
use crate::trace::{Time, seconds};
use chains::Simulation;
use counts::Counts;

/// Times are seconds.
#[derive(Serialize)]
pub struct TaskReport {
    format_version: u32,
    pub file: String,
    pub rank: u32,
    pub tasks: usize,
    pub edges: usize,
    pub waits: usize,
    pub depth: i64,
    pub makespan: f64,
    /// The sum of all tasks' exclusive times.
    pub work: f64,
    pub area_bound: f64,
    pub critical_path_bound: f64,
    /// With fewer ready tasks than workers.
    pub few_ready: f64,
    /// With fewer ready tasks than idle workers.
    pub starved: f64,
    pub imbalance: Imbalance,
    pub workers: Vec<Worker>,
    /// Most time first.
    pub types: Vec<TaskType>,
    pub predictions: Vec<Prediction>,
    /// Furthest above its type's threshold first.
    pub outliers: Vec<Listed>,
    /// In order. `time` is what the task adds to the path; one that is split comes more than once.
    pub critical_path: Vec<Listed>,
    /// Like `file`, it is for the caller to fill in, who has the trace.
    pub shared_cores: Option<SharedCores>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Worker {
    pub thread: u32,
    pub tasks: usize,
    pub time: f64,
    pub idle_share: f64,
}

/// Of the workers' times.
#[derive(Serialize)]
pub struct Imbalance {
    /// (max - mean) / max × n / (n - 1).
    pub share: Option<f64>,
    /// max - mean.
    pub saving: f64,
    /// max / mean.
    pub value: Option<f64>,
    pub deviation: Option<f64>,
}

#[derive(Serialize)]
pub struct TaskType {
    #[serde(rename = "type")]
    pub name: String,
    pub tasks: usize,
    pub time: f64,
    pub median: f64,
    pub max: f64,
    /// Q3 + 1.5 (Q3 - Q1). Longer tasks are outliers.
    pub threshold: f64,
    pub outliers: usize,
    pub on_critical_path: f64,
}

#[derive(Serialize)]
pub struct Prediction {
    pub workers: u32,
    pub makespan: f64,
}

#[derive(Serialize)]
pub struct Listed {
    pub task: TaskId,
    #[serde(rename = "type")]
    pub kind: String,
    pub thread: u32,
    pub start: f64,
    pub time: f64,
}

impl TaskReport {
    /// `counts` is from [`counts::over_time`] or [`counts::stream`]. `predicted` lists numbers of workers.
    pub fn new(
        graph: &TaskGraph,
        counts: impl IntoIterator<Item = impl Borrow<Counts>>,
        predicted: &[u32],
    ) -> Self {
        let workers = workers(graph);
        let lacks = |at: &Counts| [at.are_few_ready(workers.len()), at.starves(workers.len())];
        let [few_ready, starved] = counts::times_while(graph, counts, lacks).map(seconds);
        let predictions = predict(graph, predicted);
        let path = chains::critical_path(graph);
        let work = seconds(graph.tasks.iter().map(|task| task.exclusive).sum());
        let mut types = types(graph, &path);
        let mut outliers = Vec::new();
        for (id, task) in (0..).zip(&graph.tasks) {
            let kind = &mut types[task.kind as usize];
            let excess = seconds(task.exclusive) - kind.threshold;
            if excess > 0.0 {
                kind.outliers += 1;
                outliers.push((excess, listed(graph, id, task.exclusive)));
            }
        }
        largest_first(&mut outliers, |outlier| outlier.0);
        types.retain(|kind| kind.tasks > 0);
        largest_first(&mut types, |kind| kind.time);
        Self {
            file: String::new(),
            rank: graph.rank,
            tasks: graph.tasks.len(),
            edges: graph.edges.len(),
            waits: graph.waits.len(),
            depth: chains::depth(graph),
            makespan: seconds(graph.time.end - graph.time.start),
            work,
            area_bound: work / workers.len().max(1) as f64,
            critical_path_bound: seconds(path.iter().map(|step| step.1).sum()),
            few_ready,
            starved,
            imbalance: Imbalance::of(&workers),
            workers,
            types,
            predictions,
            outliers: outliers.into_iter().map(|outlier| outlier.1).collect(),
            critical_path: (path.iter().map(|&(task, time)| listed(graph, task, time))).collect(),
            shared_cores: None,
            notes: graph.notes.clone(),
            format_version: crate::paths::JSON_VERSION,
        }
    }
}

fn predict(graph: &TaskGraph, predicted: &[u32]) -> Vec<Prediction> {
    let simulation = Simulation::new(graph);
    let predict = |&workers: &u32| Prediction {
        workers,
        makespan: seconds(simulation.makespan(workers)),
    };
    predicted.iter().map(predict).collect()
}

fn listed(graph: &TaskGraph, task: TaskId, time: Time) -> Listed {
    Listed {
        task,
        kind: graph.type_of(task).to_owned(),
        thread: graph.task(task).thread,
        start: seconds(graph.task(task).start),
        time: seconds(time),
    }
}

fn workers(graph: &TaskGraph) -> Vec<Worker> {
    let mut threads: Vec<u32> = graph.tasks.iter().map(|task| task.thread).collect();
    threads.sort_unstable();
    let up_to = |thread| threads.partition_point(|&other| other <= thread);
    let makespan = graph.time.end - graph.time.start;
    let workers = graph.workers().map(|segments| {
        let time: Time = segments.iter().map(|it| it.time.end - it.time.start).sum();
        let thread = segments[0].thread;
        Worker {
            thread,
            tasks: up_to(thread) - thread.checked_sub(1).map_or(0, up_to),
            time: seconds(time),
            idle_share: (makespan - time) as f64 / makespan.max(1) as f64,
        }
    });
    let busy: Vec<_> = workers.collect();
    // The trace does not know these, so they get the next numbers.
    let idle =
        (busy.last().map_or(0, |last| last.thread).saturating_add(1)..=u32::MAX).map(|thread| {
            Worker {
                thread,
                tasks: 0,
                time: 0.0,
                idle_share: 1.0,
            }
        });
    let idle = idle.take((graph.largest_pool as usize).saturating_sub(busy.len()));
    busy.into_iter().chain(idle).collect()
}

/// In the order of [`TaskGraph::types`], with no outliers counted yet.
fn types(graph: &TaskGraph, path: &[(TaskId, Time)]) -> Vec<TaskType> {
    let mut times = vec![(Vec::new(), 0); graph.types.len()];
    for task in &graph.tasks {
        times[task.kind as usize].0.push(task.exclusive);
    }
    for &(task, time) in path {
        times[graph.task(task).kind as usize].1 += time;
    }
    let describe = |(name, (mut times, on_path)): (&String, (Vec<Time>, Time))| {
        times.sort_unstable();
        let [low, median, high, max] = [0.25, 0.5, 0.75, 1.0].map(|at| quantile(&times, at));
        TaskType {
            name: name.clone(),
            tasks: times.len(),
            time: seconds(times.iter().sum()),
            median: median / 1e9,
            max: max / 1e9,
            threshold: (high + 1.5 * (high - low)) / 1e9,
            outliers: 0,
            on_critical_path: seconds(on_path),
        }
    };
    graph.types.iter().zip(times).map(describe).collect()
}

/// Interpolated between neighbours, as R and NumPy do by default.
fn quantile(sorted: &[Time], share: f64) -> f64 {
    let place = share * sorted.len().saturating_sub(1) as f64;
    let at = |place: f64| sorted.get(place as usize).map_or(0.0, |&time| time as f64);
    at(place.floor()) + place.fract() * (at(place.ceil()) - at(place.floor()))
}

impl Imbalance {
    fn of(workers: &[Worker]) -> Self {
        let (times, count) = (|| workers.iter().map(|it| it.time), workers.len() as f64);
        let (mean, max) = (times().sum::<f64>() / count, times().fold(0.0, f64::max));
        let squares = times().map(|time| (time - mean).powi(2)).sum();
        Self {
            share: ratio((max - mean) * count, max * (count - 1.0)),
            saving: max - mean,
            value: ratio(max, mean),
            deviation: ratio(squares, count - 1.0).map(f64::sqrt),
        }
    }
}
