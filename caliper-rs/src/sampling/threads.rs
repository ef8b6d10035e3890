//! Finds the threads of the process, and takes one sample of each at a tick.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::log::{Log, MAIN, Sample, Sighting, State, Tick};
use super::signal::{self, Capture, Known, Probe, Request};
use super::system::{self, Blocked, ThreadId, processor_time};
use super::unwind::Unwinder;
use crate::intern::Path;
use crate::recorder::{registry, system_thread_id};
use crate::reentry::lock;

const PAGE_BYTES: u64 = 4096;

/// The library's own threads.
static EXCLUDED: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

pub fn exclude_this_thread() {
    let mut excluded = lock(&EXCLUDED);
    excluded.retain(|&id| processor_time(id).is_some());
    excluded.push(system_thread_id());
}

pub struct Threads {
    main: ThreadId,
    main_stack_top: u64,
    main_only: bool,
    /// Sorted, and with the excluded ones.
    ids: Vec<ThreadId>,
    watched: BTreeMap<ThreadId, Watched>,
    numbered: u32,
    unwinder: Unwinder,
}

struct Watched {
    number: u32,
    /// Made when the thread is first seen running.
    probe: Option<Probe>,
    /// The time of the first tick that waits for an answer.
    asked_since: Option<f64>,
    /// With the thread's processor time, which stands still until it moves.
    blocked: Option<(u64, Arc<Sighting>)>,
}

impl Threads {
    /// Fails now if the system withholds what the ticks need.
    pub fn new(main_only: bool) -> Result<Self, String> {
        let main = system_thread_id();
        let refused = |what: &'static str| {
            move |cause| format!("{what}: {cause}; a sandbox or container may have to allow it")
        };
        system::blocked(main).map_err(refused("reading /proc/self/task/*/syscall"))?;
        system::read_memory(&raw const main as u64, &mut [0])
            .map_err(refused("process_vm_readv"))?;
        Probe::new(main).map_err(refused("timer_create"))?;
        signal::install()?;
        Ok(Self {
            main,
            main_stack_top: system::stack_top(),
            main_only,
            ids: vec![main],
            watched: BTreeMap::from([(main, Watched::new(MAIN))]),
            numbered: MAIN,
            unwinder: Unwinder::new(),
        })
    }

    pub fn look(&mut self, now: f64, log: &mut Log) {
        let threads = self.update_list(log);
        let main = threads.iter().find(|thread| thread.id == self.main);
        let main = main.copied().unwrap_or_default();
        let may_ask = signal::is_installed();
        if !may_ask {
            log.note("the program took over SIGURG, so running threads went unsampled".to_owned());
        }
        let (mut samples, mut blocked_main) = (Vec::with_capacity(threads.len()), None);
        for thread in threads {
            let Some(watched) = self.watched.get_mut(&thread.id) else {
                continue;
            };
            watched.collect(thread.record.is_some(), &mut self.unwinder, log);
            let describe = |blocked| Sighting {
                main_region: main.region(),
                main: blocked_main.clone(),
                ..unwind_blocked(
                    &mut self.unwinder,
                    blocked,
                    thread.region(),
                    &mut live_memory(),
                )
            };
            let Ok(mut sample) = watched.sample(thread, describe, log) else {
                continue;
            };
            if watched.number == MAIN {
                blocked_main.clone_from(&sample.sighting);
            }
            if sample.sighting.is_none() {
                let request = Request {
                    thread,
                    main,
                    main_stack_top: self.main_stack_top,
                };
                if !(may_ask && watched.ask(request, now, log)) {
                    let unknown = Sighting::without_stack(sample.region, State::Running);
                    sample.sighting = Some(log.share(unknown));
                }
            }
            samples.push(sample);
        }
        log.push(Tick { end: now, samples });
        self.share_modules(log);
    }

    /// Takes the last answers.
    pub fn finish(&mut self, log: &mut Log) {
        for watched in self.watched.values_mut() {
            watched.collect(false, &mut self.unwinder, log);
        }
        self.share_modules(log);
    }

    /// Returns the threads to look at, the main one first.
    fn update_list(&mut self, log: &mut Log) -> Vec<Known> {
        if !self.main_only {
            system::update_thread_ids(&mut self.ids);
        }
        let mut ids = self.ids.clone();
        let excluded = lock(&EXCLUDED).clone();
        ids.retain(|id| !excluded.contains(id));
        self.watched.retain(|id, watched| {
            let is_alive = ids.binary_search(id).is_ok();
            if !is_alive {
                watched.collect(false, &mut self.unwinder, log);
            }
            is_alive
        });
        for &id in &ids {
            self.watched.entry(id).or_insert_with(|| {
                self.numbered = self.numbered.saturating_add(1);
                Watched::new(self.numbered)
            });
        }
        let mut threads: Vec<_> = ids.iter().map(|&id| Known { id, record: None }).collect();
        registry::with_running(|recording| {
            for running in recording {
                if let Ok(position) = ids.binary_search(&running.system_id) {
                    threads[position].record = Some(running.record);
                }
            }
        });
        threads.sort_by_key(|thread| thread.id != self.main);
        threads
    }

    fn share_modules(&self, log: &mut Log) {
        (log.modules).extend_from_slice(&self.unwinder.modules[log.modules.len()..]);
    }
}

impl Watched {
    fn new(number: u32) -> Self {
        Self {
            number,
            probe: None,
            asked_since: None,
            blocked: None,
        }
    }

    /// The sample has a sighting if the thread is blocked. Fails if the thread has ended.
    fn sample(
        &mut self,
        thread: Known,
        describe: impl FnOnce(Blocked) -> Sighting,
        log: &mut Log,
    ) -> Result<Sample, ()> {
        let (id, mut sample) = (thread.id, Sample::new(self.number, thread.region()));
        let time = processor_time(id).ok_or(())?;
        if self.blocked.as_ref().is_none_or(|(then, _)| *then != time) {
            self.blocked = None;
            if let Some(blocked) = system::blocked(id).map_err(drop)? {
                // A thread that is ending has no stack left.
                let time = processor_time(id).filter(|_| blocked.sp != 0).ok_or(())?;
                let sighting = describe(blocked);
                // If it woke meanwhile, what was read of its stack may be torn.
                let has_moved = processor_time(id) != Some(time);
                if !has_moved || sighting.stack.is_complete {
                    self.blocked = Some((time, log.share(sighting)));
                }
            } else {
                sample.was_held_up = processor_time(id) == Some(time);
            }
        }
        sample.sighting = self.blocked.as_ref().map(|(_, sighting)| sighting.clone());
        Ok(sample)
    }

    /// Returns whether the thread can be asked.
    fn ask(&mut self, request: Request, now: f64, log: &mut Log) -> bool {
        self.asked_since.get_or_insert(now);
        if self.probe.is_none() {
            match Probe::new(request.thread.id) {
                Ok(probe) => self.probe = Some(probe),
                Err(_) if processor_time(request.thread.id).is_none() => {}
                Err(cause) => log.note(format!("some threads went unsampled: {cause}")),
            }
        }
        self.probe
            .as_mut()
            .map(|probe| probe.ask(request))
            .is_some()
    }

    /// The answer of a thread that has entered its first region since it was asked lacks the
    /// region, so it is asked again.
    fn collect(&mut self, has_regions: bool, unwinder: &mut Unwinder, log: &mut Log) {
        let read = |capture: &Capture| {
            (capture.request.thread.record.is_some() || !has_regions)
                .then(|| (unwind_running(unwinder, capture, log), capture.time))
        };
        if let Some((sighting, time)) = self.probe.as_mut().and_then(|probe| probe.take(read)?)
            && let Some(since) = self.asked_since.take()
        {
            log.answer(self.number, since, &sighting, time);
        }
    }
}

fn unwind_running(unwinder: &mut Unwinder, capture: &Capture, log: &mut Log) -> Arc<Sighting> {
    let registers = (capture.pc, capture.sp, Some(capture.bp));
    let stack = unwinder.unwind(registers, &mut |address| capture.stack.word(address));
    let main = capture.main.map(|blocked| {
        let word = &mut |address| capture.main_stack.word(address);
        log.share(unwind_blocked(unwinder, blocked, capture.main_region, word))
    });
    log.share(Sighting {
        stack,
        region: capture.region,
        state: state_at(capture.pc),
        main_region: capture.main_region,
        main,
    })
}

/// An interrupt lands after the slow instruction of a loop, or on it.
fn state_at(pc: u64) -> State {
    let mut code = [0; 4];
    let _ = system::read_memory(pc.wrapping_sub(2), &mut code);
    match code {
        [0xf3, 0x90, _, _] | [_, _, 0xf3, 0x90] => State::Spinning,
        _ => State::Running,
    }
}

fn unwind_blocked(
    unwinder: &mut Unwinder,
    blocked: Blocked,
    region: &'static Path,
    word: &mut dyn FnMut(u64) -> Option<u64>,
) -> Sighting {
    let stack = unwinder.unwind((blocked.pc, blocked.sp, None), word);
    Sighting {
        stack,
        region,
        state: State::Blocked(blocked.system_call),
        main_region: region,
        main: None,
    }
}

/// Reads another thread's stack, a page at a time.
fn live_memory() -> impl FnMut(u64) -> Option<u64> {
    let (mut page, mut bytes) = (None, [0; PAGE_BYTES as usize]);
    move |address| {
        let offset = address % PAGE_BYTES;
        if page != Some(address - offset) {
            system::read_memory(address - offset, &mut bytes).ok()?;
            page = Some(address - offset);
        }
        bytes[offset as usize..]
            .first_chunk()
            .copied()
            .map(u64::from_ne_bytes)
    }
}
