//! The MPI calls in one rank's trace file.

use std::collections::HashMap;
use std::process::Command;

use caliper_data::trace::{
    Block, Blocks, Communicator, Event, Events, Module, Offset, Operation, Record,
};
use caliper_tests::Scratch;

#[derive(Default)]
pub struct Rank {
    /// Of all threads, in order of time.
    pub calls: Vec<Call>,
    pub offsets: Vec<Offset>,
    communicators: Vec<Communicator>,
    modules: Vec<Module>,
}

#[derive(Debug)]
pub struct Call {
    pub function: String,
    pub operations: Vec<Operation>,
    /// The names of the open regions, joined by `/`.
    pub path: String,
    ticks: u64,
    end: u64,
    stack: Vec<u64>,
}

#[derive(Default)]
struct Thread {
    ticks: u64,
    path: usize,
    sites: Vec<(String, Vec<u64>)>,
    open: Option<Call>,
}

impl Rank {
    pub fn read(scratch: &Scratch, rank: usize) -> Self {
        let file = std::fs::read(scratch.path(&format!("t/rank-{rank}.trace"))).unwrap();
        let blocks: Vec<_> = Blocks::of(&file).unwrap().collect();
        let (mut rank, mut paths) = (Self::default(), vec![(0, String::new())]);
        for (block, _) in &blocks {
            match block.clone() {
                Block::Paths(more) => more.into_iter().for_each(|path| {
                    let parent = path.parent as usize;
                    paths.push((parent, format!("{}/{}", paths[parent].1, path.name)));
                }),
                Block::Communicator(communicator) => rank.communicators.push(communicator),
                Block::Modules(modules) => rank.modules.extend(modules),
                Block::Offset(offset) => rank.offsets.push(offset),
                _ => {}
            }
        }
        let mut threads = HashMap::<_, Thread>::new();
        for (block, tail) in blocks {
            if let Block::Events { thread } = block {
                let thread = threads.entry(thread).or_default();
                (rank.calls).extend(Events(tail).filter_map(|event| thread.follow(event, &paths)));
            }
        }
        rank.calls.sort_by_key(|call| call.ticks);
        rank
    }

    /// What the handle meant when the call ended.
    pub fn communicator(&self, handle: u64, call: &Call) -> &Communicator {
        let is_it = |known: &&Communicator| known.handle == handle && known.ticks <= call.end;
        let found = self.communicators.iter().rfind(is_it);
        found.unwrap_or_else(|| panic!("an unknown communicator in {call:?}"))
    }

    /// The text of the innermost line of the call's stack that is in `file`, a path in this package.
    pub fn source_line(&self, call: &Call, file: &str) -> String {
        let line = call.stack.iter().find_map(|address| {
            let holds = |module: &&Module| module.holds(*address);
            let module = self.modules.iter().find(holds)?;
            // A return address belongs to what follows the call.
            let address = format!("{:#x}", address - module.bias - 1);
            let mut addr2line = Command::new("addr2line");
            let places = addr2line.args(["-i", "-e", &module.binary.file, &address]);
            let places = String::from_utf8(places.output().unwrap().stdout).unwrap();
            let (_, rest) = places.split_once(&format!("tests/{file}:"))?;
            rest.split_whitespace().next()?.parse::<usize>().ok()
        });
        let source = std::fs::read_to_string(caliper_tests::repository(&format!("tests/{file}")));
        let source = source.unwrap();
        source.lines().nth(line.unwrap() - 1).unwrap().to_owned()
    }
}

impl Thread {
    /// Gives each call as it returns.
    fn follow(
        &mut self,
        (elapsed, event): (u64, Event),
        paths: &[(usize, String)],
    ) -> Option<Call> {
        self.ticks += elapsed;
        match event {
            Event::Leave => self.path = paths[self.path].0,
            Event::Enter(path) | Event::Switch(path) => self.path = path as usize,
            Event::Record(bytes) => match Record::decode(bytes).unwrap() {
                Record::Site { function, stack } => self.sites.push((function, stack)),
                Record::Call { site } => {
                    let (function, stack) = self.sites[site as usize].clone();
                    let call = Call {
                        function,
                        operations: Vec::new(),
                        path: paths[self.path].1.clone(),
                        ticks: self.ticks,
                        end: 0,
                        stack,
                    };
                    assert!(self.open.replace(call).is_none());
                }
                Record::Operation(Operation::Intent(_)) => {}
                Record::Operation(operation) => {
                    self.open.as_mut().unwrap().operations.push(operation)
                }
                Record::Return => {
                    let (call, end) = (self.open.take().unwrap(), self.ticks);
                    return Some(Call { end, ..call });
                }
                Record::Task(_) => {}
            },
        }
        None
    }
}
