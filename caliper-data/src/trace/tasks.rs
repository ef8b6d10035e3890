//! What a thread notes about tasks.
//!
//! `Start`, `Continue`, `Wait` and `Suspend` each open a frame on the thread, which `End` closes.
//! The innermost frame tells on whose behalf the thread acts. Tasks and groups are numbered
//! uniquely within a process; group 0 is none.

use serde::{Deserialize, Serialize};

/// The types of tasks that have no name of their own.
pub const JOINED_TYPE: &str = "<join>";
pub const SPAWNED_TYPE: &str = "<spawn>";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TaskRecord {
    /// Defines the thread's next task type, counted from 0.
    Type(String),
    Create {
        task: u64,
        kind: u32,
        group: u64,
        priority: i64,
        iteration: Option<u64>,
    },
    /// The task that this thread created last starts only after `task` has ended.
    After {
        task: u64,
    },
    Start {
        task: u64,
    },
    /// The code that opened `group` goes on here: the body of a scope has moved to a worker.
    Continue {
        group: u64,
    },
    /// Blocked until all tasks of `group` have ended.
    Wait {
        group: u64,
    },
    /// The open wait is for `task` too.
    Await {
        task: u64,
    },
    /// Blocked while the body of `group` runs, which is no wait for tasks.
    Suspend {
        group: u64,
    },
    End,
    /// This thread is one of a pool of so many. It says so once.
    Pool(u32),
    /// Defines the thread's next task type as the name of the path with this number.
    TypeOfPath(u32),
    /// The task that this thread created last names `address` in a `depend` clause. It follows
    /// those of its group that did so in conflict with it, since the group was last waited for.
    Uses {
        address: u64,
        access: Access,
    },
    /// The tasks that the running code creates from now on, and theirs in turn, belong to `group`
    /// too. That lasts until this code has waited for the group or passed it.
    Collect {
        group: u64,
    },
    /// Whoever passes `group` follows the running code up to here.
    Release {
        group: u64,
    },
    /// The running code goes on after all tasks of `group`, as each thread does after a barrier.
    Pass {
        group: u64,
    },
}

/// Tasks with the same access to an address need no order, unless they write.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    /// `mutexinoutset`
    WriteInTurn,
    /// `inoutset`
    WriteTogether,
}
