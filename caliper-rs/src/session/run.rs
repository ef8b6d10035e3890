//! One recording, from its start until its profile is written.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use super::background::Background;
use super::facts;
use super::job::{self, Job};
use super::snapshot::Snapshot;
use crate::budget::{Budget, SAMPLE_INTERVAL};
use crate::clock::{self, Moment};
use crate::collect::Collected;
use crate::config::Plan;
use crate::config::table::{self, Recipe};
use crate::cost::Cost;
use crate::data::{Data, Metadata, key};
use crate::error::{Error, error};
use crate::iteration::{self, Detail};
use crate::notes;
use crate::output::{self, Target};
use crate::recorder::{Recorder, Settings, is_recording, registry, with_attached};
use crate::reentry::lock;
use crate::trace::{FLUSH_INTERVAL, Trace};
use crate::traffic;

const DEFAULT_SNAPSHOT_SECONDS: f64 = 60.0;
/// A program that catches many panics should not write a file for each.
const PANIC_SNAPSHOT_GAP: Duration = Duration::from_secs(1);

/// Runs whose outputs are still to be written, oldest first.
static UNWRITTEN: Mutex<Vec<Arc<Run>>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Normal,
    Panic,
    /// `process::exit`, after which MPI will not be finalized.
    Exit,
    /// A panic that does not unwind.
    Abort,
    #[cfg_attr(any(not(feature = "mpi"), feature = "off"), allow(dead_code))]
    MpiAbort,
}

impl Ending {
    pub fn of_this_thread() -> Self {
        if std::thread::panicking() {
            Self::Panic
        } else {
            Self::Normal
        }
    }
}

pub struct Run {
    pub plan: Plan,
    pub(super) targets: Vec<Target>,
    start: Moment,
    facts: Metadata,
    trace: OnceLock<Arc<Trace>>,
    threads: Mutex<Vec<Background>>,
    progress: Mutex<Progress>,
}

struct Progress {
    /// The final figures, once they are fixed.
    frozen: Option<Collected>,
    /// The result of writing the outputs.
    outcome: Option<Result<(), Error>>,
    has_stopped: bool,
    snapshot: Snapshot,
    last_panic: Option<Instant>,
}

impl Run {
    pub fn start(plan: Plan, config: String) -> Result<Arc<Self>, Error> {
        let job = Job::current();
        let targets = Target::all(&plan, &job::stamp())?;
        // Only rank 0 writes a gathered profile, and other hosts may lack its folder.
        targets
            .iter()
            .filter(|target| job.rank == 0 || target.is_per_rank())
            .try_for_each(Target::check)?;
        clock::choose();
        let snapshot = Snapshot::beside(&targets);
        let progress = Progress {
            frozen: None,
            outcome: None,
            has_stopped: false,
            snapshot,
            last_panic: None,
        };
        let (start, facts) = (Moment::now(), facts::at_start(config));
        let run = Arc::new(Self {
            plan,
            targets,
            start,
            facts,
            trace: OnceLock::new(),
            threads: Mutex::default(),
            progress: Mutex::new(progress),
        });
        run.begin_recording()?;
        run.plan
            .warnings
            .iter()
            .filter(|_| job.rank == 0)
            .for_each(notes::tell);
        run.start_threads();
        Ok(run)
    }

    pub fn unwritten() -> Vec<Arc<Run>> {
        lock(&UNWRITTEN).clone()
    }

    /// Stops recording, and writes the outputs unless the gather has done or will do so.
    pub fn finish(&self, ending: Ending) -> Result<(), Error> {
        self.stop_recording(ending);
        let job = Job::current();
        if job.will_gather && matches!(ending, Ending::Normal | Ending::Panic) {
            return Ok(());
        }
        self.conclude(|progress| {
            let traced = self.close_trace(progress);
            self.write_alone(progress, &job, ending).and(traced)
        })
    }

    pub fn finish_and_tell(&self, ending: Ending) {
        // The gather has told of its own failure.
        let was_written = lock(&self.progress).outcome.is_some();
        if let Err(cause) = self.finish(ending)
            && !was_written
        {
            notes::tell(cause);
        }
    }

    /// This rank's profile: final if it is fixed, and otherwise as it stands.
    pub fn data(&self) -> Data {
        self.data_of(&lock(&self.progress))
    }

    pub fn snapshot_after_panic(&self) {
        let mut progress = lock(&self.progress);
        if progress
            .last_panic
            .is_none_or(|last| last.elapsed() > PANIC_SNAPSHOT_GAP)
        {
            progress.last_panic = Some(Instant::now());
            self.trace.get().inspect(|trace| trace.flush());
            self.save(&mut progress);
        }
    }

    /// Fixes the figures, if they are not yet, and lets `work` see them.
    pub(super) fn freeze<R>(&self, ending: Ending, work: impl FnOnce(&mut Collected) -> R) -> R {
        // A transition, so that observers charge this thread's open interval too.
        with_attached(Recorder::pause);
        self.trace.get().map(|trace| trace.mark_end());
        work(
            lock(&self.progress)
                .frozen
                .get_or_insert_with(|| self.collect(Some(ending))),
        )
    }

    /// The gather is over. `outcome` is what became of the outputs that all ranks share.
    pub(super) fn gathered(&self, outcome: Result<(), Error>) {
        let _ = self.conclude(|progress| {
            let own = self
                .write_own(progress)
                .and(self.close_trace(progress))
                .inspect_err(|cause| notes::tell(cause));
            outcome.and(own).inspect(|()| progress.snapshot.remove())
        });
    }

    fn begin_recording(self: &Arc<Self>) -> Result<(), Error> {
        let mut unwritten = lock(&UNWRITTEN);
        if is_recording() {
            return Err(error(
                "a session is recording already; finish it before starting another",
            ));
        }
        notes::reset();
        let (plan, options) = (&self.plan, &self.plan.options);
        let detail = match (
            plan.any_output(table::PER_ITERATION),
            plan.has(Recipe::LoopReport),
        ) {
            (true, _) => Detail::Regions,
            (false, true) => Detail::Time,
            (false, false) => Detail::None,
        };
        let stride = options
            .number(table::ITERATION_INTERVAL)
            .map_or(1, |stride| stride as u64);
        iteration::start_logging(detail, stride, options.patterns(table::TARGET_LOOPS));
        let mut settings = settings(plan);
        if let Some(trace) = Trace::open(plan, &self.facts)? {
            settings
                .observers
                .push(self.trace.get_or_init(|| trace).observer());
        }
        traffic::restart(plan.records_mpi());
        registry::start(settings);
        unwritten.push(self.clone());
        Ok(())
    }

    fn start_threads(self: &Arc<Self>) {
        let options = &self.plan.options;
        let mut threads = lock(&self.threads);
        let seconds = options
            .number(table::SNAPSHOT_INTERVAL)
            .unwrap_or(DEFAULT_SNAPSHOT_SECONDS);
        if seconds > 0.0 && !self.targets.is_empty() {
            let run = Arc::downgrade(self);
            let save =
                move || drop(Weak::upgrade(&run).map(|run| run.save(&mut lock(&run.progress))));
            threads.extend(Background::start(
                "cali-snapshots",
                Duration::from_secs_f64(seconds),
                save,
            ));
        }
        if let Some(trace) = self.trace.get() {
            let flushed = trace.clone();
            let writer = Background::start("cali-trace", FLUSH_INTERVAL, move || flushed.flush());
            threads.extend(writer.inspect(|writer| drop(trace.writer.set(writer.waker()))));
        }
        if let Some(percent) = options.number(table::OVERHEAD) {
            let (mut budget, session) = (
                Budget::new(percent / 100.0, Cost::measure(&self.plan)),
                registry::session(),
            );
            let sample = move || {
                if registry::session() == session {
                    budget.sample();
                }
            };
            threads.extend(Background::start("cali-budget", SAMPLE_INTERVAL, sample));
        }
    }

    fn stop_recording(&self, ending: Ending) {
        if std::mem::replace(&mut lock(&self.progress).has_stopped, true) {
            return;
        }
        let was_gathered = lock(&self.progress).outcome.is_some();
        let visits = self.freeze(ending, |frozen| frozen.visits());
        if was_gathered && Job::current().rank == 0 && self.collect(None).visits() > visits {
            notes::tell(
                "regions entered after MPI was finalized are not in the profile; drop the Universe later",
            );
        }
        registry::stop();
    }

    /// Runs `write` unless the outputs have been written, and lets go of the run.
    fn conclude(
        &self,
        write: impl FnOnce(&mut Progress) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let threads = std::mem::take(&mut *lock(&self.threads));
        threads.into_iter().for_each(Background::stop);
        let outcome = {
            let mut progress = lock(&self.progress);
            let outcome = progress
                .outcome
                .take()
                .unwrap_or_else(|| write(&mut progress));
            progress.outcome.insert(outcome).clone()
        };
        lock(&UNWRITTEN).retain(|run| !std::ptr::eq(&**run, self));
        outcome
    }

    fn write_alone(&self, progress: &mut Progress, job: &Job, ending: Ending) -> Result<(), Error> {
        if job.size == 1 {
            return output::write(&self.targets, &self.data_of(progress))
                .inspect(|()| progress.snapshot.remove());
        }
        let own = self.write_own(progress);
        if self.targets.iter().all(Target::is_per_rank) {
            return own.inspect(|()| progress.snapshot.remove());
        }
        let folder = self
            .save(progress)
            .ok_or_else(|| error(format!("the profile of rank {} is lost", job.rank)))?;
        let folder = folder.display();
        let advice = format!("To get one profile, run: cali merge {folder} -o profile.json");
        if job.will_gather || ending != Ending::Normal {
            notes::tell(format!(
                "rank {} ended without finalizing MPI, and saved its profile by itself. {advice}",
                job.rank
            ));
        } else if job.rank == 0 {
            notes::tell(format!(
                "the {} ranks saved their profiles one by one, since a gather needs the feature `mpi` and a \
                 session that is open while MPI runs. {advice}",
                job.size
            ));
        }
        own
    }

    fn close_trace(&self, progress: &Progress) -> Result<(), Error> {
        let trace = self.trace.get();
        trace.map_or(Ok(()), |trace| trace.close(self.data_of(progress)))
    }

    fn write_own(&self, progress: &Progress) -> Result<(), Error> {
        let targets: Vec<_> = self
            .targets
            .iter()
            .filter(|target| target.is_per_rank())
            .cloned()
            .collect();
        output::write(&targets, &self.data_of(progress))
    }

    fn save(&self, progress: &mut Progress) -> Option<std::path::PathBuf> {
        let data = self.data_of(progress);
        progress.snapshot.write(data, &Job::current())
    }

    fn data_of(&self, progress: &Progress) -> Data {
        let job = Job::current();
        let mut data = match &progress.frozen {
            Some(frozen) => frozen.data(job.rank),
            None => self.collect(None).data(job.rank),
        };
        if job.size > 1 {
            data.header.set(key::RANK, job.rank);
        }
        data
    }

    /// `ending` is `None` while the run goes on.
    fn collect(&self, ending: Option<Ending>) -> Collected {
        let job = Job::current();
        let mut collected = Collected::now(&self.plan, self.start.seconds_per_tick());
        let header = &mut collected.header;
        header.metadata.extend(self.facts.clone());
        header.set(key::WORLD_SIZE, job.size);
        header.set(key::ELAPSED, self.start.instant.elapsed().as_secs_f64());
        facts::add_users_keys(header, &self.plan.metadata);
        let who = if job.size > 1 {
            format!("rank {}", job.rank)
        } else {
            "the program".to_owned()
        };
        let (note, is_partial) = match ending {
            Some(Ending::Normal) => return collected,
            Some(Ending::Exit) => (
                format!("{who} called exit; open regions count up to then"),
                false,
            ),
            Some(Ending::MpiAbort) => (
                format!("{who} called MPI_Abort; this is its profile up to then"),
                true,
            ),
            Some(Ending::Panic | Ending::Abort) => (
                format!("{who} panicked; this is its profile up to then"),
                true,
            ),
            None => (
                "this is a snapshot of a run that had not ended; open regions count up to then"
                    .to_owned(),
                true,
            ),
        };
        header.note(&note);
        if is_partial {
            header.set(key::PARTIAL, true);
        }
        collected
    }
}

fn settings(plan: &Plan) -> Settings {
    let keeps = plan.filter();
    Settings {
        records: Box::new(move |path| keeps(&mut path.ancestors().map(|path| path.name.text))),
        adopts: !plan.options.is_off(table::RAYON_ADOPT),
        #[cfg(target_os = "linux")]
        observers: crate::resources::observer(&plan.options)
            .into_iter()
            .collect(),
        #[cfg(not(target_os = "linux"))]
        observers: Vec::new(),
    }
}
