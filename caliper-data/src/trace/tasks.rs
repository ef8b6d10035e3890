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
}
