//! One recording, from its start until its profile is written.

mod ranks;
mod start;

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use caliper_data::error::Error;
use caliper_data::profile::{Data, Header, Metadata, key};
use caliper_data::samples::figures::Figures;

use super::background::Background;
use super::delivery::{Delivery, Subject};
use super::ending::{Ending, note_ending};
use super::facts;
use crate::collectors::calls::Watched;
use crate::collectors::cores::CoreWatch;
use crate::collectors::sampling::Sampler;
use crate::collectors::trace::Trace;
use crate::config::Plan;
use crate::os::clock::Moment;
use crate::os::fork_gate;
use crate::os::job::Job;
use crate::os::reentry::{Inside, lock};
use crate::os::{process, stderr};
use crate::recorder::{Recorder, registry, with_attached};
use crate::session::collect::{Collected, Window};
use crate::session::output::Target;

/// A program that catches many panics should not write a file for each.
const PANIC_SNAPSHOT_GAP: Duration = Duration::from_secs(1);

const BRIEF_LIFE: Duration = Duration::from_millis(20);

/// Runs whose outputs are still to be written, oldest first.
static UNWRITTEN: Mutex<Vec<Arc<Run>>> = Mutex::new(Vec::new());

pub struct Run {
    pub plan: Plan,
    role: Role,
    /// Tells a forked child that the run is its parent's.
    generation: u32,
    start: Moment,
    facts: Metadata,
    cores: Arc<CoreWatch>,
    trace: OnceLock<Arc<Trace>>,
    watched: OnceLock<Watched>,
    sampler: Option<Arc<Sampler>>,
    threads: Mutex<Vec<Background>>,
    progress: Mutex<Progress>,
}

/// A [channel](super::channel) divides the work between two runs.
pub enum Role {
    Whole,
    /// It keeps the recorder going, and writes only a trace and samples.
    Recorder,
    /// It writes the other outputs, from the recorder of another run.
    Reader(Arc<Window>),
}

struct Progress {
    /// The final figures, once they are fixed.
    frozen: Option<Frozen>,
    /// The result of writing the outputs.
    outcome: Option<Result<(), Error>>,
    has_stopped: bool,
    /// From the end of `MPI_Finalize` on, if the session was open then.
    visits_at_finalize: Option<u64>,
    deliveries: Vec<Delivery>,
    last_panic: Option<Instant>,
}

struct Frozen {
    regions: Collected,
    ending: Ending,
    elapsed: Duration,
}

impl Role {
    fn window(&self) -> Option<&Window> {
        match self {
            Self::Reader(window) => Some(window),
            Self::Whole | Self::Recorder => None,
        }
    }

    fn writes(&self, target: &Target) -> bool {
        matches!(self, Self::Whole) || target.is_sampled() == matches!(self, Self::Recorder)
    }
}

impl Run {
    pub fn unwritten() -> Vec<Arc<Run>> {
        lock(&UNWRITTEN).clone()
    }

    /// For the child of a `fork`, which must neither write nor drop them. Returns the newest that
    /// owns the recorder.
    pub(super) fn disown_all() -> Option<Arc<Run>> {
        let runs = ManuallyDrop::new(std::mem::take(&mut *lock(&UNWRITTEN)));
        runs.iter().rfind(|run| run.owns_recorder()).cloned()
    }

    pub(super) fn owns_recorder(&self) -> bool {
        self.role.window().is_none()
    }

    pub(super) fn reads_symbols(&self) -> bool {
        let mut recipes = self.plan.outputs.iter().map(|output| output.recipe);
        recipes.any(|recipe| recipe.is_sampled() && !recipe.fills_folder())
    }

    pub(super) fn is_inherited(&self) -> bool {
        self.generation != fork_gate::generation()
    }

    /// Stops recording, and writes the outputs unless the gather has done or will do so.
    pub fn finish(&self, ending: Ending) -> Result<(), Error> {
        self.stop_recording(ending);
        let job = Job::current();
        if job.will_gather && matches!(ending, Ending::Normal | Ending::Panic) {
            return Ok(());
        }
        if self.awaits_gather() && !ending.is_sudden() {
            return self.gather(self.hand_in(), &mut Instant::now());
        }
        if ending.is_sudden() {
            // A thread frees memory as it ends, so joining it could take for ever.
            std::mem::forget(std::mem::take(&mut *lock(&self.threads)));
        }
        self.conclude(|progress| {
            let traced = self.close_own_files(progress);
            let write = |delivery: &mut Delivery, data| delivery.alone(data, &job, ending);
            self.deliver(progress, write).and(traced)
        })
    }

    pub fn finish_and_tell(&self, ending: Ending) {
        // The gather tells of its own failure.
        let was_written = lock(&self.progress).outcome.is_some();
        let is_told = was_written || (self.awaits_gather() && !ending.is_sudden());
        if let Err(cause) = self.finish(ending)
            && !is_told
        {
            stderr::tell(cause);
        }
    }

    /// This rank's profile: final if it is fixed, and otherwise as it stands.
    pub fn data(&self) -> Data {
        self.data_of(lock(&self.progress).frozen.as_ref(), Subject::Regions)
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

    /// Leaves what an exit would, but goes on in case the `exec` fails.
    pub fn save_before_exec(&self) {
        // Most children of a `fork` do nothing else.
        if self.generation > 0 && self.start.instant.elapsed() < BRIEF_LIFE {
            return;
        }
        self.trace.get().inspect(|trace| trace.flush());
        let progress = &mut *lock(&self.progress);
        let fixed = progress.frozen.replace(Frozen {
            regions: self.collect(),
            ending: Ending::Normal,
            elapsed: self.start.instant.elapsed(),
        });
        self.save(progress);
        progress.frozen = fixed;
    }

    /// Fixes the figures, if they are not yet.
    fn freeze(&self, ending: Ending) {
        // A transition, so that observers charge this thread's open interval too.
        with_attached(Recorder::pause);
        self.trace.get().map(|trace| trace.mark_end());
        self.sampler.iter().for_each(|sampler| sampler.stop());
        self.cores.stop();
        let mut progress = lock(&self.progress);
        progress.frozen.get_or_insert_with(|| Frozen {
            regions: self.collect(),
            ending,
            elapsed: self.start.instant.elapsed(),
        });
    }

    fn stop_recording(&self, ending: Ending) {
        if std::mem::replace(&mut lock(&self.progress).has_stopped, true) {
            return;
        }
        self.take_in_late_regions();
        self.freeze(ending);
        if self.owns_recorder() {
            registry::stop();
        }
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

    fn close_own_files(&self, progress: &Progress) -> Result<(), Error> {
        let frozen = progress.frozen.as_ref();
        let data = || self.data_of(frozen, Subject::Regions);
        let traced = self.trace.get().map_or(Ok(()), |trace| trace.close(data()));
        self.write_raw_samples(frozen).and(traced)
    }

    fn write_raw_samples(&self, frozen: Option<&Frozen>) -> Result<(), Error> {
        let Some(sampler) = self
            .sampler
            .as_ref()
            .filter(|it| it.beside_raw_files().is_some())
        else {
            return Ok(());
        };
        let mut header = Header::default();
        self.describe(&mut header, frozen);
        sampler.write_raw_file(header, self.figures(frozen))
    }

    fn figures(&self, frozen: Option<&Frozen>) -> Figures {
        frozen.map_or_else(|| self.collect().figures(), |it| it.regions.figures())
    }

    fn save(&self, progress: &mut Progress) {
        if progress.outcome.is_some() {
            return;
        }
        let is_final = progress.has_stopped || progress.visits_at_finalize.is_none();
        let frozen = progress.frozen.as_ref().filter(|_| is_final);
        // A failure that lasts is told at the end.
        let _ = self.write_raw_samples(frozen);
        for delivery in &mut progress.deliveries {
            delivery.save(self.data_of(frozen, delivery.subject));
        }
    }

    fn data_of(&self, frozen: Option<&Frozen>, subject: Subject) -> Data {
        let job = Job::current();
        let mut data = match (&self.sampler, subject, frozen) {
            (Some(sampler), Subject::Samples, _) => sampler.data(job.rank, || self.figures(frozen)),
            (_, _, Some(frozen)) => frozen.regions.data(job.rank),
            (_, _, None) => self.collect().data(job.rank),
        };
        self.describe(&mut data.header, frozen);
        data
    }

    fn describe(&self, header: &mut Header, frozen: Option<&Frozen>) {
        let job = Job::current();
        let elapsed = frozen.map_or_else(|| self.start.instant.elapsed(), |it| it.elapsed);
        header.metadata.extend(self.facts.clone());
        header.set(key::WORLD_SIZE, job.size);
        header.set(key::ELAPSED, elapsed.as_secs_f64());
        facts::add_users_keys(header, &self.plan.metadata);
        self.cores.describe(header, job.rank);
        note_ending(header, frozen.map(|frozen| frozen.ending), &job);
        if self.generation > 0 && !(process::is_guest() && self.sampler.is_some()) {
            header.note(
                "this process was forked, and its profile starts at its first region after that",
            );
        }
        if job.size > 1 {
            header.set(key::RANK, job.rank);
        }
    }

    fn watched(&self) -> Watched {
        self.watched.get().copied().unwrap_or_default()
    }

    fn collect(&self) -> Collected {
        let _inside = Inside::new();
        Collected::now(
            &self.plan,
            self.watched(),
            self.role.window(),
            self.start.seconds_per_tick(),
        )
    }
}
