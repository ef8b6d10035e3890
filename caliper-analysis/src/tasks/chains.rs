//! The longest chains of a task graph, and its schedule on any number of workers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::trace::Time;
use crate::trace::tasks::{Strand, TaskGraph, TaskId};

/// The longest chain in tasks. A task that waits for tasks of its own counts as their chain.
pub fn depth(graph: &TaskGraph) -> i64 {
    let counts = |strand: &Strand, task| strand.is_first && !graph.task(task).is_split;
    let lengths = chain_lengths(graph, |strand, task| counts(strand, task).into());
    lengths.into_iter().max().unwrap_or(0)
}

/// The heaviest chain in exclusive time: each task on it in order, with its time on the chain.
pub fn critical_path(graph: &TaskGraph) -> Vec<(TaskId, Time)> {
    let lengths = chain_lengths(graph, |strand, _| strand.time);
    let last = (0..lengths.len()).max_by_key(|&strand| lengths[strand]);
    let before = |&strand: &usize| {
        let earlier = graph.before(&graph.strands[strand]);
        earlier.max_by_key(|&earlier| lengths[earlier])
    };
    let mut path: Vec<(TaskId, Time)> = Vec::new();
    for strand in std::iter::successors(last, before).map(|strand| &graph.strands[strand]) {
        match (path.last_mut(), strand.task) {
            (Some(last), Some(task)) if last.0 == task => last.1 += strand.time,
            (_, Some(task)) => path.push((task, strand.time)),
            (_, None) => {}
        }
    }
    path.reverse();
    path
}

/// The weight of the heaviest chain that ends with each strand. Code outside tasks weighs nothing.
fn chain_lengths(graph: &TaskGraph, weight: impl Fn(&Strand, TaskId) -> i64) -> Vec<i64> {
    let mut lengths: Vec<i64> = Vec::with_capacity(graph.strands.len());
    for strand in &graph.strands {
        let before = graph.before(strand).map(|earlier| lengths[earlier]).max();
        lengths.push(before.unwrap_or(0) + strand.task.map_or(0, |task| weight(strand, task)));
    }
    lengths
}

/// List scheduling: a free worker continues a begun task if it can, or else starts the ready task
/// of the highest priority. Code outside tasks takes its recorded time, and no worker.
pub struct Simulation<'a> {
    graph: &'a TaskGraph,
    /// Pairs of a strand and one that depends on it, sorted.
    successors: Vec<(u32, u32)>,
    /// Where each strand's pairs begin.
    offsets: Vec<u32>,
}

impl<'a> Simulation<'a> {
    pub fn new(graph: &'a TaskGraph) -> Self {
        let pairs = (0..).zip(&graph.strands).flat_map(|(later, strand)| {
            (graph.before(strand)).map(move |earlier| (earlier as u32, later))
        });
        let mut successors: Vec<_> = pairs.collect();
        successors.sort_unstable();
        let mut offsets = vec![0; graph.strands.len() + 1];
        for &(earlier, _) in &successors {
            offsets[earlier as usize + 1] += 1;
        }
        for strand in 1..offsets.len() {
            offsets[strand] += offsets[strand - 1];
        }
        Self {
            graph,
            successors,
            offsets,
        }
    }

    pub fn makespan(&self, workers: u32) -> Time {
        let (graph, strands) = (self.graph, &self.graph.strands);
        let missing = strands
            .iter()
            .map(|strand| graph.before(strand).count() as u32);
        let mut missing: Vec<u32> = missing.collect();
        let mut released: Vec<_> = (0..strands.len()).filter(|&at| missing[at] == 0).collect();
        let (mut ready, mut running) = (BinaryHeap::new(), BinaryHeap::new());
        let (mut now, mut free, mut first, mut last) = (0, workers, None, 0);
        loop {
            for at in released.drain(..) {
                match strands[at].task {
                    Some(task) => {
                        let rank = (!strands[at].is_first, graph.task(task).priority);
                        ready.push((rank, Reverse((now, task, at))));
                    }
                    None => running.push(Reverse((now + strands[at].time, at))),
                }
            }
            // All that happens at one moment is known before anything is chosen.
            let is_settled = running.peek().is_none_or(|&Reverse((end, _))| end > now);
            while is_settled
                && free > 0
                && let Some((_, Reverse((_, _, at)))) = ready.pop()
            {
                free -= 1;
                first.get_or_insert(now);
                running.push(Reverse((now + strands[at].time, at)));
            }
            let Some(Reverse((end, at))) = running.pop() else {
                return last - first.unwrap_or(0);
            };
            now = end;
            if strands[at].task.is_some() {
                (free, last) = (free + 1, now);
            }
            let pairs = self.offsets[at] as usize..self.offsets[at + 1] as usize;
            for &(_, later) in &self.successors[pairs] {
                missing[later as usize] -= 1;
                released.extend((missing[later as usize] == 0).then_some(later as usize));
            }
        }
    }
}
