//! What each sample comes to: a kind of work, a stack in the activity and a path in the call tree.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::code::{Binaries, Call, Code};
use super::constructs::{self, Site, Sites};
use super::folding::{self, Ancestry};
use super::log::{Log, Observation, Sample, Stack, State};
use super::meaning::{self, Doing, Place};
use super::regions::{CALL_SITE, LOCK_SITE, MAIN, ROOT, Region, RegionId, Regions};
use crate::profile::activity::{Frame, SCHEDULING, Stacks, UNSAMPLED};
use crate::profile::{Function, Kind, MAX_DEPTH, RAYON, Source, Tree, has_mpi_prefix, tell_apart};
use crate::symbols::library::Library;

#[derive(Clone, Copy)]
pub struct Reading {
    pub doing: Doing,
    pub place: Place,
    pub is_blocked: bool,
    /// It computes in Python's interpreter.
    pub is_python: bool,
    pub is_in_program: bool,
    /// It waits for work that it gave rayon.
    pub is_caller: bool,
    /// Neither a stack nor the region tells what it did.
    pub is_guess: bool,
    /// It waits in a construct of OpenMP, and the recorder measures for how long.
    pub is_booked_wait: bool,
    pub stack: u32,
    /// Where this worker started the parallel loop that it is in, and `<scheduling>` under that.
    pub fork: Option<(u32, u32)>,
    /// `None` for a thread that sleeps outside the program's code.
    pub path: Option<usize>,
}

pub struct Reader<'a> {
    regions: Regions,
    rayon: RegionId,
    keeps_plumbing: bool,
    adopts: bool,
    pub code: Code<'a>,
    workers: HashSet<u32>,
    /// The threads that an OpenMP runtime started.
    pooled: HashSet<u32>,
    /// Both of those, and the masters of parallel regions.
    pub team: HashSet<u32>,
    sites: Sites,
    constructs: HashMap<RegionId, usize>,
    ancestry: Ancestry,
    /// What the tree calls the annotated functions.
    names: HashMap<&'a Function, String>,
    pub tree: Tree,
    pub stacks: Stacks,
    readings: HashMap<Option<*const Observation>, Reading>,
    mpi_calls: HashMap<RegionId, Reading>,
}

impl<'a> Reader<'a> {
    /// Goes through all samples once, for what no single one tells.
    pub fn new(log: &'a Log, binaries: &'a mut Binaries) -> Self {
        let observations = log.samples().filter_map(|it| it.observation.as_ref());
        let seen: HashSet<_> = (observations.flat_map(|it| [it.region, it.main_region]))
            .chain(log.samples().map(|sample| sample.region))
            .chain(log.figures.rows.keys().copied())
            .collect();
        let functions = seen.into_iter().flat_map(|it| log.regions.ancestors(it));
        let functions = functions.filter_map(|region| region.function.as_ref());
        let mut regions = log.regions.clone();
        let rayon = regions.push(Region {
            name: RAYON.to_owned(),
            ..Region::default()
        });
        let mut reader = Self {
            names: tell_apart(functions, &HashSet::default()),
            regions,
            rayon,
            keeps_plumbing: log.setting.keeps_plumbing,
            adopts: log.setting.adopts,
            code: Code::new(log, binaries),
            workers: HashSet::default(),
            pooled: HashSet::default(),
            team: HashSet::default(),
            sites: Sites::default(),
            constructs: HashMap::default(),
            ancestry: Ancestry::default(),
            tree: Tree::default(),
            stacks: Stacks::default(),
            readings: HashMap::default(),
            mpi_calls: HashMap::default(),
        };
        let mut known = HashSet::default();
        for sample in log.samples() {
            if let Some(observation) = &sample.observation
                && known.insert((sample.thread, Arc::as_ptr(observation)))
            {
                let calls = reader.code.calls(&observation.stack);
                if meaning::is_worker(&calls) {
                    reader.workers.insert(sample.thread);
                    reader.ancestry.learn(&folding::own_calls(&calls));
                }
                if constructs::is_pooled(&calls) {
                    reader.pooled.insert(sample.thread);
                }
                if reader
                    .site(observation.region)
                    .is_some_and(|it| it.is_parallel)
                {
                    reader.team.insert(sample.thread);
                }
                // With several callers, that of a job is not known.
                reader.adopts &= sample.thread == MAIN || !meaning::is_caller(&calls);
            }
        }
        reader
            .team
            .extend(reader.workers.iter().chain(&reader.pooled));
        reader
    }

    fn site(&mut self, region: RegionId) -> Option<Rc<Site>> {
        self.sites.around(region, &self.regions, &mut self.code)
    }

    pub fn read(&mut self, sample: &Sample) -> Reading {
        let seen = sample.observation.as_deref();
        let region = seen.map_or(sample.region, |it| it.region);
        if let Some(reading) = self.read_mpi_call(region) {
            let is_blocked = seen.is_some_and(|it| matches!(it.state, State::Blocked(_)));
            return Reading {
                is_blocked,
                ..reading
            };
        }
        let key = sample.observation.as_ref().map(Arc::as_ptr);
        self.readings.get(&key).copied().unwrap_or_else(|| {
            // A stack that breaks off inside MPI does not show whose time it is.
            let is_telling = |it: &&Arc<Observation>| {
                it.stack.is_complete || (it.has_stack() && !self.regions.is_mpi_call(it.region))
            };
            let reading = match sample.observation.as_ref().filter(is_telling) {
                Some(seen) => self.interpret(seen, self.workers.contains(&sample.thread)),
                None => self.by_region(sample),
            };
            *self.readings.entry(key).or_insert(reading)
        })
    }

    /// Where a region stands in the call tree, whether or not a sample has met it.
    pub fn path_of(&mut self, region: RegionId) -> usize {
        let known = self.read_mpi_call(region).and_then(|reading| reading.path);
        let known = known.or_else(|| self.path_of_call_site(region));
        known.unwrap_or_else(|| match self.regions.is_mpi_call(region) {
            true => self.add_path(region, &[Frame::named(&self.regions.get(region).name)]),
            false => self.add_path(region, &[]),
        })
    }

    fn path_of_call_site(&mut self, id: RegionId) -> Option<usize> {
        let region = self.regions.get(id);
        if ![CALL_SITE, LOCK_SITE].contains(&region.name.as_str()) || region.callers.is_empty() {
            return None;
        }
        let (parent, is_lock) = (region.parent, region.name == LOCK_SITE);
        let mut calls = self.code.calls(&Stack::of_callers(&region.callers));
        let inside = calls
            .iter()
            .rev()
            .take_while(|it| it.library == Library::Caliper);
        calls.truncate(calls.len() - inside.count());
        let site = self.site(id);
        let mut frames = self.frames(site.as_deref(), &[], &calls);
        let line = frames
            .whole
            .iter()
            .rfind(|it| it.is_own)
            .and_then(|it| it.source.clone());
        let leaf = match (is_lock, &line) {
            (true, Some(Source { file, line })) => {
                let file = file.rsplit('/').next().unwrap_or_default();
                Some(Frame::named(&format!("lock at {file}:{line}")))
            }
            (true, None) => Some(Frame::named("lock")),
            _ => folding::leaf(&calls, Doing::Compute).filter(|_| frames.whole.is_empty()),
        };
        frames.push(leaf);
        let path = self.add_path(parent, &frames.below);
        line.filter(|_| is_lock)
            .into_iter()
            .for_each(|it| self.tree.set_source(path, it));
        Some(path)
    }

    /// The call's own record of its callers is whole, and the same for its samples and its counts.
    fn read_mpi_call(&mut self, id: RegionId) -> Option<Reading> {
        let region = self.regions.get(id);
        if region.kind != Kind::MpiCall || region.callers.is_empty() {
            return None;
        }
        if let Some(&known) = self.mpi_calls.get(&id) {
            return Some(known);
        }
        let calls = self.code.calls(&Stack::of_callers(&region.callers));
        let (leaf, site) = (Frame::named(&region.name), self.site(id));
        let mut frames = match self.keeps_plumbing {
            true => Frames::all(folding::unfolded(&calls[..calls.len().saturating_sub(1)])),
            false => self.frames(site.as_deref(), &[], &calls),
        };
        frames.push(Some(leaf));
        let reading = Reading {
            doing: Doing::Mpi,
            place: place(site.as_deref(), &calls),
            is_blocked: false,
            is_python: false,
            is_in_program: frames.whole.len() > 1,
            is_caller: false,
            is_guess: false,
            is_booked_wait: false,
            stack: self.add_stack(&frames.whole),
            fork: self.fork_of(site.as_deref()),
            path: Some(self.add_path(id, &frames.below)),
        };
        Some(*self.mpi_calls.entry(id).or_insert(reading))
    }

    /// For a sample whose stack says nothing.
    fn by_region(&mut self, sample: &Sample) -> Reading {
        let observation = &sample.observation;
        let region = observation.as_ref().map_or(sample.region, |it| it.region);
        let own_name = self.regions.get(region).name.clone();
        let site = self.site(region);
        let is_booked_wait = site.is_some() && self.regions.get(region).is_wait;
        let is_idle = site.is_none() && region == ROOT && self.pooled.contains(&sample.thread);
        let (doing, name) = match observation.as_ref().map(|it| it.state) {
            _ if self.regions.is_mpi_call(region) => (Doing::Mpi, own_name.as_str()),
            _ if is_booked_wait || is_idle => (Doing::Waiting, UNSAMPLED),
            Some(State::Blocked(_)) => (Doing::Waiting, UNSAMPLED),
            Some(State::Spinning) => (Doing::Scheduling, SCHEDULING),
            _ => (Doing::Compute, UNSAMPLED),
        };
        let mut frames = self.frames(site.as_deref(), &[], &[]);
        frames.push(Some(Frame::named(name)).filter(|_| !is_booked_wait));
        let is_worker =
            self.workers.contains(&sample.thread) || site.as_ref().is_some_and(|it| it.is_parallel);
        Reading {
            doing,
            place: if is_worker {
                Place::Joined
            } else {
                Place::Alone
            },
            is_blocked: false,
            is_python: false,
            is_in_program: false,
            is_caller: false,
            is_guess: doing == Doing::Compute,
            is_booked_wait,
            stack: self.add_stack(&frames.whole),
            fork: self.fork_of(site.as_deref()),
            path: (!is_idle)
                .then(|| self.add_path(self.regions.without_wait(region), &frames.below)),
        }
    }

    fn interpret(&mut self, observation: &Observation, is_worker: bool) -> Reading {
        let calls = &self.code.calls(&observation.stack);
        let site = self.site(observation.region);
        let (site, in_runtime) = (
            site.as_deref(),
            constructs::doing_in_runtime(calls, observation.state),
        );
        let innermost = site.map_or(&calls[..], |_| constructs::body(calls));
        let (doing, is_booked_wait) = match in_runtime {
            _ if site.is_some() && self.regions.get(observation.region).is_wait => {
                (Doing::Waiting, true)
            }
            Some(doing) => doing,
            None => (meaning::doing(innermost, observation.state), false),
        };
        let is_python = doing == Doing::Compute && self.code.is_interpreting(&observation.stack);
        let (mut region, mut callers) = (self.regions.without_wait(observation.region), Vec::new());
        let mut fork = self.fork_of(site);
        if is_worker {
            (region, callers) = (
                self.region_of_job(observation, calls),
                self.callers_of_job(observation),
            );
            let before = meaning::before_fork(calls).filter(|_| !self.keeps_plumbing);
            fork = before.map(|before| {
                let stack = self.add_stack(&self.folded(&callers, before));
                (
                    stack,
                    self.stacks.insert(Some(stack), &Frame::named(SCHEDULING)),
                )
            });
        }
        let frames = if self.keeps_plumbing {
            Frames::all(folding::unfolded(&self.code.all_calls(&observation.stack)))
        } else {
            let mut frames = self.frames(site, &callers, calls);
            frames.push(folding::leaf(innermost, doing).filter(|_| !is_python));
            frames
        };
        let is_blocked = matches!(observation.state, State::Blocked(_));
        let is_in_program = calls.iter().any(|call| call.is_programs());
        let is_idle = is_blocked || (in_runtime.is_some() && constructs::is_pooled(calls));
        let is_shown =
            is_in_program || site.is_some() || !is_idle || !observation.stack.is_complete;
        Reading {
            doing,
            place: place(site, calls),
            is_blocked,
            is_python,
            is_in_program,
            is_caller: meaning::is_caller(calls),
            is_guess: false,
            is_booked_wait,
            stack: self.add_stack(&frames.whole),
            fork,
            path: is_shown.then(|| self.add_path(region, &frames.below)),
        }
    }

    fn frames(&self, site: Option<&Site>, callers: &[Rc<Call>], calls: &[Rc<Call>]) -> Frames {
        match site.map(|site| site.within(calls)) {
            Some(within) => Frames {
                whole: folding::frames(&within.whole),
                below: folding::frames(&within.below),
            },
            None => Frames::all(self.folded(callers, calls)),
        }
    }

    /// Idle threads are charged to the line that started a parallel region.
    fn fork_of(&mut self, site: Option<&Site>) -> Option<(u32, u32)> {
        let site =
            site.filter(|it| it.is_parallel && !it.outside.is_empty() && !self.keeps_plumbing)?;
        let stack = self.add_stack(&folding::frames(&site.outside));
        Some((
            stack,
            self.stacks.insert(Some(stack), &Frame::named(SCHEDULING)),
        ))
    }

    fn folded(&self, callers: &[Rc<Call>], calls: &[Rc<Call>]) -> Vec<Frame> {
        let own = folding::own_calls(calls);
        folding::frames(&[callers, self.ancestry.of(&own), &own].concat())
    }

    /// As the recorder has it: a plain job, which brings no region, goes under its sole caller's.
    fn region_of_job(&self, observation: &Observation, calls: &[Rc<Call>]) -> RegionId {
        let tail = meaning::tail(calls);
        let works_while_waiting =
            self.regions.get(observation.region).is_wait && !meaning::has_plumbing(tail);
        match (
            observation.region == ROOT || works_while_waiting,
            self.adopts,
        ) {
            (false, _) => self.regions.without_wait(observation.region),
            (true, true) => self.regions.without_wait(observation.main_region),
            (true, false) => self.rayon,
        }
    }

    /// The main thread's frames, if it was waiting for the pool.
    fn callers_of_job(&mut self, observation: &Observation) -> Vec<Rc<Call>> {
        let main = observation
            .main
            .as_deref()
            .map(|main| self.code.calls(&main.stack));
        let main = main.filter(|calls| self.adopts && meaning::is_caller(calls));
        main.map_or_else(Vec::new, |calls| folding::own_calls(&calls))
    }

    fn add_stack(&mut self, frames: &[Frame]) -> u32 {
        let insert = |caller, frame| Some(self.stacks.insert(caller, frame));
        let stack = frames.iter().fold(None, insert);
        stack.unwrap_or_else(|| self.stacks.insert(None, &Frame::named(UNSAMPLED)))
    }

    /// In a construct, `frames` are those below it.
    fn add_path(&mut self, region: RegionId, frames: &[Frame]) -> usize {
        let path = self.add_below(region, frames);
        path.unwrap_or_else(|| self.tree.insert(None, UNSAMPLED))
    }

    fn add_construct(&mut self, id: RegionId) -> Option<usize> {
        if !self.constructs.contains_key(&id) {
            let site = self.site(id)?;
            let caller =
                self.add_below(self.regions.get(id).parent, &folding::frames(&site.leading));
            let path = self.tree.insert(caller, &site.label.name);
            (site.label.source.as_ref()).inspect(|&it| self.tree.set_source(path, it.clone()));
            self.constructs.insert(id, path);
        }
        self.constructs.get(&id).copied()
    }

    fn add_below(&mut self, mut region: RegionId, frames: &[Frame]) -> Option<usize> {
        // With `profile.mpi` the call is a region too, and the stack ends in it already.
        if self.regions.is_mpi_call(region) {
            region = self.regions.get(region).parent;
        }
        let construct = self.regions.construct_around(region);
        let mut path = construct.and_then(|it| self.add_construct(it));
        let (tree, regions) = (&mut self.tree, self.regions.ancestors(region));
        let regions: Vec<_> = regions.take_while(|it| it.construct.is_none()).collect();
        for region in regions.iter().rev() {
            let function = region.function.as_ref();
            let name = function.and_then(|function| self.names.get(function));
            let inner = tree.insert(path, name.unwrap_or(&region.name));
            function.inspect(|function| tree.set_function(inner, function));
            (region.origin.as_ref()).inspect(|&origin| tree.set_source(inner, origin.clone()));
            path = Some(inner);
        }
        let functions = match self.keeps_plumbing {
            // Plumbing occurs many times on a stack that has no recursion.
            true => (frames.chunk_by(|a, b| a.function == b.function))
                .map(|same| &same[0])
                .collect(),
            false => folding::without_recursion(folding::below(&regions, frames)),
        };
        let room =
            (MAX_DEPTH as usize).saturating_sub(path.map_or(0, |it| tree.ancestors(it).count()));
        for frame in functions.into_iter().take(room) {
            let inner = tree.insert(path, &frame.function);
            if !frame.is_own && has_mpi_prefix(&frame.function) {
                tree.set_kind(inner, Kind::MpiCall);
            }
            path = Some(inner);
        }
        path
    }
}

fn place(site: Option<&Site>, calls: &[Rc<Call>]) -> Place {
    match site.is_some_and(|it| it.is_parallel) {
        true => Place::Joined,
        false => meaning::place(calls),
    }
}

/// A stack as the activity has it, and as the tree has it below the innermost construct.
struct Frames {
    whole: Vec<Frame>,
    below: Vec<Frame>,
}

impl Frames {
    fn all(frames: Vec<Frame>) -> Self {
        let (whole, below) = (frames.clone(), frames);
        Self { whole, below }
    }

    fn push(&mut self, leaf: Option<Frame>) {
        self.whole.extend(leaf.clone());
        self.below.extend(leaf);
    }
}
