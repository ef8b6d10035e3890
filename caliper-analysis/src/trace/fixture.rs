//! Writes ranks' files with planted times, for tests and the benchmark. Times are microseconds.

use std::collections::BTreeMap;

use caliper_data::trace::{
    Block, Communicator, Envelope, Event, Group, Moment, Operation, Path, Process, Record,
    signature,
};

pub const WORLD: u64 = 1;

#[derive(Default)]
pub struct Script {
    process: Process,
    /// The thread that the next events belong to.
    pub thread: u32,
    /// Added to the rank's monotonic clock and to its calendar.
    pub skew: i64,
    pub blocks: Vec<Block>,
    /// What the rank saves at its end. A report needs one.
    pub profile: Vec<u8>,
    pub ending: Ending,
    paths: Vec<Path>,
    threads: BTreeMap<u32, ThreadScript>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    /// The file has no last block.
    Killed,
    /// The size cap kept out the events that followed, up to this time.
    Capped(u64),
}

#[derive(Default)]
struct ThreadScript {
    now: u64,
    written: u64,
    path: u32,
    functions: Vec<&'static str>,
    events: Vec<u8>,
}

impl Script {
    /// Every rank of a job, inside the region `main`.
    pub fn job(ranks: u32) -> Vec<Self> {
        let world: Vec<u32> = (0..ranks).collect();
        let script = |rank| {
            let mut script = Self::default();
            (script.process.rank, script.process.ranks) = (rank, ranks);
            script.communicator(WORLD, &world, 0).enter("main");
            script
        };
        (0..ranks).map(script).collect()
    }

    pub fn communicator(&mut self, handle: u64, members: &[u32], ordinal: u64) -> &mut Self {
        self.between(handle, [members, &[]], ordinal)
    }

    /// An intercommunicator, with this rank's group first.
    pub fn between(
        &mut self,
        handle: u64,
        [members, remote]: [&[u32]; 2],
        ordinal: u64,
    ) -> &mut Self {
        let ticks = self.current().now * 1000;
        self.blocks.push(Block::Communicator(Communicator {
            ticks,
            handle,
            members: Group::of(members),
            remote: Group::of(remote),
            ordinal,
        }));
        self
    }

    pub fn enter(&mut self, name: &str) -> &mut Self {
        let parent = self.current().path;
        let known = self
            .paths
            .iter()
            .position(|path| path.parent == parent && path.name == name);
        let path = 1 + known.unwrap_or_else(|| {
            let (name, source) = (name.to_owned(), None);
            self.paths.push(Path {
                parent,
                name,
                source,
            });
            self.paths.len() - 1
        }) as u32;
        self.current().path = path;
        self.event(Event::Enter(path))
    }

    pub fn leave(&mut self) -> &mut Self {
        let path = self.current().path as usize;
        self.current().path = self.paths[path - 1].parent;
        self.event(Event::Leave)
    }

    pub fn until(&mut self, time: u64) -> &mut Self {
        self.current().now = time;
        self
    }

    pub fn work(&mut self, name: &str, until: u64) -> &mut Self {
        self.enter(name).until(until).leave()
    }

    pub fn call(
        &mut self,
        function: &'static str,
        until: u64,
        operations: &[Operation],
    ) -> &mut Self {
        self.begin(function, until, operations)
            .record(Record::Return)
            .leave()
    }

    /// A call that has not returned by `until`.
    pub fn begin(
        &mut self,
        function: &'static str,
        until: u64,
        operations: &[Operation],
    ) -> &mut Self {
        self.enter(function);
        let functions = &mut self.current().functions;
        let site = functions.iter().position(|known| *known == function);
        let new_site = functions.len();
        if site.is_none() {
            functions.push(function);
            let (function, stack) = (function.to_owned(), Vec::new());
            self.record(Record::Site { function, stack });
        }
        let site = site.unwrap_or(new_site) as u32;
        self.record(Record::Call { site });
        for operation in operations {
            self.record(Record::Operation(*operation));
        }
        self.until(until)
    }

    pub fn file(&self) -> Vec<u8> {
        let end = self
            .threads
            .values()
            .map(|thread| thread.now * 1000)
            .max()
            .unwrap_or(0);
        let moment = |ticks: u64| {
            let monotonic = ticks as i64 + self.skew * 1000;
            Block::Moment(Moment {
                ticks,
                monotonic,
                calendar: monotonic,
            })
        };
        let mut file = signature();
        let head = [
            Block::Process(self.process.clone()),
            moment(0),
            Block::Paths(self.paths.clone()),
        ];
        for block in head.iter().chain(&self.blocks) {
            block.write(&[], &mut file);
        }
        for (&thread, script) in &self.threads {
            moment(script.now * 1000).write(&[], &mut file);
            Block::Events { thread }.write(&script.events, &mut file);
        }
        moment(end).write(&[], &mut file);
        let ticks = match self.ending {
            Ending::Whole => end,
            Ending::Killed => return file,
            Ending::Capped(time) => {
                Block::Dropped { events: 1 }.write(&[], &mut file);
                moment(time * 1000).write(&[], &mut file);
                time * 1000
            }
        };
        Block::End { ticks }.write(&self.profile, &mut file);
        file
    }

    pub fn record(&mut self, record: Record) -> &mut Self {
        self.event(Event::Record(record.encode(&mut [0; 128]).unwrap()))
    }

    fn event(&mut self, event: Event) -> &mut Self {
        let thread = self.current();
        let elapsed = thread.now - std::mem::replace(&mut thread.written, thread.now);
        event.write(elapsed * 1000, |byte| thread.events.push(byte));
        self
    }

    fn current(&mut self) -> &mut ThreadScript {
        self.threads.entry(self.thread).or_default()
    }
}

pub fn envelope(peer: u32, bytes: u64) -> Envelope {
    Envelope {
        peer,
        tag: 0,
        bytes,
    }
}

pub fn send(peer: u32, bytes: u64, request: Option<u64>) -> Operation {
    let (communicator, to) = (WORLD, envelope(peer, bytes));
    Operation::Send {
        communicator,
        to,
        request,
    }
}

pub fn receive(peer: u32, bytes: u64) -> Operation {
    let (communicator, from) = (WORLD, envelope(peer, bytes));
    Operation::Receive { communicator, from }
}

pub fn post(request: u64) -> Operation {
    let communicator = WORLD;
    Operation::Post {
        communicator,
        request,
    }
}

pub fn complete(request: u64, status: Option<Envelope>) -> Operation {
    Operation::Complete { request, status }
}

pub fn collective(root: Option<u32>) -> Operation {
    Operation::Collective {
        communicator: WORLD,
        root,
        sent: 8,
        received: 8,
        request: None,
    }
}
