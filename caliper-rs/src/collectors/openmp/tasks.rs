//! Explicit tasks. Their edges are derived when the trace is read, from the addresses that they use.

use std::sync::atomic::Ordering::Relaxed;

use caliper_data::openmp::Directive;
use caliper_data::trace::{Access, TaskRecord};

use super::thread::{Body, HAS_TRACED_TASKS, Role, Thread, trace, with_thread};
use crate::collectors::trace::tasks::next_number;
use crate::collectors::trace::tracer::Tracer;
use crate::os::clock;
use crate::recorder::Recorder;
use crate::recorder::intern::Path;

const PATH_BITS: u32 = 22;
/// It has run before, and was suspended.
const RESUMES: u64 = 1 << 62;
/// A filter removed its region, so its path is its creator's.
const UNNAMED: u64 = 1 << 61;
const NUMBER_BITS: u32 = 61 - PATH_BITS;
const IS_RECORDED: u64 = 1 << 63;

/// The number of its path and its own number, in the one word that OMPT keeps for a task.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(transparent)]
pub struct Task(u64);

/// Tasks that the runtime creates unseen. Each enters the trace when it starts.
#[derive(Clone, Copy, Default)]
pub struct TaskLoop {
    like: Task,
    group: u64,
}

impl Task {
    fn path(self) -> u32 {
        (self.0 & ((1 << PATH_BITS) - 1)) as u32
    }

    fn number(self) -> u64 {
        (self.0 >> PATH_BITS) & ((1 << NUMBER_BITS) - 1)
    }

    /// All implicit tasks are alike.
    #[inline(always)]
    fn is_run_by(self, body: &Body) -> bool {
        match body.role {
            Role::Task(task) => task | RESUMES == self.0 | RESUMES,
            _ => self.0 == 0,
        }
    }

    /// Tasks of one path differ in nothing else.
    #[inline(always)]
    fn numbered(self) -> Self {
        Self(self.0 | ((next_number() & ((1 << NUMBER_BITS) - 1)) << PATH_BITS))
    }

    /// Gives the task its number, and its first record.
    #[inline(always)]
    fn submit(self, tracer: &mut Tracer, group: u64, priority: i64) -> Self {
        let kind = match tracer.path_types.get(&self.path()) {
            Some(&kind) => kind,
            None => add_type(tracer, self.path()),
        };
        let task = self.numbered();
        let record = TaskRecord::Create {
            task: task.number(),
            kind,
            group,
            priority,
            iteration: None,
        };
        tracer.record_task(clock::now(), record);
        task
    }
}

#[cold]
fn add_type(tracer: &mut Tracer, path: u32) -> u32 {
    HAS_TRACED_TASKS.store(true, Relaxed);
    let kind = tracer.next_task_type();
    tracer.path_types.insert(path, kind);
    tracer.record_task(0, TaskRecord::TypeOfPath(path));
    if let Some(workers) = tracer.untold_pool {
        tracer.record_task(0, TaskRecord::Pool(workers as u32));
    }
    kind
}

pub fn create_task(place: usize, priority: i64) -> Task {
    let task = with_thread(|thread, recorder| {
        let (task, group) = (thread.describe(recorder, place)?, thread.children(recorder));
        let Some(tracer) = recorder.observer::<Tracer>() else {
            return Some(task.numbered());
        };
        thread.body.collect(tracer);
        Some(task.submit(tracer, group, priority))
    });
    task.unwrap_or_default()
}

/// For the task that this thread created last.
#[inline]
pub fn note_use(task: Task, uses: impl Iterator<Item = (usize, Access)>) {
    if task.number() != 0 {
        with_thread(|_, recorder| {
            let tracer = recorder.observer::<Tracer>()?;
            for (address, access) in uses {
                let address = address as u64;
                tracer.record_task(0, TaskRecord::Uses { address, access });
            }
            Some(())
        });
    }
}

pub fn begin_task(task: Task) {
    with_thread(|thread, recorder| thread.begin(recorder, task));
}

pub fn end_task(task: Task) {
    with_thread(|thread, recorder| {
        thread.return_to(recorder, task);
        thread.end(recorder, task)
    });
}

/// `prior` has not ended. Either `next` runs on top of it, or it is untied and gives way to the code
/// that it ran on top of. Returns what to keep for `prior`.
pub fn switch_task(prior: Task, next: Task) -> Task {
    let suspended = with_thread(|thread, recorder| {
        thread.return_to(recorder, prior);
        let below = thread.outer.last().is_some_and(|body| next.is_run_by(body));
        if !((below || next.is_run_by(&thread.body)) && prior.is_run_by(&thread.body)) {
            return thread.begin(recorder, next).and(None);
        }
        thread.end(recorder, prior)?;
        Some(Task(prior.0 | RESUMES))
    });
    suspended.unwrap_or(prior)
}

/// The thread runs `task`. LLVM's runtime may report the end of an untied task on another thread
/// than the one that ran its last part, which only shows here.
pub fn resume_task(task: Task) {
    with_thread(|thread, recorder| {
        thread.return_to(recorder, task);
        Some(())
    });
}

impl TaskLoop {
    /// With `is_grouped`, the innermost task group is the loop's own.
    pub fn new(place: usize, is_grouped: bool) -> Self {
        let described = with_thread(|thread, recorder| {
            let group = match is_grouped {
                true => thread.taskgroups.last()?.0,
                false => thread.children(recorder),
            };
            let like = thread.describe(recorder, place)?;
            Some(Self { like, group })
        });
        described.unwrap_or_default()
    }

    pub fn next(self, priority: i64) -> Task {
        let task = with_thread(|_, recorder| {
            let tracer = recorder.observer::<Tracer>().filter(|_| self.group != 0)?;
            Some(self.like.submit(tracer, self.group, priority))
        });
        task.unwrap_or(self.like)
    }
}

impl Thread {
    /// A task that a task creates stands beside it, or recursion would make a path of each.
    #[inline(always)]
    fn describe(&mut self, recorder: &mut Recorder, place: usize) -> Option<Task> {
        let mut parent = recorder.path();
        if let Role::Task(task) = self.body.role {
            let (task, path) = (Task(task), self.path(Task(task).path())?);
            parent = if task.0 & UNNAMED == 0 {
                path.parent
            } else {
                path
            };
        }
        // A loop of tasks is known by its group.
        let group = self.taskgroups.last().map(|group| group.1);
        let place = [place, group.unwrap_or(0), self.body.place];
        let place = place.into_iter().find(|&it| it != 0).unwrap_or(0);
        let own = recorder.path_under(parent, self.names.of(Directive::Task, place));
        let (path, marks) = own.map_or((parent, UNNAMED), |own| (own, 0));
        (path.number < 1 << PATH_BITS).then_some(Task(IS_RECORDED | marks | u64::from(path.number)))
    }

    #[inline(always)]
    fn path(&mut self, number: u32) -> Option<&'static Path> {
        #[cold]
        fn find(number: u32) -> Option<&'static Path> {
            let before = number.checked_sub(1);
            before.map_or(Some(Path::root()), |it| Path::after(it).first().copied())
        }
        match self.paths.get(&number) {
            Some(path) => Some(path),
            None => Some(*self.paths.entry(number).or_insert(find(number)?)),
        }
    }

    #[inline(always)]
    fn begin(&mut self, recorder: &mut Recorder, task: Task) -> Option<()> {
        let path = self.path(task.path()).filter(|_| task.0 != 0)?;
        let now = clock::now();
        recorder.unpark(now);
        let frame = match task.0 & (RESUMES | UNNAMED) {
            0 => recorder.visit_at(path, now),
            _ => recorder.switch_at(path, now),
        };
        let number = task.number();
        if number != 0 {
            trace(recorder, now, TaskRecord::Start { task: number });
        }
        self.push(Body {
            role: Role::Task(task.0),
            place: self.body.place,
            frame,
            children: number,
            ..Body::default()
        });
        Some(())
    }

    #[inline(always)]
    fn return_to(&mut self, recorder: &mut Recorder, task: Task) {
        if task.is_run_by(&self.body) || !self.outer.iter().any(|body| task.is_run_by(body)) {
            return;
        }
        while let (Role::Task(above), false) = (self.body.role, task.is_run_by(&self.body)) {
            self.end(recorder, Task(above));
        }
    }

    #[inline(always)]
    fn end(&mut self, recorder: &mut Recorder, task: Task) -> Option<()> {
        (task.0 != 0 && task.is_run_by(&self.body)).then_some(())?;
        let now = recorder.leave_at(self.body.frame, clock::now());
        if task.number() != 0 {
            trace(recorder, now, TaskRecord::End);
        }
        self.pop();
        if let Role::Parked { path: Some(path) } = self.body.role {
            recorder.park(path, now);
        }
        Some(())
    }
}
