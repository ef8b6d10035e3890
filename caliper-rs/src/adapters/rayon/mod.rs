//! rayon's entry points, carrying the caller's path to each job.
//!
//! Plain rayon code needs none of this on x86-64 Linux. The wrappers work on every platform, and
//! charge the jobs' time to the caller's region even if the jobs enter no region themselves.
//! With `event-trace`, each job of [`join`], [`scope()`] and [`spawn`] is a task for `cali tasks`.
//!
//! ```
//! use caliper::rayon::InContext;
//! use rayon::prelude::*;
//!
//! let session = caliper::Session::start(caliper::Config::new())?;
//! caliper::scope!("step");
//! (0..1000).into_par_iter().in_context().for_each(|_| { caliper::scope!("kernel"); });
//! assert_eq!(session.finish()?.find(&["step", "kernel"]).unwrap().count(), 1000);
//! # Ok::<(), caliper::Error>(())
//! ```

mod iter;
mod plumbing;

pub use iter::{InContext, InContextIter};

use caliper_data::trace::{JOINED_TYPE, SPAWNED_TYPE};

use crate::annotate::context::Context;
use crate::collectors::trace::tasks::{Group, TaskId};

/// [`rayon::ThreadPool::install`], with `work` under the caller's path.
///
/// ```
/// let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
/// let session = caliper::Session::start(caliper::Config::new())?;
/// caliper::scope!("solve");
/// caliper::rayon::install(&pool, || { caliper::scope!("kernel"); });
/// assert!(session.finish()?.find(&["solve"]).unwrap().wait() > 0.0);
/// # Ok::<(), caliper::Error>(())
/// ```
pub fn install<R: Send>(pool: &rayon::ThreadPool, work: impl FnOnce() -> R + Send) -> R {
    let context = Context::current();
    let group = Group::new();
    let _waiting = (group.suspend_caller(), context.wait());
    pool.install(move || {
        let _body = group.continue_caller();
        context.run(work)
    })
}

/// [`rayon::join`], with both closures under the caller's path.
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// caliper::scope!("sort");
/// caliper::rayon::join(|| { caliper::scope!("half"); }, || { caliper::scope!("half"); });
/// assert_eq!(session.finish()?.find(&["sort", "half"]).unwrap().count(), 2);
/// # Ok::<(), caliper::Error>(())
/// ```
pub fn join<A, B, RA, RB>(first: A, second: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    let context = Context::current();
    let group = Group::new();
    let tasks = [(); 2].map(|()| TaskId::unnamed(JOINED_TYPE, group));
    let _waiting = (group.wait(), context.wait());
    rayon::join(
        move || run(context, tasks[0], first),
        move || run(context, tasks[1], second),
    )
}

#[inline]
fn run<R>(context: Context, task: TaskId, job: impl FnOnce() -> R) -> R {
    context.run(|| {
        let _running = task.start();
        job()
    })
}

/// [`rayon::scope`], with `body` and the jobs that it spawns under the caller's path.
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// caliper::scope!("assemble");
/// let mut blocks = [0; 4];
/// caliper::rayon::scope(|scope| {
///     for block in &mut blocks {
///         scope.spawn(move |_| { caliper::scope!("block"); *block = 1; });
///     }
/// });
/// assert_eq!(session.finish()?.find(&["assemble", "block"]).unwrap().count(), 4);
/// # Ok::<(), caliper::Error>(())
/// ```
pub fn scope<'scope, F, R>(body: F) -> R
where
    F: FnOnce(&Scope<'_, 'scope>) -> R + Send,
    R: Send,
{
    let context = Context::current();
    let group = Group::new();
    let _waiting = (group.wait(), context.wait());
    rayon::scope(move |scope| {
        let _body = group.continue_caller();
        context.run(|| body(&Scope(scope, group)))
    })
}

/// [`rayon::spawn`], with `job` under the path at which it was spawned.
///
/// ```
/// let session = caliper::Session::start(caliper::Config::new())?;
/// caliper::scope!("serve");
/// let (done, finished) = std::sync::mpsc::channel();
/// caliper::rayon::spawn(move || { caliper::scope!("flush"); done.send(()).unwrap(); });
/// finished.recv().unwrap();
/// assert!(session.finish()?.find(&["serve", "flush"]).is_some());
/// # Ok::<(), caliper::Error>(())
/// ```
pub fn spawn(job: impl FnOnce() + Send + 'static) {
    let context = Context::current();
    let task = TaskId::unnamed(SPAWNED_TYPE, Group::NONE);
    rayon::spawn(move || run(context, task, job));
}

/// Spawns jobs that may borrow for `'scope`. See [`scope()`].
///
/// ```
/// fn split(scope: &caliper::rayon::Scope<'_, '_>, depth: u32) {
///     if depth > 0 {
///         scope.spawn(move |scope| split(scope, depth - 1));
///     }
/// }
/// caliper::rayon::scope(|scope| split(scope, 3));
/// ```
#[derive(Debug)]
pub struct Scope<'borrow, 'scope>(&'borrow rayon::Scope<'scope>, Group);

impl<'scope> Scope<'_, 'scope> {
    /// [`rayon::Scope::spawn`], with `job` under the path at which it was spawned.
    ///
    /// ```
    /// let mut answer = 0;
    /// caliper::rayon::scope(|scope| scope.spawn(|_| answer = 42));
    /// assert_eq!(answer, 42);
    /// ```
    pub fn spawn(&self, job: impl FnOnce(&Scope<'_, 'scope>) + Send + 'scope) {
        let (context, group) = (Context::current(), self.1);
        let task = TaskId::unnamed(SPAWNED_TYPE, group);
        self.0
            .spawn(move |scope| run(context, task, || job(&Scope(scope, group))));
    }
}
