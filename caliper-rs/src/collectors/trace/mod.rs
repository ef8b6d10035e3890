//! The recipe `event-trace`: every thread's transitions and MPI calls, in a file per rank.
//!
//! A thread encodes its events into a ring of its own, with no lock. A background thread moves all
//! rings to the file a few times a second, and when one begins to fill. A thread whose ring is full
//! all the same writes it itself.
//! [`mpi`] says what the wrappers report.

mod caps;
mod clocks;
mod file;
mod folder;
#[cfg_attr(
    any(not(feature = "mpi"), feature = "off"),
    allow(dead_code, unused_imports)
)]
pub mod mpi;
#[cfg_attr(any(not(feature = "mpi"), feature = "off"), allow(dead_code))]
mod roll_call;
mod site_numbers;
pub mod tasks;
pub mod tracer;

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use caliper_data::error::{Error, error};
use caliper_data::format::{Columns, Format};
use caliper_data::launch::Topic;
use caliper_data::profile::cores::Host;
use caliper_data::profile::{Data, Metadata, Part, key};
use caliper_data::trace::{Block, Process};

use crate::config::Plan;
use crate::config::table::{self, Recipe};
use crate::os::job::Job;
use crate::os::marks::mark;
use crate::os::reentry::lock;
use crate::os::stderr;
use crate::os::{clock, fork_gate, modules};
use crate::recorder::{LiveNode, MakeObserver, Observer, notes};
use caps::{Caps, Strike};
use file::RankFile;
use folder::Place;
use tracer::Tracer;

/// A killed job loses this much at most.
pub const FLUSH_INTERVAL: Duration = Duration::from_millis(250);
const DEFAULT_LIMIT: u64 = 1_000_000_000;

/// More than one only while a finished session waits for MPI to be finalized.
static OPEN: Mutex<Vec<Arc<Trace>>> = Mutex::new(Vec::new());
static IS_ANY_OPEN: AtomicBool = AtomicBool::new(false);

pub struct Trace {
    file: Mutex<RankFile>,
    process: Process,
    /// A forked child has another, and leaves this trace to its parent.
    generation: u32,
    main_thread_only: bool,
    /// Asks the next flush to list the loaded modules.
    has_new_addresses: AtomicBool,
    /// The background thread, which flushes when it is unparked.
    pub writer: OnceLock<Thread>,
    start: Instant,
    end: Mutex<Option<u64>>,
    /// No other output shows the recorder's notes.
    tells_notes: bool,
    /// What this rank has left for rank 0 to tell.
    posted: OnceLock<Caps>,
}

impl Trace {
    /// Makes this rank's file, if the plan asks for a trace.
    pub fn open(plan: &Plan, facts: &Metadata) -> Result<Option<Arc<Self>>, Error> {
        let mut outputs = plan.outputs.iter();
        // The last one, so that `cali record` can add to what the user has set.
        let Some(output) = outputs.rfind(|output| output.recipe == Recipe::Trace) else {
            return Ok(None);
        };
        let (job, options) = (Job::current(), &output.options);
        let parent = plan
            .folder()
            .join(options.text(table::OUTDIR).unwrap_or(""));
        let mut place = Place::first(&parent, options.text(table::OUTPUT), job.rank);
        mark(Topic::of(place.folder()));
        let file = place.claim(&folder_owner(&job));
        let file = file.map_err(|cause| {
            error(format!(
                "cannot write a trace to {}: {cause}; name another folder with event-trace(output=...)",
                place.folder().display()
            ))
        })?;
        let limit = options.bytes(table::TRACE_LIMIT).unwrap_or(DEFAULT_LIMIT);
        let fact = |key| facts.get(key).map(ToString::to_string).unwrap_or_default();
        let trace = Arc::new(Self {
            file: Mutex::new(RankFile::new(place, file, limit)),
            process: Process {
                host: fact(key::HOST),
                command: fact(key::COMMAND),
                ..Process::default()
            },
            generation: fork_gate::generation(),
            main_thread_only: plan.options.is_on(table::MAIN_THREAD_ONLY),
            has_new_addresses: AtomicBool::new(false),
            writer: OnceLock::new(),
            start: Instant::now(),
            end: Mutex::new(None),
            tells_notes: plan.outputs.iter().all(|it| it.recipe == Recipe::Trace),
            posted: OnceLock::new(),
        });
        // Before the communicators are read, so that none is missed.
        Self::change_open(|open| open.push(trace.clone()));
        let (process, communicators) = (trace.process_block(), mpi::communicators());
        trace.with_file(|file| {
            file.add(&process);
            for communicator in communicators {
                file.add(&Block::Communicator(communicator));
            }
        });
        trace.flush();
        trace.await_caps();
        Ok(Some(trace))
    }

    pub fn observer(self: &Arc<Self>) -> MakeObserver {
        let trace = self.clone();
        Box::new(move |thread| match trace.main_thread_only && thread != 0 {
            true => Box::new(Untraced),
            false => Box::new(Tracer::new(trace.clone(), thread)),
        })
    }

    /// Writes out what all threads have recorded so far.
    pub fn flush(&self) {
        if !self.is_ours() {
            return;
        }
        let wants_modules = self.has_new_addresses.swap(false, Relaxed);
        let modules = wants_modules.then(modules::loaded).unwrap_or_default();
        self.with_file(|file| {
            file.add_modules(modules);
            file.drain_all();
        });
    }

    /// For a run that may be killed. They go out with the next flush, unless the cap is reached.
    pub fn add_cores(&self, cores: Option<Host>) {
        let Some(cores) = cores else { return };
        self.with_file(|file| (file.dropped == 0).then(|| file.add(&Block::Cores(cores))));
    }

    /// The profile is fixed now. Readers ignore later events, so that the two agree.
    pub fn mark_end(&self) -> u64 {
        *lock(&self.end).get_or_insert_with(clock::now)
    }

    /// The profile goes on after all.
    pub fn forget_end(&self) {
        *lock(&self.end) = None;
    }

    /// The rank's profile goes into the file too: it has the metrics, and the cap does not cut it.
    pub fn close(&self, mut data: Data) -> Result<(), Error> {
        Self::change_open(|open| open.retain(|trace| !std::ptr::eq(&**trace, self)));
        let mut profile = Vec::new();
        if !data.header.tree.is_empty() {
            data.lanes.retain(|lane| lane.part == Part::Whole);
            let _ =
                caliper_data::format::write(&mut profile, &data, Format::JsonSplit, Columns::Ours);
        }
        if let Some(cores) = data.header.cores.hosts.pop() {
            self.with_file(|file| file.add(&Block::Cores(cores)));
        }
        self.flush();
        let close = |file: &mut RankFile| {
            if data.header.is_partial() {
                file.add(&Block::Partial);
            }
            let was_deleted = file.was_deleted();
            let outcome = file.close(self.mark_end(), &profile);
            (outcome, file.place.clone(), self.caps(file), was_deleted)
        };
        let Some((outcome, place, mut caps, was_deleted)) = self.with_file(close) else {
            return Ok(());
        };
        if Job::current().rank == 0 {
            caps.add_posted(&place.folder());
        }
        if self.posted.get() != Some(&caps) {
            caps.tell();
        }
        if was_deleted {
            return Err(error(format!(
                "the trace {} was deleted during the run, and its events are lost",
                place.file().display()
            )));
        }
        outcome.map_err(|cause| {
            let file = place.file();
            error(format!(
                "the trace {} is cut short: {cause}",
                file.display()
            ))
        })?;
        tell_place(&place);
        Ok(())
    }

    fn await_caps(&self) {
        let job = Job::current();
        if job.will_gather && job.rank == 0 {
            self.with_file(|file| caps::open_mailbox(&file.place.folder()));
        }
    }

    fn post_caps(&self) {
        let job = Job::current();
        self.with_file(|file| {
            let caps = self.caps(file);
            if job.rank > 0 && caps.post(&file.place.folder(), job.rank) {
                file.is_count_final = file.dropped > 0;
                self.posted.get_or_init(|| caps);
            }
        });
    }

    fn caps(&self, file: &RankFile) -> Caps {
        let strike = |at: Instant| Strike {
            rank: Job::current().rank,
            seconds: (at - self.start).as_secs_f64(),
            dropped: file.dropped,
        };
        Caps {
            strikes: Vec::from_iter(file.capped_at.map(strike)),
            notes: self.tells_notes.then(notes::all).unwrap_or_default(),
        }
    }

    fn park(&self) {
        let process = format!("{}-{}", self.process.host, std::process::id());
        // If this fails, the file stays where it is, and is whole.
        self.with_file(|file| file.place.park(&process));
    }

    fn unpark(&self, job: &Job) -> io::Result<()> {
        let process = self.process_block();
        let moved = self.with_file(|file| {
            file.add(&process);
            file.write();
            file.place.unpark(&folder_owner(job), job.rank)
        });
        moved.unwrap_or(Ok(()))
    }

    fn process_block(&self) -> Block {
        let job = Job::current();
        Block::Process(Process {
            rank: job.rank,
            ranks: job.size,
            job: job.id,
            ..self.process.clone()
        })
    }

    /// `None` in a forked child: the file is its parent's.
    fn with_file<R>(&self, work: impl FnOnce(&mut RankFile) -> R) -> Option<R> {
        self.is_ours().then(|| work(&mut lock(&self.file)))
    }

    fn is_ours(&self) -> bool {
        self.generation == fork_gate::generation()
    }

    #[inline]
    fn is_any_open() -> bool {
        !cfg!(feature = "off") && IS_ANY_OPEN.load(Relaxed)
    }

    fn all_open() -> Vec<Arc<Self>> {
        lock(&OPEN).clone()
    }

    fn change_open(change: impl FnOnce(&mut Vec<Arc<Self>>)) {
        let mut open = lock(&OPEN);
        change(&mut open);
        IS_ANY_OPEN.store(!open.is_empty(), Relaxed);
    }

    fn add_to_all(block: impl Fn() -> Block) {
        for trace in Self::all_open() {
            let block = block();
            let is_wanted =
                |file: &RankFile| file.dropped == 0 || !matches!(block, Block::Communicator(_));
            trace.with_file(|file| is_wanted(file).then(|| file.add(&block)));
        }
    }
}

fn folder_owner(job: &Job) -> String {
    format!("{} of {}\n", job.id, job.size)
}

/// Only rank 0 speaks.
fn tell_place(place: &Place) {
    if Job::current().rank > 0 {
        return;
    }
    let folder = place.folder();
    let folder = folder.display();
    if place.is_diverted() {
        stderr::tell(format!(
            "the folder named by output= holds an earlier trace, so this one is in {folder}"
        ));
    } else if !place.is_as_chosen() {
        stderr::tell(format!("the trace is in {folder}"));
    }
}

struct Untraced;

impl Observer for Untraced {
    fn transition(&mut self, _: u64, _: &'static LiveNode, _: &'static LiveNode) {}
}
