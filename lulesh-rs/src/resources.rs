//! A rank's share of its host: cores and memory.

use std::{env, fs, thread};

use crate::error::Error;
use crate::grid::Grid;

/// Upper bounds on a rank's arrays. Halo buffers and force windows grow with the surface.
const BYTES_PER_NODE: u64 = 440;
const BYTES_PER_FACE_NODE: u64 = 2000;

/// The ranks that run on this rank's host, itself included.
pub struct Host {
    pub ranks: usize,
    /// Those that are bound to the same cores as this one.
    pub ranks_on_same_cores: usize,
}

impl Host {
    /// Starts the global pool, with the calling thread as one of its workers.
    pub fn start_threads(&self) -> Result<(), Error> {
        let text = env::var("RAYON_NUM_THREADS").unwrap_or_default();
        let asked = match text.trim() {
            "" => 0,
            number => number
                .parse()
                .map_err(|_| Error::ThreadCount(text.clone()))?,
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let share = (cores / self.ranks_on_same_cores).max(1);
        rayon::ThreadPoolBuilder::new()
            .num_threads(if asked == 0 { share } else { asked })
            .use_current_thread()
            .build_global()
            .map_err(Error::ThreadStart)
    }

    /// Refuses a mesh for which the system would later kill the process without a word.
    pub fn check_memory(&self, grid: Grid) -> Result<(), Error> {
        let edge = grid.size as u64 + 1;
        let per_rank = BYTES_PER_NODE * edge.pow(3) + BYTES_PER_FACE_NODE * edge.pow(2);
        let needed = per_rank * self.ranks as u64;
        let refusal = |available| Error::Memory {
            size: grid.size,
            needed,
            available,
        };
        if let Some(available) = available_memory().filter(|available| *available < needed) {
            return Err(refusal(Some(available)));
        }
        let mut trial = Vec::<u8>::new();
        let granted = trial.try_reserve_exact(per_rank.try_into().unwrap_or(usize::MAX));
        // An unused allocation would be optimised away.
        std::hint::black_box(&trial);
        granted.map_err(|_| refusal(None))
    }
}

/// Bytes that the host, or the container, can give.
fn available_memory() -> Option<u64> {
    let kibibytes: u64 = proc_field("/proc/meminfo", "MemAvailable:")?.parse().ok()?;
    let container = fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
    Some((kibibytes * 1024).min(container.trim().parse().unwrap_or(u64::MAX)))
}

/// The first word after `label` in one of Linux's status files.
pub fn proc_field(path: &str, label: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(label))?;
    value.split_whitespace().next().map(String::from)
}
