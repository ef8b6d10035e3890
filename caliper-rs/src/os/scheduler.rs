//! How long this process's threads ran, and how long they were ready to run but had no core.
//!
//! Linux tells that for living threads only, so a ledger keeps what each showed last.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;

use caliper_data::profile::cores::CoreSet;

use super::reentry::Inside;
use super::threads::system_thread_id;

const THREADS: &str = "/proc/self/task";
/// The names of the library's own threads start with this.
const OUR_PREFIX: &str = "cali-";
/// Reading a thread's files costs tens of microseconds, which shorter threads would feel.
const SHORTEST_SECONDS: f64 = 1e-3;
/// Whenever the ledger grows to a multiple of this, it is cleared of the threads that have ended.
const LEDGER_STEP: usize = 1024;
/// A thread works if it wanted a core for this share of the time of the busiest one.
const WORKING_SHARE: f64 = 0.25;

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    latest: BTreeMap::new(),
    of_ended: Queue {
        seconds: 0.0,
        turns: 0,
    },
});

struct Ledger {
    latest: BTreeMap<u32, Times>,
    of_ended: Queue,
}

/// Since a thread started.
#[derive(Clone, Copy)]
struct Times {
    running: f64,
    queued: Queue,
}

/// The wait for a core.
#[derive(Clone, Copy, Default)]
pub struct Queue {
    pub seconds: f64,
    /// How often it ended.
    pub turns: u64,
}

impl Queue {
    fn plus(self, other: Self) -> Self {
        Self {
            seconds: self.seconds + other.seconds,
            turns: self.turns.saturating_add(other.turns),
        }
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            seconds: (self.seconds - earlier.seconds).max(0.0),
            turns: self.turns.saturating_sub(earlier.turns),
        }
    }
}

/// The program's threads at one moment, without the library's.
pub struct Threads {
    /// Since the process started, summed over threads that live or ended.
    pub queued: Option<Queue>,
    /// How many living threads have done a fair part of the work.
    pub working: u32,
    /// Where any of those may run.
    pub allowed: CoreSet,
}

impl Threads {
    pub fn now() -> Self {
        let _inside = Inside::new();
        let entries = fs::read_dir(THREADS).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let living: BTreeMap<u32, Times> = ids
            .filter_map(|thread| Some((thread, Times::of(thread)?)))
            .collect();
        let describe = |(&thread, &times)| Some((thread, times, programs_cores(thread)?));
        let programs: Vec<_> = (living.iter())
            .filter(|(_, times)| times.wanted() >= SHORTEST_SECONDS)
            .filter_map(describe)
            .collect();
        let queued = with_ledger(|ledger| {
            // With no file descriptor left, nothing can be read.
            if !living.is_empty() {
                ledger.close_all_but(&living);
            }
            for &(thread, times, _) in &programs {
                ledger.latest.insert(thread, times);
            }
            let open = ledger.latest.values().map(|times| times.queued);
            open.fold(ledger.of_ended, Queue::plus)
        });
        let wanted = programs.iter().map(|(_, times, _)| times.wanted());
        let most = wanted.fold(0.0, f64::max);
        let mut threads = Self {
            // A kernel that keeps no account shows zeros.
            queued: queued.filter(|_| living.values().any(|times| times.wanted() > 0.0)),
            working: 0,
            allowed: CoreSet::default(),
        };
        for (_, times, cores) in &programs {
            if times.wanted() >= WORKING_SHARE * most {
                threads.working += 1;
                threads.allowed.add(cores);
            }
        }
        if threads.working == 0 {
            threads.allowed = programs_cores(std::process::id()).unwrap_or_default();
        }
        threads
    }
}

/// Saves the calling thread's figures, which the kernel is about to drop.
pub fn note_ending_thread() {
    if processor_seconds(libc::CLOCK_THREAD_CPUTIME_ID) < SHORTEST_SECONDS {
        return;
    }
    let _inside = Inside::new();
    let thread = system_thread_id();
    let Some(times) = Times::of(thread) else {
        return;
    };
    let size = with_ledger(|ledger| {
        ledger.latest.insert(thread, times);
        ledger.latest.len()
    });
    if size.is_some_and(|size| size % LEDGER_STEP == 0) {
        Threads::now();
    }
}

/// On a core, summed over all threads that the process has ever had.
pub fn running_seconds() -> f64 {
    processor_seconds(libc::CLOCK_PROCESS_CPUTIME_ID)
}

impl Times {
    fn of(thread: u32) -> Option<Self> {
        let text = fs::read_to_string(format!("{THREADS}/{thread}/schedstat")).ok()?;
        let mut fields = text.split_ascii_whitespace();
        // Nanoseconds on a core, nanoseconds in the queue for one, and turns on one.
        let mut number = || fields.next()?.parse::<u64>().ok();
        Some(Self {
            running: number()? as f64 / 1e9,
            queued: Queue {
                seconds: number()? as f64 / 1e9,
                turns: number()?,
            },
        })
    }

    fn wanted(&self) -> f64 {
        self.running + self.queued.seconds
    }
}

impl Ledger {
    fn close_all_but(&mut self, living: &BTreeMap<u32, Times>) {
        self.latest.retain(|thread, latest| {
            // A much younger thread has only taken over the number. A slightly younger one is the
            // same, which made its own entry after `living` was read.
            let is_same = |now: &Times| now.running >= latest.running / 2.0;
            let lives = living.get(thread).is_some_and(is_same);
            if !lives {
                self.of_ended = self.of_ended.plus(latest.queued);
            }
            lives
        });
    }
}

/// Gives up in the end, since in a forked child the lock may be held for good.
fn with_ledger<R>(work: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
    const ATTEMPTS: usize = 200;
    for _ in 0..ATTEMPTS {
        if let Ok(mut ledger) = LEDGER.try_lock() {
            return Some(work(&mut ledger));
        }
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    None
}

/// Where a thread may run; `None` for one of the library's.
fn programs_cores(thread: u32) -> Option<CoreSet> {
    let status = fs::read(format!("{THREADS}/{thread}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = |key| status.lines().find_map(|line| line.strip_prefix(key));
    let is_ours = thread != std::process::id() && value("Name:")?.trim().starts_with(OUR_PREFIX);
    CoreSet::parse(value("Cpus_allowed_list:")?).filter(|_| !is_ours)
}

fn processor_seconds(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes to `time` only, and leaves it at 0 if it fails.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_counts_once_whether_it_lives_has_ended_or_has_passed_on_its_number() {
        let times = |running, seconds| Times {
            running,
            queued: Queue { seconds, turns: 1 },
        };
        let mut ledger = Ledger {
            latest: BTreeMap::new(),
            of_ended: Queue::default(),
        };
        for (thread, queued) in [(1, 1.0), (2, 2.0), (3, 4.0), (1, 8.0)] {
            ledger.latest.insert(thread, times(5.0, queued));
        }
        ledger.close_all_but(&[(1, times(6.0, 9.0)), (3, times(0.1, 0.0))].into());
        assert_eq!((ledger.of_ended.seconds, ledger.of_ended.turns), (6.0, 2));
        assert_eq!(ledger.latest.len(), 1);
        assert_eq!(ledger.latest[&1].queued.seconds, 8.0);
    }
}
