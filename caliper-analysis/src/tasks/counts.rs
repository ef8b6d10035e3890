//! How many tasks were submitted, ready and running over time.

use crate::trace::Time;
use crate::trace::tasks::TaskGraph;

/// They hold from `time` until the next entry.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub time: Time,
    /// Created and not ended.
    pub submitted: i32,
    /// Free to start, and not started.
    pub ready: i32,
    pub running: i32,
}

impl Counts {
    pub fn are_few_ready(&self, workers: usize) -> bool {
        (self.ready as usize) < workers
    }

    /// A worker is idle, and there is no task for it.
    pub fn starves(&self, workers: usize) -> bool {
        ((self.ready + self.running) as usize) < workers
    }
}

/// The last entry is all zeros.
pub fn over_time(graph: &TaskGraph) -> Vec<Counts> {
    let mut changes: Vec<(Time, [i8; 3])> = Vec::new();
    for task in &graph.tasks {
        changes.extend([(task.created, [1, 0, 0]), (task.end, [-1, 0, 0])]);
        changes.extend([(task.ready, [0, 1, 0]), (task.start, [0, -1, 0])]);
    }
    for time in graph.segments.iter().map(|segment| &segment.time) {
        changes.extend([(time.start, [0, 0, 1]), (time.end, [0, 0, -1])]);
    }
    changes.sort_unstable_by_key(|change| change.0);
    let mut now = Counts::default();
    let apply = |changes: &[(Time, [i8; 3])]| {
        for &(time, [submitted, ready, running]) in changes {
            now.time = time;
            now.submitted += i32::from(submitted);
            now.ready += i32::from(ready);
            now.running += i32::from(running);
        }
        now
    };
    changes.chunk_by(|a, b| a.0 == b.0).map(apply).collect()
}

/// The time from the first start of a task on during which `holds`.
pub fn time_while(graph: &TaskGraph, counts: &[Counts], holds: impl Fn(&Counts) -> bool) -> Time {
    let stretches = counts.windows(2).filter(|pair| holds(&pair[0]));
    let from = |counts: Counts| counts.time.max(graph.time.start);
    stretches.map(|pair| from(pair[1]) - from(pair[0])).sum()
}
