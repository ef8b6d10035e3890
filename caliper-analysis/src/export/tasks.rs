//! Tasks as pieces that never overlap on a thread, with the dependencies between them.

use std::ops::Range;

use crate::trace::tasks::{Task, TaskGraph, TaskId};
use crate::trace::{Rank, Time, Trace};

/// A stretch of a task's exclusive time.
pub struct Piece {
    /// Indexes [`Trace::threads`].
    pub thread: usize,
    pub time: Range<Time>,
    pub task: TaskId,
    graph: usize,
    /// On a task's first piece: the number of each dependency in the export, and the earlier task.
    pub incoming: Vec<(usize, TaskId)>,
    /// On its last.
    pub outgoing: Vec<usize>,
}

#[derive(Default)]
pub struct Tasks {
    graphs: Vec<TaskGraph>,
    /// By thread, then by time.
    pub pieces: Vec<Piece>,
    dependencies: usize,
}

impl Tasks {
    pub fn new(trace: &Trace) -> Self {
        let mut tasks = Self::default();
        for rank in &trace.ranks {
            if let Some(graph) = TaskGraph::of(rank) {
                tasks.add(trace, rank, &graph);
                tasks.graphs.push(graph);
            }
        }
        tasks
    }

    fn add(&mut self, trace: &Trace, rank: &Rank, graph: &TaskGraph) {
        // The pieces that come first and last in each task.
        let mut ends: Vec<Option<[usize; 2]>> = vec![None; graph.tasks.len()];
        for segments in graph.workers() {
            let threads = &trace.threads[rank.threads.clone()];
            let Ok(found) = threads.binary_search_by_key(&segments[0].thread, |it| it.number)
            else {
                continue;
            };
            let thread = rank.threads.start + found;
            for segment in segments {
                let Range { start, end } = segment.time;
                let time = start.max(trace.time.start)..end.min(trace.time.end);
                if time.is_empty() {
                    continue;
                }
                let new = self.pieces.len();
                self.pieces.push(Piece {
                    thread,
                    time,
                    task: segment.task,
                    graph: self.graphs.len(),
                    incoming: Vec::new(),
                    outgoing: Vec::new(),
                });
                let [first, last] = ends[segment.task as usize].get_or_insert([new; 2]);
                let start_of = |&piece: &usize| self.pieces[piece].time.start;
                *first = std::cmp::min_by_key(*first, new, start_of);
                *last = std::cmp::max_by_key(*last, new, start_of);
            }
        }
        for &(earlier, later) in &graph.edges {
            if let (Some([_, from]), Some([to, _])) = (ends[earlier as usize], ends[later as usize])
                && self.pieces[from].time.end <= self.pieces[to].time.start
            {
                self.pieces[from].outgoing.push(self.dependencies);
                self.pieces[to].incoming.push((self.dependencies, earlier));
                self.dependencies += 1;
            }
        }
    }

    /// Positions in `pieces`.
    pub fn on_thread(&self, thread: usize) -> Range<usize> {
        let before = |thread| self.pieces.partition_point(|piece| piece.thread < thread);
        before(thread)..before(thread + 1)
    }

    /// The name of the task's type, and the task.
    pub fn describe(&self, piece: &Piece) -> (&str, &Task) {
        let graph = &self.graphs[piece.graph];
        (graph.type_of(piece.task), graph.task(piece.task))
    }
}
