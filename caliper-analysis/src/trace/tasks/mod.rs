//! One rank's tasks: what they depend on, and where and when they ran.

mod build;
mod declared;
mod log;
mod uses;

use std::ops::Range;

pub use log::{TaskLog, ThreadTasks};

use super::Time;

/// Indexes [`TaskGraph::tasks`].
pub type TaskId = u32;

#[derive(Default)]
pub struct TaskGraph {
    pub rank: u32,
    /// From the first start of a task to the last end.
    pub time: Range<Time>,
    pub types: Vec<String>,
    /// Of the pools that ran tasks, or 0.
    pub largest_pool: u32,
    /// Those that started, in the order of creation.
    pub tasks: Vec<Task>,
    /// Declared dependencies, from the earlier task to the later. Sorted by the later.
    pub edges: Vec<(TaskId, TaskId)>,
    /// By thread, then by time. A thread's segments never overlap.
    pub segments: Vec<Segment>,
    /// In the order of their ends.
    pub waits: Vec<Wait>,
    /// Each comes after all that it depends on.
    pub strands: Vec<Strand>,
    /// What [`Strand::after`] indexes.
    links: Vec<u32>,
    /// What the reader must know to trust the graph.
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Task {
    /// Indexes [`TaskGraph::types`].
    pub kind: u32,
    pub priority: i64,
    pub iteration: Option<u64>,
    /// The task that created it.
    pub parent: Option<TaskId>,
    /// The last wait of its creator before that. Indexes [`TaskGraph::waits`].
    pub after_wait: Option<u32>,
    /// The predecessor that ended last. Without any, the task that ended `after_wait`, or the parent.
    pub cause: Option<TaskId>,
    /// The number of the thread on which it started.
    pub thread: u32,
    pub created: Time,
    pub ready: Time,
    pub start: Time,
    pub end: Time,
    /// Without its waits, and without the tasks that ran on top of it.
    pub exclusive: Time,
    /// It waited for tasks of its own, which stand for it in a chain.
    pub is_split: bool,
}

/// A stretch in which a task was the innermost on its thread, and not waiting.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub task: TaskId,
    pub thread: u32,
    pub time: Range<Time>,
}

pub struct Wait {
    /// `None` for code outside all tasks.
    pub task: Option<TaskId>,
    pub thread: u32,
    pub time: Range<Time>,
    pub awaited: Vec<TaskId>,
}

/// Sequential work up to the creation of a task, the end of a wait, or the end of its own task.
pub struct Strand {
    /// `None` for code outside all tasks, whose time counts from the first start of a task on.
    pub task: Option<TaskId>,
    pub is_first: bool,
    pub time: Time,
    after: Range<u32>,
}

impl TaskGraph {
    /// The strands that `strand` depends on.
    pub fn before(&self, strand: &Strand) -> impl Iterator<Item = usize> {
        let links = &self.links[strand.after.start as usize..strand.after.end as usize];
        links.iter().map(|&earlier| earlier as usize)
    }

    pub fn task(&self, task: TaskId) -> &Task {
        &self.tasks[task as usize]
    }

    pub fn type_of(&self, task: TaskId) -> &str {
        &self.types[self.task(task).kind as usize]
    }

    /// The segments of each thread that ran a task.
    pub fn workers(&self) -> impl Iterator<Item = &[Segment]> {
        self.segments.chunk_by(|a, b| a.thread == b.thread)
    }
}
