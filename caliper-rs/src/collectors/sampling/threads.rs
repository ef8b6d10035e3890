//! Finds the threads of the process, and takes one sample of each at a tick.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::thread::JoinHandle;

use caliper_data::samples::log::{Log, Tick};
use caliper_data::samples::regions::MAIN;

use super::signal::{self, Known, Probe, Request};
use super::system::{self, ThreadId, processor_time};
use super::thread_files;
use super::unwind::Unwinder;
use super::watched::Watched;
use crate::os::reentry::lock;
use crate::os::signals::shared;
use crate::os::threads::{read_memory, system_thread_id};
use crate::recorder::registry;

/// The library's own threads.
static EXCLUDED: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

/// Starts a thread that is never sampled, however long it waits for its first turn.
pub fn excluding(spawn: impl FnOnce() -> io::Result<JoinHandle<()>>) -> io::Result<JoinHandle<()>> {
    let mut excluded = lock(&EXCLUDED);
    excluded.retain(|&id| processor_time(id).is_some());
    spawn().inspect(|thread| excluded.extend(system::id_of(thread)))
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

impl Threads {
    /// Fails now if the system withholds what the ticks need.
    pub fn new(main_only: bool) -> Result<Self, String> {
        let main = system_thread_id();
        let refused = |what: &'static str| {
            move |cause| format!("{what}: {cause}; a sandbox or container may have to allow it")
        };
        system::blocked_in_handler(main).map_err(refused("reading /proc/self/task/*/syscall"))?;
        read_memory(&raw const main as u64, &mut [0]).map_err(refused("process_vm_readv"))?;
        Probe::new(main).map_err(refused("timer_create"))?;
        signal::install();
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

    /// Only the background thread may call this.
    pub fn look(&mut self, now: f64, log: &mut Log) {
        if log.ticks.is_empty() {
            thread_files::keep_open();
        }
        let threads = self.update_list(log);
        let main = threads.iter().find(|thread| thread.id == self.main);
        let main = main.copied().unwrap_or_default();
        let may_ask = shared::is_ours();
        if !may_ask {
            log.note("the program took over SIGURG, so running threads went unsampled".to_owned());
        }
        let (mut samples, mut blocked_main) = (Vec::with_capacity(threads.len()), None);
        let mut main_blocked_at = None;
        for thread in threads {
            let Some(watched) = self.watched.get_mut(&thread.id) else {
                continue;
            };
            watched.collect(thread.record.is_some(), &mut self.unwinder, log);
            let request = Request {
                thread,
                main,
                main_stack_top: self.main_stack_top,
                main_blocked_at,
            };
            let unwinder = &mut self.unwinder;
            let Some(mut sample) = watched.look(request, &blocked_main, unwinder, log) else {
                continue;
            };
            if sample.thread == MAIN {
                blocked_main.clone_from(&sample.observation);
                main_blocked_at = watched.blocked_at();
            }
            if !(may_ask && watched.ask(request, &blocked_main, now, log)) {
                sample.give_up();
            }
            sample.asked = system::now();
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

    /// Returns the threads to look at, by their numbers.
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
        threads.sort_by_key(|thread| self.watched.get(&thread.id).map(|it| it.number));
        threads
    }

    fn share_modules(&self, log: &mut Log) {
        (log.modules).extend_from_slice(&self.unwinder.modules()[log.modules.len()..]);
    }
}
