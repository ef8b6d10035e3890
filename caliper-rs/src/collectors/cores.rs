//! Records the cores that this rank could use, and how long its threads waited for one.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use caliper_data::profile::cores::{CoreSet, Cores, Host, RankCores};
use caliper_data::profile::{Header, key};
use caliper_data::unit::ratio;

use crate::os::host::{self, Ticks};
use crate::os::reentry::Inside;
use crate::os::scheduler::{self, Queue, Threads};

/// Between two looks of a background thread.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// With many threads a look takes long, and the pause grows to this many times as long.
const PAUSE_PER_COST: u32 = 500;

/// The result may be called often, and runs `look` only when the pause since the last one is over.
pub fn now_and_then<R>(look: impl Fn() -> R) -> impl FnMut() -> Option<R> {
    let mut due = Instant::now() + SHORTEST_PAUSE;
    move || {
        let began = Some(Instant::now()).filter(|&now| now >= due)?;
        let seen = look();
        due = began + SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_COST);
        Some(seen)
    }
}

pub struct CoreWatch {
    start: Instant,
    running: f64,
    queued: Queue,
    ticks: Ticks,
    at_end: OnceLock<Host>,
}

impl CoreWatch {
    pub fn start() -> Self {
        let _inside = Inside::new();
        Self {
            queued: Threads::now().queued.unwrap_or_default(),
            ticks: Ticks::now(),
            running: scheduler::running_seconds(),
            start: Instant::now(),
            at_end: OnceLock::new(),
        }
    }

    /// Fixes the figures.
    pub fn stop(&self) {
        if self.at_end.get().is_none() {
            let _ = self.at_end.set(self.look());
        }
    }

    /// Adds the figures to a header that has its metadata.
    pub fn describe(&self, header: &mut Header, rank: u32) {
        let host = self.at_end.get().cloned().unwrap_or_else(|| self.look());
        let name = header.metadata.get(key::HOST).map(ToString::to_string);
        header.cores = Cores::of_rank(rank, &name.unwrap_or_default(), host);
        (header.cores).set_threads(header.number(key::THREADS).unwrap_or(1.0) as u32);
    }

    /// The figures so far.
    pub fn look(&self) -> Host {
        let _inside = Inside::new();
        let elapsed = self.start.elapsed().as_secs_f64();
        let running = (scheduler::running_seconds() - self.running).max(0.0);
        let (threads, ticks) = (Threads::now(), Ticks::now());
        let queue = threads.queued.map(|queue| queue.since(self.queued));
        let queued = queue.map(|queue| queue.seconds);
        let mut allowed = threads.allowed;
        if allowed.count() == 0 {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            allowed = CoreSet(vec![(0, cores as u32 - 1)]);
        }
        let wanted = running + queued.unwrap_or(0.0);
        // Threads that have ended show only in how many wanted a core on average.
        let on_average = ratio(wanted, elapsed).unwrap_or(0.0).round() as u32;
        let working = threads.working.max(on_average).max(1);
        Host {
            name: String::new(),
            ranks: 1,
            threads: working,
            online: ticks.cores().max(allowed.count()),
            quotas: host::quota().into_iter().collect(),
            elapsed,
            running,
            queued,
            turns: queue.map_or(0, |queue| queue.turns),
            busy: ticks.busy_since(&self.ticks, &allowed),
            worst: RankCores {
                rank: 0,
                threads: working,
                cores: allowed.count(),
                // A program that mostly sleeps loses little, however long it waits on waking.
                queued_share: queued.and_then(|queued| ratio(queued, wanted.max(elapsed))),
            },
            allowed,
        }
    }
}
