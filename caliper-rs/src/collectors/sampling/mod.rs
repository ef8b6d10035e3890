//! The recipes `hatchet-sample-profile` and `sample-report`. `docs/sampling.md` has the design.
//!
//! At each tick a background thread unwinds the blocked threads from outside, and asks all for a
//! copy of their stack with a timer on their own processor time. Such a timer fires on the way
//! back to user code, so no system call is ever interrupted.

mod code;
mod elapsed;
mod folding;
mod io_calls;
mod log;
mod meaning;
mod profile;
mod reading;
mod signal;
mod stand_ins;
mod system;
mod threads;
mod unwind;
mod watched;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use caliper_data::error::{Error, error};
use caliper_data::profile::Data;

use crate::config::{Plan, table};
use crate::os::reentry::lock;
use log::Log;
use reading::Style;
use threads::Threads;

pub use threads::exclude_this_thread;

const DEFAULT_FREQUENCY: f64 = 50.0;
const MAX_FREQUENCY: f64 = 10_000.0;
const DEFAULT_LIMIT: f64 = 100_000.0;

pub struct Sampler {
    style: Style,
    state: Mutex<State>,
    /// Symbols are slow to resolve, and the final profile is asked for more than once.
    last: OnceLock<Data>,
}

struct State {
    start: Instant,
    /// `None` once it has stopped.
    threads: Option<Threads>,
    log: Log,
}

impl Sampler {
    /// The calling thread counts as the main one.
    pub fn start(plan: &Plan) -> Result<Arc<Self>, Error> {
        let options = &plan.options;
        let frequency = options.number(table::SAMPLE_FREQUENCY);
        let frequency = frequency.unwrap_or(DEFAULT_FREQUENCY);
        if frequency > MAX_FREQUENCY {
            let key = table::SAMPLE_FREQUENCY.key;
            return Err(error(format!("{key} can be {MAX_FREQUENCY} at most")));
        }
        let limit = options.number(table::SAMPLE_LIMIT).unwrap_or(DEFAULT_LIMIT);
        let threads = Threads::new(options.is_on(table::MAIN_THREAD_ONLY))
            .map_err(|cause| error(format!("cannot sample: {cause}")))?;
        Ok(Arc::new(Self {
            style: Style {
                keeps_plumbing: options.is_on(table::SAMPLE_PLUMBING),
                adopts: !options.is_off(table::RAYON_ADOPT),
            },
            state: Mutex::new(State {
                start: Instant::now(),
                threads: Some(threads),
                log: Log::new(1.0 / frequency, limit as usize),
            }),
            last: OnceLock::new(),
        }))
    }

    /// Looks at every thread, and returns how long to pause.
    pub fn tick(&self) -> Duration {
        let mut state = lock(&self.state);
        let State {
            start,
            threads,
            log,
        } = &mut *state;
        let now = start.elapsed().as_secs_f64();
        if let Some(threads) = threads {
            threads.look(now, log);
        }
        let spent = start.elapsed().as_secs_f64() - now;
        // With very many threads, sample less often before taking a whole processor.
        Duration::from_secs_f64((log.next_interval() - spent).max(spent))
    }

    pub fn stop(&self) {
        let mut state = lock(&self.state);
        if let Some(mut threads) = state.threads.take() {
            let now = state.start.elapsed().as_secs_f64();
            threads.finish(&mut state.log);
            state.log.end_at(now);
        }
    }

    /// The profile so far, without the run's metadata.
    pub fn data(&self, rank: u32) -> Data {
        let has_stopped = lock(&self.state).threads.is_none();
        let resolve = || {
            // A copy, so that the ticks go on meanwhile.
            let mut log = lock(&self.state).log.clone();
            stand_ins::fill_in(&mut log);
            profile::of(&log, self.style)
        };
        let mut data = match has_stopped {
            true => self.last.get_or_init(resolve).clone(),
            false => resolve(),
        };
        data.lanes.iter_mut().for_each(|lane| lane.rank = rank);
        data
    }
}
