//! The samples of a run, thinned to stay within a limit.

mod ticks;

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::figures::Figures;
use super::regions::{MAIN, ROOT, RegionId, Regions};
use crate::margin;
use crate::python::Python;
use crate::trace::Module;

/// From a tick of the kernel to our handler.
const SIGNAL_NANOSECONDS: u64 = 30_000;
/// These two bound the memory, whatever the limit is set to and however deep the stacks are.
const MAX_SAMPLES: usize = 5_000_000;
const MAX_ADDRESSES: usize = 16_000_000;
const ADDRESS_BITS: u32 = 48;
const MODULE_BITS: u32 = 14;

/// How much of a running thread's stack is copied.
pub const STACK_BYTES: usize = 512 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack {
    /// Innermost first. Each lies within the instruction that its frame is executing, and is
    /// [`in_module`] if its library was loaded during the run. Lines of [`Python`] stand among them.
    pub addresses: Vec<u64>,
    pub is_complete: bool,
}

/// Where a thread was, and what it was doing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Observation {
    pub stack: Stack,
    pub region: RegionId,
    pub state: State,
    /// For other threads: the main one's region, and its stack if it was blocked.
    pub main_region: RegionId,
    #[serde(skip)]
    pub main: Option<Arc<Observation>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum State {
    Running,
    /// At a `pause` instruction.
    Spinning,
    Blocked(Awaited),
}

/// What a blocked thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Awaited {
    Thread,
    Io,
    /// It is allocating, which is part of its work.
    Memory,
    /// The clock, a descriptor among several, or another process.
    Event,
}

/// What stays the same during a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setting {
    pub host: String,
    pub cores: usize,
    /// Nanoseconds between the moments at which a running thread can be seen.
    pub kernel_tick: u64,
    /// Where to read the program from, if its own file has been replaced since it started.
    pub program: String,
    pub keeps_plumbing: bool,
    /// Whether a plain rayon job may be put under the main thread's place.
    pub adopts: bool,
}

/// A thread at the first tick of the kernel after one of ours. That moment is the same for all
/// threads, and fair. Our own is not: the background thread gets a processor sooner when the
/// program leaves one idle.
#[derive(Clone)]
pub struct Sample {
    pub thread: u32,
    /// Nanoseconds on the monotonic clock.
    pub asked: u64,
    /// The same, or 0. Samples that waited for one tick of the kernel have one answer.
    pub answered: u64,
    /// Nanoseconds that the thread had run when it was asked.
    pub processor_time: u64,
    /// That at our tick.
    pub region: RegionId,
    /// It was running at our tick, and asleep by the kernel's.
    pub is_asleep: bool,
    /// It was not found on a processor, and its observation is of another moment.
    pub is_late: bool,
    pub observation: Option<Arc<Observation>>,
}

/// One look at all threads. It stands for the time since the one before.
#[derive(Clone)]
pub struct Tick {
    /// Seconds since the start.
    pub end: f64,
    /// By their threads' numbers.
    pub samples: Vec<Sample>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Log {
    #[serde(with = "ticks")]
    pub ticks: Vec<Tick>,
    pub setting: Setting,
    /// The program first. Unloaded libraries stay, for the samples that were taken in them.
    pub modules: Vec<Module>,
    pub regions: Regions,
    pub figures: Figures,
    pub python: Python,
    pub notes: Vec<String>,
    #[serde(skip)]
    observations: HashSet<Arc<Observation>>,
    interval: f64,
    /// Nanoseconds within which a thread answers if it is on a processor.
    pub deadline: u64,
    samples: usize,
    limit: usize,
    /// In the stacks of all observations.
    addresses: usize,
    /// A fraction that varies the intervals.
    phase: f64,
}

/// `address`, with the number of its module in the bits that addresses leave free. Several
/// libraries may lie at one address in turn.
pub fn in_module(index: usize, address: u64) -> u64 {
    match index < 1 << MODULE_BITS {
        true => address | (index as u64) << ADDRESS_BITS,
        false => address,
    }
}

/// Undoes [`in_module`].
pub fn in_memory(address: u64) -> u64 {
    address % (1 << ADDRESS_BITS)
}

/// The module, and the address in its file. Without a number, it is the last one that lay there.
pub fn module_at(modules: &[Module], address: u64) -> Option<(usize, u64)> {
    let (number, address) = (address >> ADDRESS_BITS, in_memory(address));
    let index = match number {
        0 => modules.iter().rposition(|module| module.holds(address))?,
        number => number as usize,
    };
    let module = modules.get(index).filter(|module| module.holds(address))?;
    Some((index, address.wrapping_sub(module.bias)))
}

impl Stack {
    /// From return addresses, each of which follows its call.
    pub fn of_callers(callers: &[u64]) -> Self {
        Self {
            addresses: callers.iter().map(|it| it.saturating_sub(1)).collect(),
            is_complete: true,
        }
    }
}

impl Observation {
    pub fn without_stack(region: RegionId, state: State) -> Self {
        Self {
            stack: Stack::default(),
            region,
            state,
            main_region: ROOT,
            main: None,
        }
    }

    pub fn has_stack(&self) -> bool {
        !self.stack.addresses.is_empty()
    }
}

impl Sample {
    pub fn new(thread: u32, region: RegionId) -> Self {
        Self {
            thread,
            region,
            asked: 0,
            answered: 0,
            processor_time: 0,
            is_asleep: false,
            is_late: false,
            observation: None,
        }
    }

    /// No answer will come.
    pub fn give_up(&mut self) {
        let unknown = || Arc::new(Observation::without_stack(self.region, State::Running));
        self.observation = self.observation.take().or_else(|| Some(unknown()));
    }
}

impl Tick {
    /// When the threads were seen: by those on a processor, if any was.
    fn moment(&self) -> u64 {
        let answers = self
            .samples
            .iter()
            .filter(|it| it.answered > 0 && !it.is_asleep);
        let best = answers.map(|it| (it.is_late, it.answered)).min();
        best.map_or((self.samples.first()).map_or(0, |it| it.asked), |it| it.1)
    }

    fn sample_mut(&mut self, thread: u32) -> Option<&mut Sample> {
        let position = self.samples.binary_search_by_key(&thread, |it| it.thread);
        self.samples.get_mut(position.ok()?)
    }
}

impl Log {
    pub fn new(interval: f64, limit: usize, setting: Setting) -> Self {
        Self {
            ticks: Vec::new(),
            modules: Vec::new(),
            notes: Vec::new(),
            regions: Regions::default(),
            figures: Figures::default(),
            python: Python::default(),
            observations: HashSet::default(),
            interval,
            deadline: setting.kernel_tick + SIGNAL_NANOSECONDS,
            setting,
            samples: 0,
            limit: limit.min(MAX_SAMPLES),
            addresses: 0,
            phase: 0.0,
        }
    }

    /// Varies by a quarter each way, so that no loop of the program keeps step with the ticks.
    pub fn next_interval(&mut self) -> f64 {
        const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;
        self.phase = (self.phase + GOLDEN_FRACTION).fract();
        self.interval * (0.75 + self.phase / 2.0)
    }

    pub fn samples(&self) -> impl DoubleEndedIterator<Item = &Sample> {
        self.ticks.iter().flat_map(|tick| &tick.samples)
    }

    /// Each tick, with the start of the time that it stands for.
    pub fn intervals(&self) -> impl Iterator<Item = (f64, &Tick)> {
        let ends = self.ticks.iter().map(|tick| tick.end);
        std::iter::once(0.0).chain(ends).zip(&self.ticks)
    }

    /// How many evenly spaced, separate looks would tell as much (Kish's effective sample size).
    /// Ticks that saw one moment are one look, which stands for all their time.
    pub fn independent_ticks(&self) -> f64 {
        let mut looks: Vec<(u64, f64)> = Vec::new();
        for (start, tick) in self.intervals() {
            match looks.last_mut() {
                Some((moment, seconds)) if tick.moment().abs_diff(*moment) < self.deadline / 2 => {
                    *seconds += tick.end - start
                }
                _ => looks.push((tick.moment(), tick.end - start)),
            }
        }
        let seconds = || looks.iter().map(|look| look.1);
        margin::effective_count(seconds().sum(), seconds().map(|it| it * it).sum())
    }

    /// Whether the numbers that a file gave can be relied on.
    pub fn is_consistent(&self) -> bool {
        let mut intervals = self.intervals();
        self.regions.is_consistent()
            && intervals.all(|(start, tick)| (start..1e9).contains(&tick.end))
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Equal observations share their memory.
    pub fn share(&mut self, observation: Observation) -> Arc<Observation> {
        self.observations
            .get(&observation)
            .cloned()
            .unwrap_or_else(|| {
                self.addresses += observation.stack.addresses.len();
                let shared = Arc::new(observation);
                self.observations.insert(shared.clone());
                shared
            })
    }

    pub fn push(&mut self, tick: Tick) {
        self.samples += tick.samples.len();
        self.ticks.push(tick);
        let is_full = self.samples > self.limit || self.addresses > MAX_ADDRESSES;
        if is_full && self.ticks.len() > 2 {
            self.thin();
            self.note(
                "the samples reached their limit, so the whole run was thinned to a lower rate"
                    .to_owned(),
            );
        }
    }

    /// `None` if the tick that ended then has been thinned out.
    pub fn sample_mut(&mut self, tick: f64, thread: u32) -> Option<&mut Sample> {
        let position = self.ticks.binary_search_by(|it| it.end.total_cmp(&tick));
        self.ticks[position.ok()?].sample_mut(thread)
    }

    /// Gives an answer, made at `time`, to the thread's samples from the tick `since` on.
    pub fn answer(&mut self, thread: u32, since: f64, observation: &Arc<Observation>, time: u64) {
        let first = self.ticks.partition_point(|tick| tick.end < since);
        for sample in self.ticks[first..]
            .iter_mut()
            .filter_map(|tick| tick.sample_mut(thread))
        {
            let is_late = time.abs_diff(sample.asked) > self.deadline;
            if !is_late || (sample.observation.is_none() && !sample.is_asleep) {
                (sample.observation, sample.is_late) = (Some(observation.clone()), is_late);
                sample.answered = time;
            }
        }
    }

    /// The last tick stands for the rest of the run too.
    pub fn end_at(&mut self, end: f64) {
        let last = self.ticks.pop().map(|tick| tick.samples);
        let samples = last.unwrap_or_else(|| vec![Sample::new(MAIN, ROOT)]);
        self.ticks.push(Tick { end, samples });
    }

    /// Keeps every second tick, the last among them, and halves the rate from now on.
    fn thin(&mut self) {
        let mut keep = self.ticks.len().is_multiple_of(2);
        self.ticks.retain(|_| {
            keep = !keep;
            keep
        });
        self.samples = self.ticks.iter().map(|tick| tick.samples.len()).sum();
        self.interval *= 2.0;
        // Twice, since a worker's observation holds one of the main thread.
        for _ in 0..2 {
            self.observations
                .retain(|shared| Arc::strong_count(shared) > 1);
        }
        let stacks = self.observations.iter().map(|it| &it.stack);
        self.addresses = stacks.map(|stack| stack.addresses.len()).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_that_share_an_answer_count_once() {
        let seen = Arc::new(Observation::without_stack(ROOT, State::Running));
        // For one second, a tick in each millisecond and an answer to every so many.
        let independent = |waiting: u64| {
            let mut log = Log::new(0.001, 10_000, Setting::default());
            log.deadline = 4_000_000;
            for number in 1..=1000 {
                let samples = vec![Sample {
                    asked: number * 1_000_000,
                    ..Sample::new(MAIN, ROOT)
                }];
                let end = number as f64 / 1e3;
                log.push(Tick { end, samples });
                if number % waiting == 0 {
                    let since = (number + 1 - waiting) as f64 / 1e3;
                    log.answer(MAIN, since, &seen, number * 1_000_000);
                }
            }
            log.independent_ticks().round()
        };
        assert_eq!([4, 50].map(independent), [250.0, 20.0]);
    }

    #[test]
    fn thinning_bounds_the_memory_and_keeps_the_ticks_even() {
        let (mut log, mut now) = (Log::new(0.01, 100, Setting::default()), 0.0);
        for address in 0.. {
            now += log.next_interval();
            let mut observation = Observation::without_stack(ROOT, State::Running);
            observation.stack.addresses.push(address);
            let samples = vec![Sample {
                observation: Some(log.share(observation)),
                ..Sample::new(MAIN, ROOT)
            }];
            log.push(Tick { end: now, samples });
            assert!(log.ticks.len() <= 100 && log.observations.len() <= 100);
            if now > 3600.0 {
                break;
            }
        }
        assert_eq!(log.ticks.last().unwrap().end, now);
        let early = log.ticks.iter().filter(|tick| tick.end < now / 2.0).count();
        assert!(log.ticks.len() >= 50 && early.abs_diff(log.ticks.len() / 2) <= 2);
    }
}
