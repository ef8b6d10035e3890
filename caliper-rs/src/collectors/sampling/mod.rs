//! The recipes that take samples. `docs/reference/sampling.md` has the design.
//!
//! At each tick a background thread unwinds the blocked threads from outside, and asks all for a
//! copy of their stack with a timer on their own processor time. Such a timer fires on the way
//! back to user code, so no system call is ever interrupted.

#[cfg_attr(target_arch = "aarch64", path = "machine/aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "machine/x86_64.rs")]
mod machine;
mod python;
mod raw_file;
mod signal;
mod system;
mod system_calls;
mod thread_files;
mod threads;
mod unwind;
mod watched;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use caliper_data::error::{Error, error};
use caliper_data::profile::{Data, Header};
use caliper_data::samples::figures::Figures;
use caliper_data::samples::log::{Log, Setting};
use caliper_data::samples::regions::Region;
use caliper_data::samples::{self, Binaries};

use crate::config::{Plan, table};
use crate::os::modules;
use crate::os::reentry::lock;
use crate::recorder::intern::Path;
use raw_file::RawFile;
use threads::Threads;

pub use python::callers::{PythonCallers, is_interpreters};
pub use python::table::lines_from as python_lines_from;
pub use threads::excluding;

const DEFAULT_FREQUENCY: f64 = 50.0;
const MAX_FREQUENCY: f64 = 10_000.0;
const DEFAULT_LIMIT: f64 = 100_000.0;

pub struct Sampler {
    raw_file: Option<RawFile>,
    state: Mutex<State>,
    /// Reading the program's debug information is most of a snapshot's cost, so it is done once.
    binaries: Mutex<Binaries>,
    /// The final profile is asked for more than once.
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
        let setting = Setting {
            host: gethostname::gethostname().to_string_lossy().into_owned(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            kernel_tick: system::kernel_tick(),
            program: unwind::PROGRAM.to_owned(),
            keeps_plumbing: options.is_on(table::SAMPLE_PLUMBING),
            adopts: !options.is_off(table::RAYON_ADOPT),
        };
        Ok(Arc::new(Self {
            raw_file: RawFile::of(plan),
            state: Mutex::new(State {
                start: Instant::now(),
                threads: Some(threads),
                log: Log::new(1.0 / frequency, limit as usize, setting),
            }),
            binaries: Mutex::default(),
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

    /// A copy, so that the ticks go on meanwhile.
    fn log(&self, figures: Figures) -> Log {
        let mut log = lock(&self.state).log.clone();
        log.figures = figures;
        // A call site may lie in a library that no sample has met.
        modules::add_new(&mut log.modules, modules::loaded());
        python::table::share(&mut log);
        for path in Path::after(0) {
            log.regions.push(Region {
                parent: path.parent.number,
                name: path.name.text.to_owned(),
                kind: path.name.kind,
                is_wait: path.is_wait(),
                function: path.name.function.cloned(),
                origin: path.origin.map(|origin| origin.source()),
                callers: path.name.callers.to_vec(),
                construct: path.name.construct.map(|it| it.construct.clone()),
            });
        }
        log
    }

    /// The folder in which that of the raw samples lies.
    pub fn beside_raw_files(&self) -> Option<&std::path::Path> {
        self.raw_file.as_ref()?.path.parent()?.parent()
    }

    pub fn write_raw_file(&self, header: Header, figures: Figures) -> Result<(), Error> {
        let write = |file: &RawFile| file.write(header, self.log(figures));
        self.raw_file.as_ref().map_or(Ok(()), write)
    }

    /// The profile so far, without the run's metadata.
    pub fn data(&self, rank: u32, figures: impl Fn() -> Figures) -> Data {
        let has_stopped = lock(&self.state).threads.is_none();
        let resolve = || {
            let (log, binaries) = (self.log(figures()), &mut lock(&self.binaries));
            let program = log.modules.first().map(|it| it.binary.clone());
            let data = samples::profile(log, binaries);
            binaries.keep_only(program.as_ref());
            data
        };
        let mut data = match has_stopped {
            true => self.last.get_or_init(resolve).clone(),
            false => resolve(),
        };
        data.lanes.iter_mut().for_each(|lane| lane.rank = rank);
        data
    }
}
