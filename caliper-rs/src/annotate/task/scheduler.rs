//! Runs a scope's graph on rayon's pool.
//!
//! rayon knows no priorities, so it is given *runners*, not tasks: jobs that take whichever ready
//! task is best at the time. While any task is ready, a runner is queued. So every task runs
//! before rayon's scope ends, even if our scope's body panics.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::graph::{Graph, Key};

/// A waiting worker is woken by its own scope, but has to look for rayon's other jobs. It does so
/// this many times in a row, and then after naps that double in length.
const EAGER_LOOKS: u32 = 64;
const FIRST_NAP: Duration = Duration::from_micros(20);
const DOUBLINGS: u32 = 6;

thread_local! {
    /// A wait lies lower on this thread's stack, and cannot end until a runner here returns.
    static IS_HELPING: Cell<bool> = const { Cell::new(false) };
}

pub type Job<'env> = Box<dyn FnOnce() + Send + 'env>;

pub struct Scheduler<'env> {
    state: Mutex<State<'env>>,
    progress: Condvar,
    workers: usize,
}

struct State<'env> {
    graph: Graph<Job<'env>>,
    queued_runners: usize,
    is_waiter_asleep: bool,
    /// While this is set, tasks are dropped, not run: their inputs may be half written.
    panic: Option<Box<dyn Any + Send>>,
}

type Locked<'a, 'env> = MutexGuard<'a, State<'env>>;

impl<'env> Scheduler<'env> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State {
                graph: Graph::new(),
                queued_runners: 0,
                is_waiter_asleep: false,
                panic: None,
            }),
            progress: Condvar::new(),
            workers: rayon::current_num_threads(),
        })
    }

    /// `add` puts one task in the graph.
    pub fn submit(
        self: &Arc<Self>,
        pool: &rayon::Scope<'env>,
        add: impl FnOnce(&mut Graph<Job<'env>>) -> Key,
    ) -> Key {
        let mut state = self.lock();
        let key = add(&mut state.graph);
        self.unlock_and_call_runners(state, pool);
        key
    }

    /// Works until no task is unfinished, then returns a task's panic if there was one.
    pub fn wait(self: &Arc<Self>, pool: &rayon::Scope<'env>) -> Option<Box<dyn Any + Send>> {
        let (mut state, mut looks) = (self.lock(), 0_u32);
        while state.graph.unfinished() > 0 {
            if let Some(task) = state.graph.take() {
                (state, looks) = (self.run(task, state, pool), 0);
                continue;
            }
            drop(state);
            looks = if help() { 0 } else { looks.saturating_add(1) };
            state = self.lock();
            let is_blocked = state.graph.unfinished() > 0 && state.graph.ready() == 0;
            if let Some(naps) = looks.checked_sub(EAGER_LOOKS).filter(|_| is_blocked) {
                state.is_waiter_asleep = true;
                let nap = FIRST_NAP * (1 << naps.min(DOUBLINGS));
                let woken = self.progress.wait_timeout(state, nap);
                state = woken.unwrap_or_else(PoisonError::into_inner).0;
                state.is_waiter_asleep = false;
            }
        }
        state.panic.take()
    }

    fn runner(self: &Arc<Self>, pool: &rayon::Scope<'env>) {
        let mut state = self.lock();
        state.queued_runners -= 1;
        while let Some(task) = state.graph.take() {
            state = self.run(task, state, pool);
            if IS_HELPING.get() {
                break;
            }
        }
        self.unlock_and_call_runners(state, pool);
    }

    fn run<'a>(
        self: &'a Arc<Self>,
        (key, job): (Key, Job<'env>),
        state: Locked<'a, 'env>,
        pool: &rayon::Scope<'env>,
    ) -> Locked<'a, 'env> {
        let is_cancelled = state.panic.is_some();
        self.unlock_and_call_runners(state, pool);
        let run = || if is_cancelled { drop(job) } else { job() };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(run)) {
            self.keep_first(panic);
        }
        let mut state = self.lock();
        state.graph.finish(key);
        // This thread takes one ready task itself.
        let is_news = state.graph.unfinished() == 0 || state.graph.ready() > 1;
        if is_news && std::mem::take(&mut state.is_waiter_asleep) {
            self.progress.notify_one();
        }
        state
    }

    #[cold]
    fn keep_first(&self, panic: Box<dyn Any + Send>) {
        let mut state = self.lock();
        if state.panic.is_none() {
            state.panic = Some(panic);
            return;
        }
        drop(state);
        // A payload's destructor can panic too, and the task must still be finished.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(panic))));
    }

    fn unlock_and_call_runners(self: &Arc<Self>, mut state: Locked, pool: &rayon::Scope<'env>) {
        let wanted = state.graph.ready().min(self.workers);
        let missing = wanted.saturating_sub(state.queued_runners);
        state.queued_runners += missing;
        drop(state);
        for _ in 0..missing {
            let scheduler = self.clone();
            pool.spawn(move |pool| scheduler.runner(pool));
        }
    }

    /// No code of the user's runs under the lock.
    fn lock(&self) -> Locked<'_, 'env> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs one of rayon's jobs, if there is any.
fn help() -> bool {
    let was_helping = IS_HELPING.replace(true);
    let has_helped = rayon::yield_now() == Some(rayon::Yield::Executed);
    IS_HELPING.set(was_helping);
    if !has_helped {
        std::thread::yield_now();
    }
    has_helped
}
