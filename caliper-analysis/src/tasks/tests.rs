//! Planted task graphs. Times are microseconds.

use caliper_data::trace::{JOINED_TYPE, Record, TaskRecord};

use super::{TaskReport, counts};
use crate::trace::fixture::Script;
use crate::trace::tasks::TaskGraph;
use crate::trace::tests::loaded;

const GROUP: u64 = 100;

struct Tasks(Script);

impl Tasks {
    /// Threads 0 to 2, which all know `types`.
    fn new(types: &[&str]) -> Self {
        let mut tasks = Self(Script::job(1).remove(0));
        for (thread, name) in (0..3).flat_map(|thread| types.iter().map(move |it| (thread, it))) {
            tasks.at(thread, 0).note(TaskRecord::Type(name.to_string()));
        }
        tasks.at(0, 0);
        tasks
    }

    fn at(&mut self, thread: u32, time: u64) -> &mut Self {
        self.0.thread = thread;
        self.0.until(time);
        self
    }

    fn note(&mut self, record: TaskRecord) -> &mut Self {
        self.0.record(Record::Task(record));
        self
    }

    fn create(&mut self, task: u64, kind: u32, priority: i64, after: &[u64]) -> &mut Self {
        self.note(TaskRecord::Create {
            task,
            kind,
            group: GROUP,
            priority,
            iteration: None,
        });
        for &task in after {
            self.note(TaskRecord::After { task });
        }
        self
    }

    fn run(&mut self, task: u64, thread: u32, start: u64, end: u64) -> &mut Self {
        self.at(thread, start).note(TaskRecord::Start { task });
        self.at(thread, end).note(TaskRecord::End)
    }

    fn analyse(self, predicted: &[u32]) -> (TaskGraph, TaskReport) {
        let graph = TaskGraph::of(&loaded(&[self.0]).ranks[0]).unwrap();
        let report = TaskReport::new(&graph, counts::over_time(&graph), predicted);
        (graph, report)
    }
}

fn micros<const N: usize>(seconds: [f64; N]) -> [f64; N] {
    seconds.map(|seconds| (seconds * 1e9).round() / 1e3)
}

fn predictions(report: &TaskReport) -> Vec<f64> {
    let makespans = report.predictions.iter();
    makespans.map(|it| micros([it.makespan])[0]).collect()
}

#[test]
fn the_workers_of_a_pool_count_without_a_task() {
    let mut tasks = Tasks::new(&["only"]);
    tasks
        .create(1, 0, 0, &[])
        .at(1, 0)
        .note(TaskRecord::Pool(4));
    tasks.run(1, 1, 0, 40);
    let (_, report) = tasks.analyse(&[]);
    let idle: Vec<_> = report.workers.iter().map(|it| it.idle_share).collect();
    assert_eq!(idle, [0.0, 1.0, 1.0, 1.0]);
    assert_eq!(micros([report.area_bound]), [10.0]);
}

#[test]
fn a_diamond_has_its_planted_figures() {
    let mut tasks = Tasks::new(&["edge", "middle"]);
    tasks.create(1, 0, 0, &[]).create(2, 1, 0, &[1]);
    tasks.create(3, 1, 0, &[1]).create(4, 0, 0, &[2, 3, 3]);
    tasks.run(1, 1, 10, 20).run(2, 1, 20, 60);
    tasks.run(3, 2, 45, 70).run(4, 2, 100, 110);
    let (graph, report) = tasks.analyse(&[1, 2, 8]);

    assert_eq!((report.tasks, report.edges, report.depth), (4, 4, 3));
    let bounds = [report.area_bound, report.critical_path_bound];
    assert_eq!(micros([report.makespan, report.work]), [100.0, 85.0]);
    assert_eq!(micros(bounds), [42.5, 60.0]);
    let idle: Vec<_> = report
        .workers
        .iter()
        .map(|it| (it.tasks, it.idle_share))
        .collect();
    assert_eq!(idle, [(2, 0.5), (2, 0.65)]);
    // Both workers have a task, running or ready, only from 20 to 60.
    assert_eq!(micros([report.few_ready, report.starved]), [100.0, 60.0]);
    assert_eq!(predictions(&report), [85.0, 60.0, 60.0]);
    let path: Vec<_> = report.critical_path.iter().map(|it| it.task).collect();
    assert_eq!(path, [0, 1, 3]);
    // The chain that was observed is not the critical path.
    assert_eq!(
        (graph.task(3).cause, graph.task(3).ready),
        (Some(2), 70_000)
    );
    let imbalance = &report.imbalance;
    assert!((imbalance.share.unwrap() - 0.3).abs() < 1e-9);
    assert!((imbalance.value.unwrap() - 50.0 / 42.5).abs() < 1e-9);
    let times = [imbalance.saving, imbalance.deviation.unwrap()];
    assert_eq!(micros(times), [7.5, 10.607]);
}

#[test]
fn nested_tasks_count_no_time_twice() {
    let mut tasks = Tasks::new(&[JOINED_TYPE]);
    tasks.note(TaskRecord::Start { task: 9 }).at(0, 10);
    tasks.create(1, 0, 0, &[]).create(2, 0, 0, &[]);
    tasks.note(TaskRecord::Wait { group: GROUP });
    tasks.run(1, 0, 10, 30).run(2, 1, 15, 65);
    tasks.at(0, 70).note(TaskRecord::End);
    tasks.at(0, 75).note(TaskRecord::End);
    let (graph, report) = tasks.analyse(&[1, 2]);

    let times: Vec<_> = graph.tasks.iter().map(|task| task.exclusive).collect();
    assert_eq!(times, [20_000, 50_000, 15_000]);
    assert_eq!(graph.types, ["<join> in main", "<unknown>"]);
    assert_eq!((report.depth, report.waits, report.edges), (1, 1, 0));
    assert_eq!(micros([report.critical_path_bound]), [65.0]);
    assert_eq!(predictions(&report), [85.0, 65.0]);
    assert!(report.notes[0].starts_with("1 task came from before"));
}

#[test]
fn a_wait_orders_phases_and_serial_code_delays_the_prediction() {
    let mut tasks = Tasks::new(&["phase"]);
    tasks.create(1, 0, 0, &[]).create(2, 0, 0, &[]);
    tasks.note(TaskRecord::Wait { group: GROUP });
    tasks.run(1, 1, 1, 11).run(2, 1, 11, 31);
    tasks.at(0, 32).note(TaskRecord::End);
    tasks.at(0, 82).create(3, 0, 0, &[]).run(3, 1, 83, 88);
    let (graph, report) = tasks.analyse(&[1, 2]);

    assert_eq!((report.depth, graph.task(2).cause), (2, Some(1)));
    assert_eq!(micros([report.critical_path_bound]), [25.0]);
    assert_eq!(predictions(&report), [85.0, 75.0]);
}

#[test]
fn the_prediction_honours_priorities() {
    for (priority, expected) in [(0, 40.0), (1, 30.0)] {
        let mut tasks = Tasks::new(&["task"]);
        tasks.create(1, 0, 0, &[]).create(2, 0, 0, &[]);
        tasks.create(3, 0, priority, &[]).create(4, 0, 0, &[3]);
        tasks.run(1, 1, 1, 11).run(2, 1, 11, 21);
        tasks.run(3, 1, 21, 31).run(4, 1, 31, 51);
        assert_eq!(predictions(&tasks.analyse(&[2]).1), [expected]);
    }
}

#[test]
fn outliers_are_slow_tasks_beyond_the_fence_of_their_own_type() {
    let mut tasks = Tasks::new(&["usual", "long"]);
    let times = [1, 20, 22, 24, 26, 28, 36, 60, 500];
    for (task, time) in (1..).zip(times) {
        tasks.at(0, 0).create(task, u32::from(time == 500), 0, &[]);
        tasks.run(task, 1, task * 1000, task * 1000 + time);
    }
    let (_, report) = tasks.analyse(&[]);
    // The quartiles are 21.5 and 30.
    let usual = &report.types[1];
    assert_eq!(micros([usual.median, usual.threshold]), [25.0, 42.75]);
    let outliers: Vec<_> = report.outliers.iter().map(|it| it.task).collect();
    assert_eq!((outliers, usual.outliers), (vec![7], 1));
}

#[test]
fn a_broken_order_and_a_cut_trace_are_reported() {
    let mut tasks = Tasks::new(&["task"]);
    tasks.create(1, 0, 0, &[]).create(2, 0, 0, &[1]);
    tasks.create(3, 0, 0, &[2]).run(1, 1, 10, 50);
    tasks.at(2, 20).note(TaskRecord::Start { task: 2 });
    let (_, report) = tasks.analyse(&[]);

    assert_eq!((report.tasks, report.edges, report.depth), (2, 1, 1));
    assert_eq!(
        micros([report.critical_path_bound, report.work]),
        [40.0, 70.0]
    );
    let starts = ["1 task never", "1 task had not ended", "1 predecessor had"];
    assert_eq!(report.notes.len(), starts.len());
    assert!((report.notes.iter().zip(starts)).all(|(note, start)| note.starts_with(start)));
}
