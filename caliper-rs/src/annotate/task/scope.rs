//! Derives each task's predecessors from the data that it uses.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::Task;
use super::access::{Access, Lend, Mode, SEAL};
use super::data::{Brand, Data, History, User};
use super::scheduler::Scheduler;
use crate::annotate::context::Context;
use crate::collectors::trace::tasks::Group;

/// Runs `body` on the current rayon pool, and returns when all tasks that it spawned have ended.
///
/// Tasks start while `body` is still spawning, and may borrow whatever outlives this call. A task
/// can open a scope of its own; dependencies and priorities hold within one scope.
///
/// # Panics
///
/// If a task panics, those that have not started are dropped. The panic resumes here, or in an
/// earlier [`Scope::wait`], when the running ones have ended.
///
/// ```
/// use caliper::task::{self, Task};
///
/// let (mut x, mut y, mut sum) = (0, 0, 0);
/// task::scope(|scope| {
///     let (x, y) = (scope.data(&mut x), scope.data(&mut y));
///     // The first two may run at once; the third follows both.
///     scope.spawn(Task::new("left"), x.output(), |x| *x = 40);
///     scope.spawn(Task::new("right"), y.output(), |y| *y = 2);
///     scope.spawn(Task::new("add"), (x.input(), y.input()), |(x, y)| sum = x + y);
/// });
/// assert_eq!(sum, 42);
/// ```
pub fn scope<'env, F, R>(body: F) -> R
where
    F: for<'scope> FnOnce(&Scope<'scope, 'env>) -> R + Send,
    R: Send,
{
    let (context, group) = (Context::current(), Group::new());
    let _waiting = (group.suspend_caller(), context.wait());
    rayon::scope(move |pool| {
        let _body = group.continue_caller();
        let scope = Scope {
            pool,
            scheduler: Scheduler::new(),
            group,
            spawned: Cell::new(0),
            awaited: Cell::new(0),
            scratch: RefCell::default(),
            brand: PhantomData,
        };
        context.run(|| {
            let result = body(&scope);
            if scope.spawned > scope.awaited {
                scope.wait();
            }
            result
        })
    })
}

/// Spawns tasks that may borrow for `'env`. See [`scope()`].
///
/// ```
/// use caliper::task::{self, Scope, Task};
///
/// fn clear<'env>(scope: &Scope<'_, 'env>, row: &'env mut [f64]) {
///     scope.spawn(Task::new("clear"), (), |()| row.fill(0.0));
/// }
///
/// let mut grid = [1.0; 12];
/// task::scope(|scope| grid.chunks_mut(4).for_each(|row| clear(scope, row)));
/// assert_eq!(grid, [0.0; 12]);
/// ```
pub struct Scope<'scope, 'env> {
    pool: &'scope rayon::Scope<'env>,
    scheduler: Arc<Scheduler<'env>>,
    group: Group,
    spawned: Cell<u64>,
    /// Tasks up to this serial number had ended at the last wait.
    awaited: Cell<u64>,
    scratch: RefCell<Scratch>,
    brand: Brand<'scope>,
}

/// Kept between spawns for its memory.
#[derive(Default)]
struct Scratch {
    predecessors: Vec<User>,
    uses: Vec<(usize, Mode)>,
}

impl<'scope, 'env> Scope<'scope, 'env> {
    /// Makes a handle through which tasks use `value`, until the scope ends.
    ///
    /// ```
    /// use caliper::task::{self, Task};
    ///
    /// let mut list = vec![3, 1, 2];
    /// task::scope(|scope| {
    ///     let list = scope.data(&mut list);
    ///     scope.spawn(Task::new("sort"), list.inout(), |list| list.sort());
    ///     scope.spawn(Task::new("trim"), list.inout(), |list| list.truncate(2));
    /// });
    /// assert_eq!(list, [1, 2]);
    /// ```
    pub fn data<T: ?Sized>(&self, value: &'env mut T) -> Data<'scope, T> {
        Data::new(value)
    }

    /// Runs `work` once all earlier tasks whose uses conflict with `uses` have ended.
    ///
    /// `work` gets a reference for each of its [uses](Access), so the results are those of running
    /// the tasks one by one in the order of spawning.
    ///
    /// # Panics
    ///
    /// If `uses` writes a handle and names it a second time, since the references would alias.
    ///
    /// ```
    /// use caliper::task::{self, Task};
    ///
    /// let mut cells = [1, 2, 3, 4];
    /// task::scope(|scope| {
    ///     let cells = cells.each_mut().map(|cell| scope.data(cell));
    ///     for pair in cells.windows(2) {
    ///         let uses = (pair[0].input(), pair[1].inout());
    ///         scope.spawn(Task::new("scan"), uses, |(left, cell)| *cell += left);
    ///     }
    /// });
    /// assert_eq!(cells, [1, 3, 6, 10]);
    /// ```
    #[track_caller]
    pub fn spawn<A, F>(&self, task: Task, uses: A, work: F)
    where
        A: Access<'scope, Pointers: 'env>,
        F: for<'task> FnOnce(<A::Pointers as Lend<'task>>::References) + Send + 'env,
    {
        let scratch = &mut *self.scratch.borrow_mut();
        scratch.collect(&uses, self.awaited.get());
        assert!(
            !scratch.has_alias(),
            "the task {:?} writes a handle that it names twice; name it once, with `inout`",
            task.description.kind
        );
        let predecessors = scratch.predecessors.iter();
        let ticket = task.submit_to(self.group, predecessors.clone().map(|user| user.id));
        let pointers = uses.pointers();
        // SAFETY: the values are borrowed for `'env`, and the job has run or been dropped before
        // rayon's scope ends. The brand proves that the handles are this scope's, so their
        // histories know all users. The graph starts the job after every earlier user that
        // conflicts with it, and later ones after it; its lock orders their memory accesses. The
        // task's own uses do not conflict, by the check above. `work` accepts any lifetime, so it
        // cannot keep the references.
        let job = Box::new(move || ticket.run(|| work(unsafe { pointers.lend() })));
        let (serial, priority) = (self.spawned.get() + 1, task.description.priority);
        self.spawned.set(serial);
        let key = self.scheduler.submit(self.pool, |graph| {
            graph.add(serial, priority, job, predecessors.map(|user| user.key))
        });
        let user = User { key, id: ticket.id };
        uses.each_use(SEAL, &mut |history, mode| {
            history.borrow_mut().add(user, mode)
        });
    }

    /// Returns when all tasks spawned so far have ended. This is OpenMP's `taskwait`.
    ///
    /// The thread runs tasks and other jobs of the pool in the meantime.
    ///
    /// # Panics
    ///
    /// If one of the tasks did.
    ///
    /// ```
    /// use caliper::task::{self, Task};
    /// use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    ///
    /// let done = AtomicU32::new(0);
    /// task::scope(|scope| {
    ///     for _ in 0..4 {
    ///         scope.spawn(Task::new("part"), (), |()| _ = done.fetch_add(1, Relaxed));
    ///     }
    ///     scope.wait();
    ///     assert_eq!(done.load(Relaxed), 4);
    /// });
    /// ```
    pub fn wait(&self) {
        let _waiting = (self.group.wait(), Context::current().wait());
        let panic = self.scheduler.wait(self.pool);
        // No sooner: a job that this thread ran meanwhile may have reached the scope and spawned.
        self.awaited.set(self.spawned.get());
        if let Some(panic) = panic {
            std::panic::resume_unwind(panic);
        }
    }

    /// Gives the scope's body the value, after a [`wait`](Self::wait) if any task has used it
    /// since the last one.
    ///
    /// ```
    /// use caliper::task::{self, Task};
    ///
    /// let mut error = 1.0;
    /// task::scope(|scope| {
    ///     let mut error = scope.data(&mut error);
    ///     while *scope.get_mut(&mut error) > 0.1 {
    ///         scope.spawn(Task::new("refine"), error.inout(), |error| *error /= 2.0);
    ///     }
    /// });
    /// assert_eq!(error, 0.0625);
    /// ```
    pub fn get_mut<'data, T: ?Sized>(&self, data: &'data mut Data<'scope, T>) -> &'data mut T {
        let history = data.history.get_mut();
        history.forget_up_to(self.awaited.get());
        if history.writer.is_some() || !history.readers.is_empty() {
            self.wait();
        }
        // SAFETY: the value is borrowed for `'env`, which outlives the handle. All its users have
        // ended, and there can be no new one while the handle is borrowed.
        unsafe { &mut *data.value }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl Scratch {
    fn collect<'scope>(&mut self, uses: &impl Access<'scope>, awaited: u64) {
        self.predecessors.clear();
        self.uses.clear();
        uses.each_use(SEAL, &mut |history, mode| {
            self.uses.push((history.as_ptr().addr(), mode));
            let mut history = history.borrow_mut();
            history.forget_up_to(awaited);
            self.predecessors.extend(history.writer);
            if mode == Mode::Write {
                self.predecessors.extend(&history.readers);
            }
        });
        self.predecessors
            .sort_unstable_by_key(|user| user.key.serial);
        self.predecessors.dedup_by_key(|user| user.key.serial);
    }

    fn has_alias(&mut self) -> bool {
        self.uses.sort_unstable_by_key(|&(handle, _)| handle);
        let mut by_handle = self.uses.chunk_by(|a, b| a.0 == b.0);
        by_handle.any(|uses| uses.len() > 1 && uses.iter().any(|&(_, mode)| mode == Mode::Write))
    }
}

impl History {
    fn add(&mut self, user: User, mode: Mode) {
        match mode {
            Mode::Read => self.readers.push(user),
            Mode::Write => {
                self.writer = Some(user);
                self.readers.clear();
            }
        }
    }

    /// A wait already orders these tasks before all later ones.
    fn forget_up_to(&mut self, serial: u64) {
        self.writer.take_if(|writer| writer.key.serial <= serial);
        let ended = (self.readers).partition_point(|reader| reader.key.serial <= serial);
        self.readers.drain(..ended);
    }
}
