//! This process's place in a parallel job.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex};
use std::time::SystemTime;

use crate::os::reentry::lock;

/// Rank, size and job name, as Open MPI, MPICH and Slurm tell them.
const LAUNCHERS: [[&str; 3]; 3] = [
    [
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "PMIX_NAMESPACE",
    ],
    ["PMI_RANK", "PMI_SIZE", "PMI_JOBID"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID"],
];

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
    pub fn current() -> Job {
        static FROM_LAUNCHER: LazyLock<Job> = LazyLock::new(|| {
            let alone = || Job {
                rank: 0,
                size: 1,
                id: stamp(),
                will_gather: false,
            };
            LAUNCHERS
                .iter()
                .find_map(from_launcher)
                .unwrap_or_else(alone)
        });
        lock(&FROM_MPI)
            .clone()
            .unwrap_or_else(|| FROM_LAUNCHER.clone())
    }

    #[cfg(all(feature = "mpi", not(feature = "off")))]
    pub fn make_current(self) {
        *lock(&FROM_MPI) = Some(self);
    }
}

fn from_launcher([rank, size, name]: &[&str; 3]) -> Option<Job> {
    let number = |variable| std::env::var(variable).ok()?.parse::<u32>().ok();
    let (rank, size) = (number(rank)?, number(size).filter(|&size| size > 1)?);
    let mut hasher = DefaultHasher::new();
    match std::env::var_os(name) {
        Some(name) => (name, std::env::var_os("SLURM_STEP_ID")).hash(&mut hasher),
        // The launcher's daemon, which at least the ranks of one host share.
        None => std::os::unix::process::parent_id().hash(&mut hasher),
    }
    Some(Job {
        rank,
        size,
        id: format!("{:08x}", hasher.finish() as u32),
        will_gather: false,
    })
}

/// The time in UTC and the process, as `261225-114215_4711`.
pub fn stamp() -> String {
    let now = humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH))
        .to_string();
    let digits = now[2..].replace(['-', ':', 'Z'], "").replace('T', "-");
    format!("{digits}_{}", std::process::id())
}
