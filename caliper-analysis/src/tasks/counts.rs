//! How many tasks were submitted, ready and running over time.

use std::borrow::Borrow;

use crate::trace::Time;
use crate::trace::tasks::{Segment, Task, TaskGraph};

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
    stream(graph).collect()
}

/// As [`over_time`], in a fifth of the memory.
pub fn stream(graph: &TaskGraph) -> impl Iterator<Item = Counts> + use<> {
    let of_tasks = |time: fn(&Task) -> Time| graph.tasks.iter().map(time).collect();
    let of_segments = |time: fn(&Segment) -> Time| graph.segments.iter().map(time).collect();
    let times: [Vec<Time>; 6] = [
        of_tasks(|task| task.created),
        of_tasks(|task| task.end),
        of_tasks(|task| task.ready),
        of_tasks(|task| task.start),
        of_segments(|segment| segment.time.start),
        of_segments(|segment| segment.time.end),
    ];
    // Each with how many of its times have passed.
    let mut lists = times.map(|mut times| {
        times.sort_unstable();
        (times, 0)
    });
    std::iter::from_fn(move || {
        let next = lists
            .iter()
            .filter_map(|(times, passed)| times.get(*passed));
        let time = *next.min()?;
        let [created, ended, ready, started, resumed, paused] =
            lists.each_mut().map(|(times, passed)| {
                *passed += times[*passed..]
                    .iter()
                    .take_while(|&&at| at == time)
                    .count();
                *passed as i32
            });
        Some(Counts {
            time,
            submitted: created - ended,
            ready: ready - started,
            running: resumed - paused,
        })
    })
}

/// For each condition, the time from the first start of a task on during which it holds.
pub fn times_while<const N: usize>(
    graph: &TaskGraph,
    counts: impl IntoIterator<Item = impl Borrow<Counts>>,
    holds: impl Fn(&Counts) -> [bool; N],
) -> [Time; N] {
    let (mut times, mut since, mut held) = ([0; N], graph.time.start, [false; N]);
    for counts in counts {
        let now = counts.borrow().time.max(since);
        for (time, _) in times.iter_mut().zip(held).filter(|(_, held)| *held) {
            *time += now - since;
        }
        (since, held) = (now, holds(counts.borrow()));
    }
    times
}
