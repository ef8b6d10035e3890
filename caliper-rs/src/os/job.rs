//! This process's place in a parallel job, as the launcher and then MPI tell it.

use std::sync::{LazyLock, Mutex};
use std::time::SystemTime;

use caliper_data::launch;

use crate::os::marks::mark;
use crate::os::reentry::lock;

static FROM_MPI: Mutex<Option<Job>> = Mutex::new(None);
#[derive(Clone)]
pub struct Job {
    pub rank: u32,
    pub size: u32,
    /// The same on all ranks, and different for another job.
    pub id: String,
    /// MPI is running, and its finalize will gather the ranks' profiles.
    pub will_gather: bool,
}

impl Job {
    pub fn new(rank: u32, size: u32) -> Job {
        static ALONE: LazyLock<String> = LazyLock::new(stamp);
        // Even alone, since `MPI_Init` may change what the name is made of.
        let shared = launch::job_id(size);
        Job {
            rank,
            size,
            id: match size {
                1 => ALONE.clone(),
                _ => shared,
            },
            will_gather: false,
        }
    }

    pub fn current() -> Job {
        static FROM_LAUNCHER: LazyLock<Job> = LazyLock::new(|| {
            let (rank, size) = launch::place();
            Job::new(rank, size)
        });
        lock(&FROM_MPI)
            .clone()
            .unwrap_or_else(|| FROM_LAUNCHER.clone())
    }

    /// For the child of a `fork`, which is no rank of its parent's job.
    pub fn of_its_own() -> Job {
        Job {
            rank: 0,
            size: 1,
            id: stamp(),
            will_gather: false,
        }
    }

    /// Shows the programs that this one starts that its place in the job is taken.
    pub fn mark_place(&self) {
        if self.size > 1 {
            mark(launch::topic_of((self.rank, self.size)));
        }
    }

    pub fn make_current(self) {
        *lock(&FROM_MPI) = Some(self);
    }
}

/// The time in UTC and the process, as `261225-114215_4711`.
pub fn stamp() -> String {
    let now = humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH))
        .to_string();
    let digits = now[2..].replace(['-', ':', 'Z'], "").replace('T', "-");
    format!("{digits}_{}", std::process::id())
}
