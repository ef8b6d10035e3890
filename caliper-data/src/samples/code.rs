//! Turns the addresses of a run's stacks into frames.

use std::rc::Rc;

use foldhash::HashMap;

use super::io_calls::is_io_function;
use super::log::{Log, Stack, module_at};
use super::python_frames::{self, Frames};
use crate::openmp::{Construct, Label};
use crate::profile::activity::Binary;
use crate::symbols::library::{Library, is_installed};
use crate::symbols::owner::{Owner, around_src};
use crate::symbols::{Symbol, Symbols, unnamed};
use crate::trace::Module;

/// A function on a stack, inlined or not.
pub struct Call {
    pub symbol: Symbol,
    /// `None` in a library that the program only calls, and in the code that leads there.
    pub owner: Option<Owner>,
    pub library: Library,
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
    /// An MPI function, our wrapper of it, or other code of the MPI library.
    Mpi,
    Other,
}

/// The binaries that have been read, by file and build. The processes of a run share them.
#[derive(Default)]
pub struct Binaries(HashMap<(String, Vec<u8>), Opened>);

impl Binaries {
    /// Keeps `program` alone, if all of it lies in its own file. Nobody can write into that while it
    /// runs, but any other mapped file may be cut short, and reading it would then be a crash.
    pub fn keep_only(&mut self, program: Option<&Binary>) {
        self.0.retain(|(file, build_id), symbols| {
            program.is_some_and(|it| (&it.file, &it.build_id) == (file, build_id))
                && (**symbols).as_ref().is_ok_and(Symbols::is_one_file)
        });
    }
}

// SAFETY: a `Code` is the only other holder of the `Rc`s, and it borrows the whole collection. What
// a `Symbols` refers to, it owns, and none of that is tied to a thread.
#[allow(unsafe_code)]
unsafe impl Send for Binaries {}

/// A binary's symbols, or why it has none.
type Opened = Rc<Result<Symbols, String>>;

pub struct Code<'a> {
    modules: &'a [Module],
    program: &'a str,
    binaries: &'a mut Binaries,
    symbols: HashMap<usize, Opened>,
    calls: HashMap<u64, Vec<Rc<Call>>>,
    /// What the program calls at an address, by the name that it uses.
    callees: HashMap<u64, Option<Rc<Call>>>,
    python: Frames<'a>,
}

impl<'a> Code<'a> {
    pub fn new(log: &'a Log, binaries: &'a mut Binaries) -> Self {
        Self {
            modules: &log.modules,
            program: &log.setting.program,
            binaries,
            symbols: HashMap::default(),
            calls: HashMap::default(),
            callees: HashMap::default(),
            python: Frames::new(log),
        }
    }

    /// Outermost first, up to the first MPI function. Whatever runs inside one is MPI's time.
    pub fn calls(&mut self, stack: &Stack) -> Vec<Rc<Call>> {
        let hosts = self.hosts(stack);
        let mut calls = self.calls_at(self.python.fold(stack, &hosts));
        if let Some(first) = calls.iter().position(|call| call.role == Role::Mpi) {
            let named = calls[first..].iter().position(|it| it.mpi_name().is_some());
            calls.truncate(first + named.unwrap_or(0) + 1);
        }
        calls
    }

    pub fn all_calls(&mut self, stack: &Stack) -> Vec<Rc<Call>> {
        self.calls_at(stack.addresses.iter().rev().copied())
    }

    /// Whether the thread is in Python's interpreter.
    pub fn is_interpreting(&mut self, stack: &Stack) -> bool {
        let hosts = self.hosts(stack);
        self.python.is_interpreting(stack, &hosts)
    }

    /// In a program that has Python linked in, the addresses of its own code.
    fn hosts(&mut self, stack: &Stack) -> Vec<u64> {
        let is_hosts =
            |call: &Rc<Call>| python_frames::is_hosts(&call.symbol.function, call.file());
        let mut hosts = stack.addresses.clone();
        hosts.retain(|&it| {
            self.python.may_be_hosts(it) && self.calls_at([it]).first().is_some_and(is_hosts)
        });
        hosts
    }

    fn calls_at(&mut self, addresses: impl IntoIterator<Item = u64>) -> Vec<Rc<Call>> {
        let (mut calls, mut caller) = (Vec::<Rc<Call>>::new(), None);
        for address in addresses {
            if !self.calls.contains_key(&address) {
                let resolved = self.resolve(address);
                self.calls.insert(address, resolved);
            }
            if let Some(caller) = caller.replace(address)
                && calls.last().is_some_and(|call| call.owner.is_some())
                && let Some(entered) = self.calls[&address]
                    .first()
                    .filter(|it| it.owner.is_none() && !it.symbol.is_glue)
            {
                let entered = entered.clone();
                let callee = self.callee(caller, &entered);
                calls.extend(callee.filter(|it| it.symbol.function != entered.symbol.function));
            }
            calls.extend_from_slice(&self.calls[&address]);
        }
        calls
    }

    /// The modules of the program in which no frame has a line, each with what that costs.
    pub fn without_lines(&self) -> Vec<(usize, String)> {
        let mut has_lines = std::collections::BTreeMap::<usize, bool>::new();
        for (&address, calls) in &self.calls {
            let Some((index, _)) = module_at(self.modules, address) else {
                continue;
            };
            for call in calls.iter().filter(|call| call.is_programs()) {
                *has_lines.entry(index).or_default() |= call.symbol.source.is_some();
            }
        }
        let note = |(index, has_lines): (usize, bool)| {
            let symbols = (*self.symbols[&index])
                .as_ref()
                .ok()
                .filter(|_| !has_lines)?;
            let name = match index {
                0 => "the program",
                _ => self.modules[index].binary.file.rsplit('/').next()?,
            };
            let cost = match (symbols.has_rust, symbols.is_stripped) {
                (true, _) => {
                    "has no debug information, so lines and inlined functions are missing, and serial code on rayon's threads passes for parallel"
                }
                (false, true) => {
                    "is stripped, so lines and inlined functions are missing, and the functions that it does not export go by their addresses"
                }
                (false, false) => {
                    "has no debug information, so lines and inlined functions are missing"
                }
            };
            Some((index, format!("{name} {cost}; {}", symbols.advice())))
        };
        has_lines.into_iter().filter_map(note).collect()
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

    fn symbols(&mut self, index: usize) -> Opened {
        let binary = &self.modules[index].binary;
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
        symbols.clone()
    }

    pub fn label(&mut self, construct: &Construct) -> Label {
        let Binary { file, build_id, .. } = &construct.binary;
        let is_its = |it: &Module| (&it.binary.file, &it.binary.build_id) == (file, build_id);
        match self.modules.iter().position(is_its) {
            Some(index) => construct.label((*self.symbols(index)).as_ref().ok()),
            None => construct.label(Symbols::open(&construct.binary, file).ok().as_ref()),
        }
    }

    fn callee(&mut self, caller: u64, entered: &Call) -> Option<Rc<Call>> {
        if !self.callees.contains_key(&caller) {
            let (index, offset) = module_at(self.modules, caller)?;
            let symbol = (*self.symbols(index)).as_ref().ok()?.callee(offset);
            let call = |symbol| Call::new(symbol, None, entered.library, false, entered.body);
            self.callees.insert(caller, symbol.map(call));
        }
        self.callees[&caller].clone()
    }

    /// The system's Python runs other people's programs.
    fn is_systems_program(&self) -> bool {
        is_installed(&self.modules[0].binary.file) && !self.python.is_the_program()
    }

    fn resolve(&mut self, address: u64) -> Vec<Rc<Call>> {
        if let Some((symbol, library)) = self.python.symbol(address) {
            return vec![Call::new(
                symbol,
                Some(Owner::Program),
                library,
                false,
                address,
            )];
        }
        let Some((index, offset)) = module_at(self.modules, address) else {
            return Vec::new();
        };
        let (module, symbols) = (&self.modules[index], self.symbols(index));
        let symbols = (*symbols).as_ref().ok();
        let library =
            match symbols.map_or_else(|| Library::of(&module.binary.file), |it| it.library) {
                _ if index == 0 => Library::Own,
                Library::Package if self.python.is_own(&module.binary.file) => Library::Own,
                Library::Installed if self.is_systems_program() => Library::Own,
                library => library,
            };
        let start = symbols.and_then(|symbols| symbols.function_start(offset));
        let found = symbols.map_or_else(|| vec![Symbol::default()], |symbols| symbols.at(offset));
        let has_rust = symbols.is_some_and(|symbols| symbols.has_rust);
        let call = |(depth, mut symbol): (usize, Symbol)| {
            // The C library may be linked in, and a Rust program has our wrappers of it.
            let is_c_io = depth == 0
                && (has_rust || symbol.source.is_none())
                && is_io_function(&symbol.function);
            let is_dependency = library == Library::Package && symbol.source.is_some();
            let is_programs =
                (library == Library::Own || is_dependency) && !symbol.is_glue && !is_c_io;
            let owner = is_programs.then(|| symbol.owner());
            if symbol.function.is_empty() {
                symbol.function = unnamed(&module.binary.file, start.filter(|_| !symbol.is_glue));
            }
            let body = start
                .unwrap_or(offset)
                .wrapping_add(address.wrapping_sub(offset));
            Call::new(symbol, owner, library, depth > 0, body)
        };
        found.into_iter().rev().enumerate().map(call).collect()
    }
}

/// `MPI_Comm_rank` for the names that it has in the bindings for Fortran.
fn mpi_name_in_c(function: &str) -> Option<String> {
    let lower = function.to_lowercase();
    if (function != lower && function != function.to_uppercase()) || function.contains(':') {
        return None;
    }
    let name = lower
        .strip_prefix('p')
        .unwrap_or(&lower)
        .strip_prefix("mpi_")?;
    let suffixes = ["_large", "_f08ts", "_f08", "_cptr"];
    let name = (suffixes.iter()).fold(name.trim_end_matches('_'), |name, it| {
        name.trim_end_matches(it)
    });
    let (first, rest) = name.split_at_checked(1)?;
    Some(format!("MPI_{}{rest}", first.to_uppercase()))
}

impl Call {
    pub fn new(
        mut symbol: Symbol,
        owner: Option<Owner>,
        library: Library,
        is_inlined: bool,
        body: u64,
    ) -> Rc<Self> {
        if library == Library::Mpi {
            symbol.function = mpi_name_in_c(&symbol.function).unwrap_or(symbol.function);
        }
        let mut call = Self {
            symbol,
            owner,
            library,
            role: Role::Other,
            is_inlined,
            body,
        };
        call.role = call.find_role();
        Rc::new(call)
    }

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
        let Symbol {
            function, source, ..
        } = &self.symbol;
        let within = match source {
            Some(source) => Some(around_src(&source.file).1),
            None => function.split("::").nth(1),
        };
        let module = within.and_then(|within| within.split(['/', '.']).next());
        self.owner == Some(Owner::Scheduler) && module.is_some_and(|name| modules.contains(&name))
    }

    fn find_role(&self) -> Role {
        match self.owner {
            _ if self.mpi_name().is_some() || self.library == Library::Mpi => Role::Mpi,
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::activity::modified;

    #[test]
    fn only_a_program_with_no_other_file_stays_mapped() {
        let folder = tempfile::tempdir().unwrap();
        let copy = |name| {
            let file = folder.path().join(name);
            std::fs::copy("/bin/sh", &file).unwrap();
            let file = file.to_str().unwrap().to_owned();
            Binary {
                modified: modified(&file),
                build_id: Vec::new(),
                file,
            }
        };
        let [program, library] = ["program", "library"].map(copy);
        let kept = || {
            let mut binaries = Binaries::default();
            for binary in [&program, &library] {
                let symbols = Symbols::open(binary, &binary.file).unwrap();
                symbols.at(0);
                binaries
                    .0
                    .insert((binary.file.clone(), Vec::new()), Rc::new(Ok(symbols)));
            }
            binaries.keep_only(Some(&program));
            Vec::from_iter(binaries.0.into_keys().map(|key| key.0))
        };
        assert_eq!(kept(), [program.file.as_str()]);
        copy("program.dwp");
        assert!(kept().is_empty());
    }
}
