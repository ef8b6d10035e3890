//! One rank's file: its blocks sorted by kind, and its events on the trace's clock.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use caliper_data::profile::cores::{Cores, Host};
use caliper_data::profile::{Function, Kind, Tree, tell_apart};
use caliper_data::python::Python;
use caliper_data::secrets;
use caliper_data::trace::{
    self as format, Block, Blocks, Event, Events, Moment, Offset, Operation, Process, Record,
    SPAWNED_TYPE, TaskRecord,
};

use super::clock::RankClock;
use super::tasks::{TaskLog, ThreadTasks};
use super::{Call, CallId, Exit, PathId, Step, StepKind, Thread, Time, Trace};

const MAX_RANKS: u32 = 1 << 24;
/// The recorder's name for a path's blocked time.
const WAIT: &str = "<wait>";

#[derive(Default)]
pub struct RankFile<'a> {
    /// `None` if the rank was killed before its first write.
    pub process: Option<Process>,
    pub moments: Vec<Moment>,
    pub offsets: Vec<Offset>,
    pub modules: Vec<format::Module>,
    pub python: Python,
    pub communicators: Vec<format::Communicator>,
    paths: Vec<format::Path>,
    functions: BTreeMap<u32, Function>,
    events: BTreeMap<u32, ThreadEvents<'a>>,
    /// The ticks at which the events of all threads were last written out.
    flushed: u64,
    pub mpi_started: Option<u64>,
    pub mpi_ending: Option<u64>,
    pub dropped: u64,
    pub is_partial: bool,
    cores: Option<Host>,
    /// The ticks at which recording ended, and the profile.
    pub end: Option<(u64, &'a [u8])>,
    /// Bytes after the last whole block.
    pub unread: usize,
    /// Blocks of a later version.
    pub skipped: u64,
}

#[derive(Default)]
struct ThreadEvents<'a> {
    tails: Vec<&'a [u8]>,
    /// The ticks at which the last were written.
    written: u64,
}

/// What [`RankFile::decode`] leaves for its caller.
#[derive(Default)]
pub struct Decoded {
    /// By thread, then by time.
    pub operations: Vec<(CallId, Operation)>,
    /// Calls that had not returned when the file ended.
    pub unfinished: Vec<CallId>,
    /// Records of a later version, and events that refer to nothing.
    pub skipped: u64,
    /// Nothing is known of the rank after this.
    pub end: Time,
    pub tasks: TaskLog,
}

/// What a path's number in the file means.
struct KnownPath {
    parent: usize,
    path: Option<PathId>,
    is_wait: bool,
}

impl<'a> RankFile<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let (mut file, mut blocks) = (Self::default(), Blocks::of(bytes)?);
        // A moment comes before each block of events, and one more after those of all threads.
        let mut moment_before = None;
        for (block, tail) in &mut blocks {
            let written = moment_before.take().unwrap_or(0);
            if !matches!(block, Block::Events { .. }) {
                file.flushed = file.flushed.max(written);
            }
            match block {
                Block::Process(mut process) => {
                    process.command = secrets::hide_in_line(&process.command);
                    file.process = Some(process);
                }
                Block::Moment(moment) => {
                    moment_before = (file.dropped == 0).then_some(moment.ticks);
                    file.moments.push(moment);
                }
                Block::Paths(paths) => file.paths.extend(paths),
                Block::Functions(functions) => file.functions.extend(functions),
                Block::Events { thread } => {
                    let events = file.events.entry(thread).or_default();
                    events.tails.push(tail);
                    events.written = written;
                }
                Block::Modules(modules) => file.modules.extend(modules),
                Block::PythonLines(lines) => file.python.lines.extend(lines),
                Block::Communicator(communicator) => file.communicators.push(communicator),
                Block::Offset(offset) => file.offsets.push(offset),
                Block::MpiStarted { ticks } => file.mpi_started = Some(ticks),
                Block::MpiEnding { ticks } => file.mpi_ending = Some(ticks),
                Block::Dropped { events } => file.dropped = events,
                Block::Partial => file.is_partial = true,
                Block::Cores(host) => file.cores = Some(host),
                Block::End { ticks } => file.end = Some((ticks, tail)),
            }
        }
        (file.unread, file.skipped) = (blocks.unread_bytes(), blocks.skipped);
        if let (Some(ticks), 0) = (moment_before, file.unread) {
            file.flushed = file.flushed.max(ticks);
        }
        file.moments.sort_by_key(|moment| moment.ticks);
        file.moments.dedup_by_key(|moment| moment.ticks);
        file.process.take_if(|_| file.moments.is_empty());
        if let Some(Process { rank, ranks, .. }) = file.process {
            ensure!(
                rank < ranks && ranks <= MAX_RANKS,
                "the file claims to be rank {rank} of {ranks}; it is damaged, so copy or record it again"
            );
        }
        Ok(file)
    }

    pub fn cores(&self) -> Cores {
        let of_rank =
            |(process, host): (&Process, _)| Cores::of_rank(process.rank, &process.host, host);
        let known = self.process.as_ref().zip(self.cores.clone());
        known.map(of_rank).unwrap_or_default()
    }

    pub fn is_cut_before_events(&self) -> bool {
        self.process.is_none()
            || (self.events.is_empty() && self.end.is_none() && self.dropped == 0)
    }

    /// The ticks after which events may be missing, unless the file has them all.
    pub fn known_until(&self) -> Option<u64> {
        let written = self.events.values().map(|events| events.written).min();
        (self.end.is_none() || self.dropped > 0).then(|| self.flushed.max(written.unwrap_or(0)))
    }

    /// Adds the rank's threads and calls to `trace`. `site` numbers a function with its stack.
    pub fn decode(
        &self,
        rank: u32,
        clock: &RankClock,
        trace: &mut Trace,
        site: &mut dyn FnMut(String, &[u64]) -> u32,
    ) -> Decoded {
        let paths = self.add_paths(&mut trace.tree);
        let first_thread = trace.threads.len();
        let mut decoded = Decoded {
            end: clock.start(),
            ..Decoded::default()
        };
        for (&number, ThreadEvents { tails, .. }) in &self.events {
            let end = self.end.map_or(u64::MAX, |(ticks, _)| ticks);
            let events = tails.iter().flat_map(|tail| Events(tail));
            let mut decoder = ThreadDecoder::new(rank, number, &paths, trace, &mut decoded);
            let (mut ticks, mut cursor) = (0_u64, clock.cursor());
            for (elapsed, event) in events {
                ticks = ticks.saturating_add(elapsed);
                if ticks > end {
                    break;
                }
                decoder.now = decoder.now.max(cursor.time(ticks));
                decoder.add(event, site);
            }
            decoder.finish();
        }
        let end = self.known_until().or(self.end.map(|(ticks, _)| ticks));
        decoded.end = decoded.end.max(clock.time(end.unwrap_or(0)));
        for thread in &mut trace.threads[first_thread..] {
            if thread
                .steps
                .last()
                .is_some_and(|step| step.path().is_some())
            {
                thread
                    .steps
                    .push(Step::new(decoded.end, None, StepKind::Resume));
            }
        }
        for &call in &decoded.unfinished {
            let call = &mut trace.calls[call as usize];
            call.end = decoded.end;
            call.exit = match self.dropped > 0 || self.unread > 0 {
                true => Exit::Unseen,
                false => Exit::Never,
            };
        }
        decoded
    }

    fn add_paths(&self, all_ranks: &mut Tree) -> Vec<KnownPath> {
        let mut tree = Tree::default();
        let names = tell_apart(self.functions.values(), &Default::default());
        let mut known = vec![KnownPath {
            parent: 0,
            path: None,
            is_wait: false,
        }];
        for (number, defined) in (1..).zip(&self.paths) {
            let parent = Some(defined.parent as usize).filter(|&parent| parent < known.len());
            let (parent, is_wait) = (parent.unwrap_or(0), defined.name == WAIT);
            let mut path = known[parent].path;
            if !is_wait {
                let function = self.functions.get(&number);
                let name = function.map_or(&defined.name, |function| &names[function]);
                let new = tree.insert(path.map(|path| path as usize), name);
                function.inspect(|function| tree.set_function(new, function));
                if let Some(source) = &defined.source {
                    tree.set_source(new, source.clone());
                }
                path = Some(new as PathId);
            }
            known.push(KnownPath {
                parent,
                path,
                is_wait,
            });
        }
        let merged = all_ranks.merge_rank(&tree);
        for known in &mut known {
            known.path = known.path.map(|path| merged[path as usize] as PathId);
        }
        known
    }
}

struct ThreadDecoder<'a> {
    trace: &'a mut Trace,
    decoded: &'a mut Decoded,
    paths: &'a [KnownPath],
    thread: Thread,
    now: Time,
    /// Indexes `paths`.
    position: usize,
    /// Each with its function.
    sites: Vec<(u32, String)>,
    open_call: Option<CallId>,
    /// Those of the open call, until it tells what it did.
    intents: Vec<(CallId, Operation)>,
    tasks: ThreadTasks,
}

impl<'a> ThreadDecoder<'a> {
    fn new(
        rank: u32,
        number: u32,
        paths: &'a [KnownPath],
        trace: &'a mut Trace,
        decoded: &'a mut Decoded,
    ) -> Self {
        let thread = Thread {
            rank,
            number,
            steps: Vec::new(),
            calls: trace.calls.len()..trace.calls.len(),
        };
        Self {
            trace,
            decoded,
            paths,
            thread,
            now: Time::MIN,
            position: 0,
            sites: Vec::new(),
            open_call: None,
            intents: Vec::new(),
            tasks: ThreadTasks::default(),
        }
    }

    fn add(&mut self, event: Event, site: &mut dyn FnMut(String, &[u64]) -> u32) {
        let understood = match event {
            Event::Leave => self.step(self.paths[self.position].parent, StepKind::Resume),
            Event::Enter(path) => self.step(path as usize, StepKind::Enter),
            Event::Switch(path) => self.step(path as usize, StepKind::Resume),
            Event::Record(bytes) => {
                Record::decode(bytes).and_then(|record| self.record(record, site))
            }
        };
        self.decoded.skipped += u64::from(understood.is_none());
    }

    fn step(&mut self, position: usize, kind: StepKind) -> Option<()> {
        let known = self.paths.get(position)?;
        self.position = position;
        let kind = if known.is_wait { StepKind::Wait } else { kind };
        self.thread
            .steps
            .push(Step::new(self.now, known.path, kind));
        Some(())
    }

    fn record(
        &mut self,
        record: Record,
        number_site: &mut dyn FnMut(String, &[u64]) -> u32,
    ) -> Option<()> {
        match record {
            Record::Site { function, stack } => self
                .sites
                .push((number_site(function.clone(), &stack), function)),
            Record::Call { site } => self.begin_call(site as usize)?,
            Record::Operation(intent @ Operation::Intent(_)) => {
                self.intents.push((self.open_call?, intent))
            }
            Record::Operation(Operation::Truncated) => {
                self.decoded.operations.append(&mut self.intents)
            }
            Record::Operation(operation) => {
                self.intents.clear();
                self.decoded.operations.push((self.open_call?, operation))
            }
            Record::Task(mut record) => {
                if let TaskRecord::TypeOfPath(number) = record {
                    let path = self.paths.get(number as usize).and_then(|known| known.path);
                    let name = path.map_or(SPAWNED_TYPE, |it| self.trace.tree.name(it as usize));
                    record = TaskRecord::Type(name.to_owned());
                }
                let path = self.paths[self.position].path;
                let name = path.map(|path| self.trace.tree.name(path as usize));
                let (at, region) = ((self.thread.number, self.now), (self.position, name));
                (self.decoded.tasks).add(record, at, region, &mut self.tasks)?;
            }
            Record::Return => {
                let call = &mut self.trace.calls[self.open_call.take()? as usize];
                // With a coarse clock too, a call's end must come after its start.
                self.now = self.now.max(call.end);
                call.end = self.now;
                self.intents.clear();
            }
        }
        Some(())
    }

    fn begin_call(&mut self, site: usize) -> Option<()> {
        let &(site, ref function) = self.sites.get(site)?;
        let (tree, calls) = (&mut self.trace.tree, &mut self.trace.calls);
        if let Some(earlier) = self.open_call {
            self.now = self.now.max(calls[earlier as usize].end);
        }
        let mut region = self.paths[self.position].path;
        // The call has entered a path of its own, unless a filter removed that.
        if let Some(own) = region.filter(|&path| tree.name(path as usize) == function) {
            tree.set_kind(own as usize, Kind::MpiCall);
            region = tree.parent(own as usize).map(|path| path as PathId);
        }
        self.open_call = Some(calls.len() as CallId);
        calls.push(Call {
            start: self.now,
            end: self.now + 1,
            thread: self.trace.threads.len() as u32,
            site,
            region,
            sent: 0,
            received: 0,
            exit: Exit::Returned,
        });
        Some(())
    }

    fn finish(mut self) {
        self.decoded.unfinished.extend(self.open_call);
        self.decoded.operations.append(&mut self.intents);
        let end = self.now + Time::from(self.open_call.is_some());
        self.decoded.end = self.decoded.end.max(end);
        self.thread.calls.end = self.trace.calls.len();
        if !self.thread.steps.is_empty() || !self.thread.calls.is_empty() || self.tasks.has_any {
            self.trace.threads.push(self.thread);
        }
    }
}
