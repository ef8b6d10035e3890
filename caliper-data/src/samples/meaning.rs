//! What a thread is doing, told from its state and the innermost frames of its stack.

use std::rc::Rc;

use super::code::{Call, Role};
use super::io_calls::{is_io_function, is_stream_function, is_string_stream};
use super::log::{Awaited, State};
use crate::symbols::owner::Owner;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doing {
    Compute,
    Mpi,
    Io,
    /// Running, but only to spin, steal, or wake other threads.
    Scheduling,
    /// Blocked on another thread.
    Waiting,
    /// Blocked on the clock, an event or another process.
    Sleeping,
}

/// Whether more threads could share the work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Any thread's own code, and the body of rayon's `install` or `scope`.
    Alone,
    /// Part of a parallel iterator or a `join`, whose caller does nothing else meanwhile.
    Joined,
    /// A job that runs beside the code that spawned it.
    Spawned,
}

/// The calls inside the program's innermost frame.
pub fn tail(calls: &[Rc<Call>]) -> &[Rc<Call>] {
    let innermost = calls.iter().rposition(|call| call.is_programs());
    &calls[innermost.map_or(0, |at| at + 1)..]
}

pub fn doing(calls: &[Rc<Call>], state: State) -> Doing {
    let tail = tail(calls);
    if has(tail, Role::Mpi) {
        return Doing::Mpi;
    }
    match state {
        State::Blocked(Awaited::Thread) => Doing::Waiting,
        State::Blocked(Awaited::Io) => Doing::Io,
        State::Blocked(Awaited::Memory) => Doing::Compute,
        State::Blocked(Awaited::Event) => Doing::Sleeping,
        State::Spinning => Doing::Scheduling,
        State::Running if is_io(tail) => Doing::Io,
        State::Running if is_scheduling(tail) => Doing::Scheduling,
        State::Running => Doing::Compute,
    }
}

pub fn place(calls: &[Rc<Call>]) -> Place {
    let Some(job) = calls.iter().find(|call| call.role == Role::Job) else {
        return Place::Alone;
    };
    let is_spawned = |call: &Rc<Call>| call.role == Role::Job && !call.is_named("StackJob");
    if calls.iter().any(is_spawned) || has(calls, Role::Broadcast) {
        Place::Spawned
    // Without debug information, the stolen half of a `join` looks like the body of an `install`.
    } else if job.symbol.source.is_none() || has(calls, Role::Fork) {
        Place::Joined
    } else {
        Place::Alone
    }
}

/// On a worker that started a parallel loop itself, the calls that led to it.
pub fn before_fork(calls: &[Rc<Call>]) -> Option<&[Rc<Call>]> {
    let before = &calls[..calls.iter().position(|call| call.role == Role::Fork)?];
    has(before, Role::Program).then_some(before)
}

/// Whether rayon or a wrapper is among the calls.
pub fn has_plumbing(calls: &[Rc<Call>]) -> bool {
    calls.iter().any(|call| is_library(call))
}

fn is_library(call: &Call) -> bool {
    call.owner.is_some_and(|owner| owner != Owner::Standard)
}

fn has(calls: &[Rc<Call>], role: Role) -> bool {
    calls.iter().any(|call| call.role == role)
}

pub fn is_worker(calls: &[Rc<Call>]) -> bool {
    has(calls, Role::Worker) || has(calls, Role::Job)
}

/// A thread outside the pool that waits for it.
pub fn is_caller(calls: &[Rc<Call>]) -> bool {
    !is_worker(calls) && tail(calls).iter().any(|call| call.is_in(&["latch"]))
}

fn is_io(tail: &[Rc<Call>]) -> bool {
    // Only the first counts for a stream, since `snprintf` has the inner ones too.
    let called = tail.iter().find(|call| !call.is_inlined);
    let is_stream = called.is_some_and(|call| is_stream_function(&call.symbol.function));
    tail.iter()
        .any(|call| call.owner.is_none() && is_io_function(&call.symbol.function))
        || is_stream
            && !tail
                .iter()
                .any(|call| is_string_stream(&call.symbol.function))
}

fn is_scheduling(tail: &[Rc<Call>]) -> bool {
    const NAMES: [&str; 7] = [
        "sched_yield",
        "pthread_create",
        "pthread_mutex_",
        "pthread_cond_",
        "pthread_spin_",
        "futex",
        "_contended",
    ];
    let is_about_threads =
        |call: &Rc<Call>| NAMES.iter().any(|it| call.symbol.function.contains(it));

    let innermost = tail.iter().rfind(|call| is_library(call));
    // Without debug information, a job's frame may hold the program's inlined code.
    let may_be_programs = |call: &Call| {
        call.symbol.source.is_none()
            && (call.is_in(&["job", "join", "scope", "unwind"]) || call.is_named("in_worker"))
    };
    let splits_work = |call: &Call| {
        let name = call.symbol.function.split('<').next().unwrap_or_default();
        call.file()
            .is_some_and(|file| file.ends_with("/iter/plumbing/mod.rs"))
            && (name.ends_with("helper") || name.ends_with("try_split"))
    };
    let runs_tasks = |call: &Call| {
        call.owner == Some(Owner::Executor)
            && call.file().is_some_and(|it| it.contains("/src/runtime/"))
    };
    tail.iter().any(is_about_threads)
        || innermost.is_some_and(|at| splits_work(at) || runs_tasks(at))
        || innermost.is_some_and(|at| at.owner == Some(Owner::Scheduler) && !may_be_programs(at))
}
