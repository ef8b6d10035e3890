//! Task graphs: dependencies and priorities on rayon's pool, and tasks of any other scheduler.
//!
//! With the feature `rayon`, `scope` runs tasks in an order that follows from the data they use,
//! as OpenMP's `depend` does. Another scheduler reports its tasks through [`Task::submit`] and
//! [`wait_for`]. Either way a task is a region named after its type, and with `event-trace` the
//! command `cali tasks` shows the graph, its bounds and where workers were idle.
//!
//! ```
//! use caliper::task::Task;
//!
//! let session = caliper::Session::start(caliper::Config::new())?;
//! let load = Task::new("load").submit([]);
//! let parse = Task::new("parse").submit([load]);
//! let text = load.run(|| "42");
//! assert_eq!(parse.run(|| text.parse()), Ok(42));
//! assert_eq!(session.finish()?.find(&["parse"]).unwrap().count(), 1);
//! # Ok::<(), caliper::Error>(())
//! ```

#[cfg(feature = "rayon")]
mod access;
#[cfg(feature = "rayon")]
mod data;
#[cfg(feature = "rayon")]
mod graph;
#[cfg(feature = "rayon")]
mod scheduler;
#[cfg(feature = "rayon")]
mod scope;

#[cfg(feature = "rayon")]
pub use {
    access::Access,
    data::{Data, Exclusive, Shared},
    scope::{Scope, scope},
};

use std::panic::Location;

use crate::annotate::context::{Context, Switch};
use crate::collectors::trace::tasks::{Description, Group, TaskId};
use crate::recorder::Exit;
use crate::recorder::intern::Origin;

/// Describes a task: its type, and optionally its priority and iteration.
///
/// ```
/// let update = caliper::task::Task::new("update").priority(3).iteration(0);
/// assert_eq!(update.submit([]).run(|| 6 * 7), 42);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "this only describes a task; spawn or submit it"]
pub struct Task {
    description: Description,
    caller: &'static Location<'static>,
}

impl Task {
    /// A task of the type `name`. It is a region of that name, under the path that creates it.
    ///
    /// ```
    /// let session = caliper::Session::start(caliper::Config::new())?;
    /// let ticket = { caliper::scope!("plan"); caliper::task::Task::new("fetch").submit([]) };
    /// ticket.run(|| ());
    /// assert!(session.finish()?.find(&["plan", "fetch"]).is_some());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    pub fn new(name: &'static str) -> Self {
        Self {
            description: Description {
                kind: name,
                priority: 0,
                iteration: None,
            },
            caller: Location::caller(),
        }
    }

    /// Of a scope's ready tasks, the one with the highest priority starts first. The default is 0.
    ///
    /// ```
    /// let urgent = caliper::task::Task::new("pivot").priority(10);
    /// urgent.submit([]).run(|| ());
    /// ```
    #[inline]
    pub fn priority(mut self, priority: i64) -> Self {
        self.description.priority = priority;
        self
    }

    /// Tags the task with a step of the outer loop, for the viewer's iteration plot.
    ///
    /// ```
    /// for step in 0..3 {
    ///     caliper::task::Task::new("sweep").iteration(step).submit([]).run(|| ());
    /// }
    /// ```
    #[inline]
    pub fn iteration(mut self, iteration: u64) -> Self {
        self.description.iteration = Some(iteration);
        self
    }

    /// Records that a scheduler of yours has accepted this task, to run after `predecessors`.
    ///
    /// It only reports: keeping the order is up to the scheduler. The task counts as ready once it
    /// is submitted and all its predecessors have ended.
    ///
    /// ```
    /// use caliper::task::Task;
    ///
    /// let halves = [(); 2].map(|()| Task::new("sort").submit([]));
    /// let merge = Task::new("merge").submit(halves);
    /// for ticket in [halves[0], halves[1], merge] {
    ///     ticket.run(|| ());
    /// }
    /// ```
    pub fn submit(self, predecessors: impl IntoIterator<Item = Ticket>) -> Ticket {
        // The iterator may itself submit tasks, whose records must not come between ours.
        let predecessors: Vec<_> = predecessors.into_iter().map(|ticket| ticket.id).collect();
        self.submit_to(Group::NONE, predecessors.into_iter())
    }

    #[inline]
    fn submit_to(self, group: Group, predecessors: impl Iterator<Item = TaskId>) -> Ticket {
        Ticket {
            id: TaskId::create(self.description, group, predecessors),
            context: Context::current(),
            name: self.description.kind,
            caller: self.caller,
        }
    }
}

/// A submitted task. Pass it to the thread that runs the task, and to tasks that depend on it.
///
/// ```
/// let ticket: caliper::task::Ticket = caliper::task::Task::new("render").submit([]);
/// let worker = std::thread::spawn(move || ticket.run(|| 6 * 7));
/// assert_eq!(worker.join().unwrap(), 42);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    id: TaskId,
    context: Context,
    name: &'static str,
    caller: &'static Location<'static>,
}

impl Ticket {
    /// Runs `work` on this thread as the task.
    ///
    /// A further call continues the same task, and is a further visit of its region.
    ///
    /// ```
    /// let ticket = caliper::task::Task::new("sum").submit([]);
    /// assert_eq!(ticket.run(|| (1..=4).sum::<i32>()), 10);
    /// ```
    #[inline]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        self.context.run(|| {
            let _region = Switch::open(self.context.path(), Exit::Region, |recorder, _| {
                let (file, line) = (self.caller.file(), self.caller.line());
                let name = recorder.region_name(self.name);
                recorder.enter(name, Some(&Origin { file, line }))
            });
            let _running = self.id.start();
            work()
        })
    }
}

/// Records that this thread is blocked in `block` until `tasks` have ended.
///
/// In a trace the time is no task's, and what follows depends on `tasks`. In the profile it is `wait`.
///
/// ```
/// use caliper::task::{Task, wait_for};
///
/// let ticket = Task::new("render").submit([]);
/// let worker = std::thread::spawn(move || ticket.run(|| 6 * 7));
/// assert_eq!(wait_for([ticket], || worker.join()).unwrap(), 42);
/// ```
pub fn wait_for<R>(tasks: impl IntoIterator<Item = Ticket>, block: impl FnOnce() -> R) -> R {
    let _waiting = Group::new().wait();
    let _blocked = Context::current().wait();
    tasks.into_iter().for_each(|task| task.id.note_awaited());
    block()
}
