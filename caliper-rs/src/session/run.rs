//! One recording, from its start until its profile is written.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::background::Background;
use super::delivery::{Delivery, Subject};
use super::facts;
use super::job::{self, Job};
use crate::budget::{Budget, SAMPLE_INTERVAL};
use crate::clock::{self, Moment};
use crate::collect::Collected;
use crate::config::Plan;
use crate::config::table::{self, Recipe};
use crate::cost::Cost;
use crate::data::{Data, Header, Metadata, key};
use crate::error::{Error, error};
use crate::iteration::{self, Detail};
use crate::notes;
use crate::output::Target;
use crate::recorder::{Recorder, Settings, is_recording, registry, with_attached};
use crate::reentry::lock;
use crate::sampling::Sampler;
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
    start: Moment,
    facts: Metadata,
    trace: OnceLock<Arc<Trace>>,
    sampler: Option<Arc<Sampler>>,
    threads: Mutex<Vec<Background>>,
    progress: Mutex<Progress>,
}

struct Progress {
    /// The final figures, once they are fixed.
    frozen: Option<Frozen>,
    /// The result of writing the outputs.
    outcome: Option<Result<(), Error>>,
    has_stopped: bool,
    deliveries: Vec<Delivery>,
    last_panic: Option<Instant>,
}

struct Frozen {
    regions: Collected,
    ending: Ending,
    elapsed: Duration,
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
        let has_outputs = !targets.is_empty();
        let samples = targets.iter().any(Target::is_sampled);
        let sampler = samples.then(|| Sampler::start(&plan)).transpose()?;
        let progress = Progress {
            frozen: None,
            outcome: None,
            has_stopped: false,
            deliveries: Delivery::all(targets),
            last_panic: None,
        };
        let (start, facts) = (Moment::now(), facts::at_start(config));
        let run = Arc::new(Self {
            plan,
            start,
            facts,
            trace: OnceLock::new(),
            sampler,
            threads: Mutex::default(),
            progress: Mutex::new(progress),
        });
        run.begin_recording()?;
        run.plan
            .warnings
            .iter()
            .filter(|_| job.rank == 0)
            .for_each(notes::tell);
        run.start_threads(has_outputs);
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
            let write = |delivery: &mut Delivery, data| delivery.alone(data, &job, ending);
            self.deliver(progress, write).and(traced)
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
        self.data_of(lock(&self.progress).frozen.as_ref(), Subject::Regions)
    }

    /// What this rank brings to the gather: a profile, and the outputs that it asks for.
    pub(super) fn contribution(&self, subject: Subject) -> Option<(Data, Vec<Target>)> {
        let progress = lock(&self.progress);
        let delivery = progress.deliveries.iter().find(|it| it.subject == subject);
        let targets = delivery.map(|delivery| delivery.shared.clone());
        // Another rank may ask for the regions, which every run records.
        let targets = targets.or((subject == Subject::Regions).then(Vec::new))?;
        Some((self.data_of(progress.frozen.as_ref(), subject), targets))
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
        self.sampler.iter().for_each(|sampler| sampler.stop());
        let mut progress = lock(&self.progress);
        let frozen = progress.frozen.get_or_insert_with(|| Frozen {
            regions: self.collect(),
            ending,
            elapsed: self.start.instant.elapsed(),
        });
        work(&mut frozen.regions)
    }

    /// The gather is over. `outcome` tells what became of the outputs that all ranks share.
    pub(super) fn gathered(&self, outcome: impl Fn(Subject) -> Result<(), Error>) {
        let _ = self.conclude(|progress| {
            let traced = self.close_trace(progress);
            let write = |it: &mut Delivery, data| it.after_gather(&data, outcome(it.subject));
            self.deliver(progress, write)
                .and(traced.inspect_err(|cause| notes::tell(cause)))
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

    fn start_threads(self: &Arc<Self>, has_outputs: bool) {
        let options = &self.plan.options;
        let mut threads = lock(&self.threads);
        let seconds = options
            .number(table::SNAPSHOT_INTERVAL)
            .unwrap_or(DEFAULT_SNAPSHOT_SECONDS);
        if seconds > 0.0 && has_outputs {
            let run = Arc::downgrade(self);
            let save = move || {
                run.upgrade()
                    .map_or((), |run| run.save(&mut lock(&run.progress)))
            };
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
        if let Some(sampler) = self.sampler.clone() {
            threads.extend(Background::paced(
                "cali-sampler",
                Duration::ZERO,
                move || sampler.tick(),
            ));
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
        if was_gathered && Job::current().rank == 0 && self.collect().visits() > visits {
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

    /// One failure does not stop the other deliveries.
    fn deliver(
        &self,
        progress: &mut Progress,
        write: impl Fn(&mut Delivery, Data) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        for delivery in &mut progress.deliveries {
            let data = self.data_of(progress.frozen.as_ref(), delivery.subject);
            outcome = outcome.and(write(delivery, data));
        }
        outcome
    }

    fn close_trace(&self, progress: &Progress) -> Result<(), Error> {
        let data = || self.data_of(progress.frozen.as_ref(), Subject::Regions);
        self.trace.get().map_or(Ok(()), |trace| trace.close(data()))
    }

    fn save(&self, progress: &mut Progress) {
        for delivery in &mut progress.deliveries {
            delivery.save(self.data_of(progress.frozen.as_ref(), delivery.subject));
        }
    }

    fn data_of(&self, frozen: Option<&Frozen>, subject: Subject) -> Data {
        let job = Job::current();
        let elapsed = frozen.map_or_else(|| self.start.instant.elapsed(), |it| it.elapsed);
        let mut data = match (&self.sampler, subject, frozen) {
            (Some(sampler), Subject::Samples, _) => sampler.data(job.rank),
            (_, _, Some(frozen)) => frozen.regions.data(job.rank),
            (_, _, None) => self.collect().data(job.rank),
        };
        let header = &mut data.header;
        header.metadata.extend(self.facts.clone());
        header.set(key::WORLD_SIZE, job.size);
        header.set(key::ELAPSED, elapsed.as_secs_f64());
        facts::add_users_keys(header, &self.plan.metadata);
        note_ending(header, frozen.map(|frozen| frozen.ending), &job);
        if job.size > 1 {
            header.set(key::RANK, job.rank);
        }
        data
    }

    fn collect(&self) -> Collected {
        Collected::now(&self.plan, self.start.seconds_per_tick())
    }
}

/// `ending` is `None` while the run goes on.
fn note_ending(header: &mut Header, ending: Option<Ending>, job: &Job) {
    let who = if job.size > 1 {
        format!("rank {}", job.rank)
    } else {
        "the program".to_owned()
    };
    let (note, is_partial) = match ending {
        Some(Ending::Normal) => return,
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
