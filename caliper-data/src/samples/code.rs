//! Turns the addresses of a run's stacks into frames.

use std::rc::Rc;

use foldhash::HashMap;

use super::io_calls::is_io_function;
use super::log::{Log, Stack, module_at};
use crate::symbols::{Owner, Symbol, Symbols};
use crate::trace::Module;

/// A function on a stack, inlined or not.
pub struct Call {
    pub symbol: Symbol,
    /// `None` in a shared library without debug information.
    pub owner: Option<Owner>,
    pub role: Role,
    pub is_inlined: bool,
    /// The address of the compiled function that holds it. A parallel loop has one of its own.
    pub body: u64,
}

/// What the frame tells about a stack. Stacks are many and deep, so it is worked out once.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The program's code, or a dependency's.
    Program,
    /// The first frame of one of rayon's threads.
    Worker,
    /// A worker runs a job. Frames further out belong to other work.
    Job,
    /// A parallel iterator, or `join`.
    Fork,
    Broadcast,
    /// An MPI function, or our wrapper of it.
    Mpi,
    Other,
}

/// The binaries that have been read, by file and build. The processes of a run share them.
#[derive(Default)]
pub struct Binaries(HashMap<(String, Vec<u8>), Rc<Result<Symbols, String>>>);

pub struct Code<'a> {
    modules: &'a [Module],
    program: &'a str,
    binaries: &'a mut Binaries,
    symbols: HashMap<usize, Rc<Result<Symbols, String>>>,
    calls: HashMap<u64, Vec<Rc<Call>>>,
}

impl<'a> Code<'a> {
    pub fn new(log: &'a Log, binaries: &'a mut Binaries) -> Self {
        Self {
            modules: &log.modules,
            program: &log.setting.program,
            binaries,
            symbols: HashMap::default(),
            calls: HashMap::default(),
        }
    }

    /// Outermost first, up to the first MPI function. Whatever runs inside one is MPI's time.
    pub fn calls(&mut self, stack: &Stack) -> Vec<Rc<Call>> {
        let mut calls = self.all_calls(stack);
        if let Some(mpi) = calls.iter().position(|call| call.role == Role::Mpi) {
            calls.truncate(mpi + 1);
        }
        calls
    }

    pub fn all_calls(&mut self, stack: &Stack) -> Vec<Rc<Call>> {
        let mut calls = Vec::new();
        for &address in stack.addresses.iter().rev() {
            if !self.calls.contains_key(&address) {
                let resolved = self.resolve(address);
                self.calls.insert(address, resolved);
            }
            calls.extend_from_slice(&self.calls[&address]);
        }
        calls
    }

    /// Whether the program was met, and none of its frames has a line.
    pub fn lacks_lines(&self) -> bool {
        let calls = self.calls.values().flatten();
        let mut own = calls.filter(|call| call.is_programs()).peekable();
        own.peek().is_some() && own.all(|call| call.symbol.source.is_none())
    }

    /// The binaries that could not be read, each with the reason.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.symbols.iter().filter_map(|(&index, symbols)| {
            let (file, cause) = (
                &self.modules[index].binary.file,
                (**symbols).as_ref().err()?,
            );
            // The kernel's own library has a name and no file.
            (file.contains('/')).then(|| format!("functions in {file} have no names: {cause}"))
        })
    }

    fn resolve(&mut self, address: u64) -> Vec<Rc<Call>> {
        let Some(index) = module_at(self.modules, address) else {
            return Vec::new();
        };
        let module = &self.modules[index];
        let binary = &module.binary;
        let symbols = self.symbols.entry(index).or_insert_with(|| {
            let known = (self.binaries.0).entry((binary.file.clone(), binary.build_id.clone()));
            let spare = |cause| match index {
                0 => Symbols::open(binary, self.program).or(Err(cause)),
                _ => Err(cause),
            };
            known
                .or_insert_with(|| Rc::new(Symbols::open(binary, &binary.file).or_else(spare)))
                .clone()
        });
        let symbols = (**symbols).as_ref().ok();
        let offset = address.wrapping_sub(module.bias);
        let start = symbols.and_then(|symbols| symbols.function_start(offset));
        let found = symbols.map_or_else(|| vec![Symbol::default()], |symbols| symbols.at(offset));
        let call = |(depth, mut symbol): (usize, Symbol)| {
            let is_rust = symbol.function.contains("::");
            let is_described = symbol.source.is_some() || is_rust;
            let is_start_up = ["_start", "main"].contains(&symbol.function.as_str());
            // The C library may be linked in, or have lines of its own.
            let is_c_io = depth == 0 && is_io_function(&symbol.function);
            let owner = (!is_c_io && (is_described || (index == 0 && !is_start_up)))
                .then(|| symbol.owner());
            if symbol.function.is_empty() {
                let name = module.binary.file.rsplit('/').next().unwrap_or_default();
                symbol.function = format!("[{name}]");
            }
            let body = start.unwrap_or(offset).wrapping_add(module.bias);
            let mut call = Call {
                symbol,
                owner,
                role: Role::Other,
                is_inlined: depth > 0,
                body,
            };
            call.role = call.find_role();
            Rc::new(call)
        };
        found.into_iter().rev().enumerate().map(call).collect()
    }
}

impl Call {
    pub fn file(&self) -> Option<&str> {
        self.symbol.source.as_ref().map(|at| at.file.as_str())
    }

    pub fn is_programs(&self) -> bool {
        self.role == Role::Program
    }

    pub fn mpi_name(&self) -> Option<&str> {
        let name = &self.symbol.function;
        Some(name.strip_prefix('P').unwrap_or(name))
            .filter(|name| crate::profile::has_mpi_prefix(name))
    }

    /// Whether this is in one of rayon's scheduler's `modules`, by its file or else by its name.
    pub fn is_in(&self, modules: &[&str]) -> bool {
        let Symbol { function, source } = &self.symbol;
        let within = match source {
            Some(source) => source.file.rsplit("/src/").next(),
            None => function.split("::").nth(1),
        };
        let module = within.and_then(|within| within.split(['/', '.']).next());
        self.owner == Some(Owner::Scheduler) && module.is_some_and(|name| modules.contains(&name))
    }

    fn find_role(&self) -> Role {
        match self.owner {
            _ if self.mpi_name().is_some() => Role::Mpi,
            Some(Owner::Program) => Role::Program,
            Some(Owner::Rayon) => Role::Fork,
            _ if self.is_named("ThreadBuilder::run") => Role::Worker,
            _ if self.is_named("Job>::execute") => Role::Job,
            _ if self.is_in(&["join"]) => Role::Fork,
            _ if self.is_in(&["broadcast"]) => Role::Broadcast,
            _ => Role::Other,
        }
    }

    pub fn is_named(&self, part: &str) -> bool {
        self.owner == Some(Owner::Scheduler) && self.symbol.function.contains(part)
    }
}
