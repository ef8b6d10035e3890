//! Sets the recorder, the trace and our own threads going, as a plan asks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use caliper_data::error::{Error, error};
use caliper_data::profile::key;

use super::{Progress, Role, Run, UNWRITTEN};
use crate::annotate::iteration::{self, Detail};
use crate::collectors::budget::{Budget, SAMPLE_INTERVAL};
use crate::collectors::calls::Watched;
use crate::collectors::cores::{CoreWatch, now_and_then};
use crate::collectors::cost::Cost;
use crate::collectors::heap::{Course, LOOK_INTERVAL};
use crate::collectors::sampling::Sampler;
use crate::collectors::trace::{FLUSH_INTERVAL, Trace};
use crate::collectors::{sites, traffic};
use crate::config::Plan;
use crate::config::table::{self, Recipe};
use crate::os::clock::{self, Moment};
use crate::os::fork_gate;
use crate::os::job::{self, Job};
use crate::os::reentry::{Inside, lock};
use crate::os::scheduler::Threads;
use crate::os::stderr;
use crate::os::threads::leave_programs_descriptors;
use crate::recorder::{Settings, intern, is_recording, notes, registry};
use crate::session::background::Background;
use crate::session::delivery::Delivery;
use crate::session::facts;
use crate::session::output::Target;
use crate::session::pace::{Pace, Schedule};

/// A forked child has its parent's job until its own first run.
static GENERATION_OF_JOB: AtomicU32 = AtomicU32::new(0);

impl Run {
    /// For the child of a `fork`.
    pub fn start_again(&self) -> Result<Arc<Self>, Error> {
        let config = self.facts.get(key::CONFIG).map(ToString::to_string);
        Self::start(self.plan.clone(), config.unwrap_or_default())
    }

    pub fn start(plan: Plan, config: String) -> Result<Arc<Self>, Error> {
        Self::start_as(Role::Whole, plan, config)
    }

    pub fn start_as(role: Role, mut plan: Plan, config: String) -> Result<Arc<Self>, Error> {
        plan.folder = Some(plan.folder());
        let generation = fork_gate::generation();
        if GENERATION_OF_JOB.swap(generation, Relaxed) != generation {
            Job::of_its_own().make_current();
        }
        let job = Job::current();
        job.mark_place();
        let mut targets = Target::all(&plan, &job::stamp())?;
        // Only rank 0 writes a gathered profile, and other hosts may lack its folder.
        targets
            .iter()
            .filter(|target| job.rank == 0 || target.is_per_rank())
            .try_for_each(Target::check)?;
        targets.retain(|target| role.writes(target));
        clock::choose();
        let pace = Pace::new(&plan, &targets, &job);
        #[cfg(interposes)]
        crate::collectors::blocking::watch();
        let samples = plan.samples() && role.window().is_none();
        let sampler = samples.then(|| Sampler::start(&plan)).transpose()?;
        let progress = Progress {
            frozen: None,
            outcome: None,
            has_stopped: false,
            visits_at_finalize: None,
            deliveries: Delivery::all(targets, samples),
            last_panic: None,
        };
        let cores = Arc::new(CoreWatch::start());
        let start = role.window().map_or_else(Moment::now, |it| it.start);
        let facts = facts::at_start(config);
        let run = Arc::new(Self {
            plan,
            role,
            generation,
            start,
            facts,
            cores,
            trace: OnceLock::new(),
            watched: OnceLock::new(),
            sampler,
            threads: Mutex::default(),
            progress: Mutex::new(progress),
        });
        run.begin_recording()?;
        // What is allocated from here on would count as the program's.
        let _inside = Inside::new();
        if job.will_gather {
            run.announce();
        }
        run.plan
            .warnings
            .iter()
            .filter(|_| job.rank == 0 && run.owns_recorder())
            .for_each(stderr::tell);
        run.start_threads(pace);
        Ok(run)
    }

    fn begin_recording(self: &Arc<Self>) -> Result<(), Error> {
        let mut unwritten = lock(&UNWRITTEN);
        if !self.owns_recorder() {
            iteration::log_at_least(loop_detail(&self.plan));
            let recorder = unwritten.iter().rfind(|run| run.owns_recorder());
            recorder.inspect(|run| _ = self.watched.set(run.watched()));
            unwritten.push(self.clone());
            return Ok(());
        }
        if is_recording() && !registry::awaits_start() {
            return Err(error(
                "a session is recording already; finish it before starting another",
            ));
        }
        notes::reset();
        intern::start_session();
        let (plan, options) = (&self.plan, &self.plan.options);
        let detail = loop_detail(plan);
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
        sites::want(plan.samples());
        traffic::restart(plan.records_mpi());
        registry::start(settings);
        self.watched.get_or_init(|| Watched::start(options));
        unwritten.push(self.clone());
        Ok(())
    }

    /// With the flag that asks the thread for a snapshot when it next wakes.
    fn start_snapshots(self: &Arc<Self>, pace: Pace) -> Option<(Background, Arc<AtomicBool>)> {
        let of_outputs =
            (lock(&self.progress).deliveries.first()).map(|it| it.beside_snapshots().to_owned());
        let mut is_raw_only = of_outputs.is_none() && self.trace.get().is_none();
        let of_raw_files = self.sampler.as_ref().and_then(|it| it.beside_raw_files());
        let mut schedule = Schedule::new(pace, of_raw_files.or(of_outputs.as_deref())?);
        let (run, first_pause) = (Arc::downgrade(self), schedule.pause());
        let is_urgent = schedule.is_urgent.clone();
        let step = move || {
            if std::mem::take(&mut is_raw_only) {
                leave_programs_descriptors();
            }
            schedule.step(|| {
                drop(
                    run.upgrade()
                        .inspect(|run| run.save(&mut lock(&run.progress))),
                )
            })
        };
        Some((
            Background::paced("cali-snapshots", first_pause, step)?,
            is_urgent,
        ))
    }

    fn start_threads(self: &Arc<Self>, pace: Option<Pace>) {
        let options = &self.plan.options;
        let mut threads = lock(&self.threads);
        let snapshots = pace.and_then(|pace| self.start_snapshots(pace));
        if self.owns_recorder() && self.watched().has_heap() {
            let urge = (snapshots.as_ref()).map(|(thread, flag)| (thread.thread(), flag.clone()));
            let mut is_first = true;
            let look = move || {
                if std::mem::take(&mut is_first) {
                    leave_programs_descriptors();
                }
                if let (true, Some((thread, is_urgent))) = (Course::look(), &urge) {
                    is_urgent.store(true, Relaxed);
                    thread.unpark();
                }
            };
            threads.extend(Background::start("cali-memory", LOOK_INTERVAL, look));
        }
        threads.extend(snapshots.map(|(thread, _)| thread));
        if let Some(trace) = self.trace.get() {
            let (flushed, cores) = (trace.clone(), self.cores.clone());
            let mut look = now_and_then(move || cores.look());
            let writer = Background::start("cali-trace", FLUSH_INTERVAL, move || {
                flushed.add_cores(look());
                flushed.flush();
            });
            threads.extend(writer.inspect(|writer| drop(trace.writer.set(writer.thread()))));
        }
        if let Some(sampler) = self.sampler.clone() {
            // It catches threads that enter no region before they end.
            let mut note_threads = now_and_then(Threads::now);
            let tick = move || {
                note_threads();
                sampler.tick()
            };
            threads.extend(Background::paced("cali-sampler", Duration::ZERO, tick));
        }
        if let Some(percent) = (options.number(table::OVERHEAD)).filter(|_| self.owns_recorder()) {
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
}

fn loop_detail(plan: &Plan) -> Detail {
    match (
        plan.any_output(table::PER_ITERATION),
        plan.has(Recipe::LoopReport),
    ) {
        (true, _) => Detail::Regions,
        (false, true) => Detail::Time,
        (false, false) => Detail::None,
    }
}

fn settings(plan: &Plan) -> Settings {
    let keeps = plan.filter();
    Settings {
        records: Box::new(move |path| {
            keeps(
                &mut path
                    .ancestors()
                    .map(|path| (path.name.text, path.name.function)),
                path.name.is_mpi_call(),
            )
        }),
        keeps_lengths: plan.keeps_lengths,
        adopts: !plan.options.is_off(table::RAYON_ADOPT),
        #[cfg(target_os = "linux")]
        observers: crate::collectors::resources::observer(&plan.options)
            .into_iter()
            .collect(),
        #[cfg(not(target_os = "linux"))]
        observers: Vec::new(),
    }
}
