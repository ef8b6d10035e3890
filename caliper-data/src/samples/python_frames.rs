//! Takes the interpreter out of a stack, and tells the user's Python from that of libraries.

use std::collections::BTreeMap;

use super::log::{Log, Stack, module_at};
use super::regions::MAIN;
use crate::python::names::{Origin, full_name};
use crate::python::{Line, Python};
use crate::symbols::library::Library;
use crate::symbols::{Language, Symbol};
use crate::trace::Module;

/// Stands for all that happens in an `import`, but for the user's own modules.
const IMPORT: u64 = u64::MAX;
/// Stands for the interpreter while it runs no Python: as it starts and ends.
const INTERPRETER: u64 = u64::MAX - 1;
/// The compiled modules of the standard library, and those that only lead to MPI.
const INTERPRETERS_FOLDERS: [&str; 2] = ["/lib-dynload/", "/mpi4py/"];

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Interpreter,
    /// libffi, through which `ctypes` calls.
    Bridge,
    Runtime,
    /// An extension, a library, or a program that embeds Python.
    Other,
}

pub struct Frames<'a> {
    python: &'a Python,
    modules: &'a [Module],
    /// Of each module.
    parts: Vec<Part>,
    /// The program has the interpreter linked in, beside code of its own.
    is_embedded: bool,
    /// What counts as the user's if no script ran: `Some(None)` for the text of `-c`, or else the
    /// installed package that was started.
    home: Option<Option<&'a str>>,
}

impl<'a> Frames<'a> {
    pub fn new(log: &'a Log) -> Self {
        let (python, modules) = (&log.python, &log.modules[..]);
        let holder = python
            .interpreter
            .and_then(|at| Some(module_at(modules, at)?.0));
        let part = |(index, module): (usize, &Module)| match file_name(module) {
            _ if holder == Some(index) => Part::Interpreter,
            // Then the program only starts it.
            name if index == 0 && name.starts_with("python") => Part::Interpreter,
            _ if INTERPRETERS_FOLDERS
                .iter()
                .any(|it| module.binary.file.contains(it)) =>
            {
                Part::Interpreter
            }
            name if name.starts_with("libffi") => Part::Bridge,
            _ => match Library::of(&module.binary.file) {
                Library::Runtime | Library::Caliper => Part::Runtime,
                _ => Part::Other,
            },
        };
        Self {
            python,
            modules,
            parts: modules.iter().enumerate().map(part).collect(),
            is_embedded: holder == Some(0) && !file_name(&modules[0]).contains("python"),
            home: home(log),
        }
    }

    /// Whether only its symbol tells if this is the interpreter's code.
    pub fn may_be_hosts(&self, address: u64) -> bool {
        self.is_embedded && module_at(self.modules, address).is_some_and(|it| it.0 == 0)
    }

    /// The addresses that users see, outermost first. `hosts` are those of a program that embeds
    /// Python.
    pub fn fold(&self, stack: &Stack, hosts: &[u64]) -> Vec<u64> {
        let addresses = stack.addresses.iter().copied();
        if self.python.interpreter.is_none() {
            return addresses.rev().collect();
        }
        let innermost = self.innermost_line(stack);
        let (mut kept, mut is_importing) = (Vec::new(), false);
        for (at, address) in addresses.enumerate().rev() {
            match self.python.line_at(address) {
                Some(line) if Origin::of(&line.file) == Origin::Import => {
                    kept.extend((!is_importing).then_some(IMPORT));
                    is_importing = true;
                }
                Some(line) => {
                    is_importing &= !self.is_own(&line.file);
                    kept.extend((!is_importing).then_some(address));
                }
                None if is_importing && Some(at) > innermost => {}
                None => match self.part(address, hosts) {
                    Part::Interpreter if innermost.is_none() => {
                        kept.retain(|&it| it != INTERPRETER);
                        kept.push(INTERPRETER)
                    }
                    Part::Interpreter | Part::Bridge => {}
                    Part::Runtime | Part::Other => kept.push(address),
                },
            }
        }
        kept
    }

    /// Whether the thread is in the interpreter, and not in compiled code that Python has called.
    pub fn is_interpreting(&self, stack: &Stack, hosts: &[u64]) -> bool {
        let parts = || stack.addresses.iter().map(|&it| self.part(it, hosts));
        let is_interpreter = |part| part == Part::Interpreter;
        let entry = self
            .python
            .interpreter
            .and_then(|_| parts().position(is_interpreter));
        let Some(entry) = entry else {
            return false;
        };
        let inside = self.innermost_line(stack).unwrap_or(entry);
        let inside: Vec<_> = parts().take(inside).collect();
        !inside.contains(&Part::Other)
            && !(inside.windows(2)).any(|pair| pair == [Part::Runtime, Part::Bridge])
    }

    /// A Python function or a marker, and whose it is. `None` for the address of native code.
    pub fn symbol(&self, address: u64) -> Option<(Symbol, Library)> {
        let (function, source) = match address {
            IMPORT => ("<import>".to_owned(), None),
            INTERPRETER => ("<interpreter>".to_owned(), None),
            _ => {
                let line = self.python.line_at(address)?;
                (full_name(line), Some(line.source()))
            }
        };
        let is_own = source.as_ref().is_some_and(|at| self.is_own(&at.file));
        let symbol = Symbol {
            function,
            source,
            language: Language::Other,
            ..Symbol::default()
        };
        Some((
            symbol,
            if is_own {
                Library::Own
            } else {
                Library::Package
            },
        ))
    }

    /// Whether the executable is the interpreter, and no more.
    pub fn is_the_program(&self) -> bool {
        self.parts.first() == Some(&Part::Interpreter) && !self.is_embedded
    }

    pub fn is_own(&self, file: &str) -> bool {
        match Origin::of(file) {
            Origin::Script => true,
            origin @ (Origin::Text | Origin::Installed(_)) => self.home == Some(origin.package()),
            Origin::Standard(_) | Origin::Import => false,
        }
    }

    fn innermost_line(&self, stack: &Stack) -> Option<usize> {
        (stack.addresses.iter()).position(|&it| self.python.line_at(it).is_some())
    }

    fn part(&self, address: u64, hosts: &[u64]) -> Part {
        let module = module_at(self.modules, address).filter(|_| !hosts.contains(&address));
        module.map_or(Part::Other, |(index, _)| self.parts[index])
    }
}

/// Whether a function of a program that has Python linked in is the program's own.
pub fn is_hosts(function: &str, file: Option<&str>) -> bool {
    const FOLDERS: [&str; 5] = ["Python", "Objects", "Modules", "Include", "Parser"];
    match file {
        Some(file) => !file.split('/').any(|folder| FOLDERS.contains(&folder)),
        None => function == "main" || function.contains("::"),
    }
}

fn file_name(module: &Module) -> &str {
    module.binary.file.rsplit('/').next().unwrap_or_default()
}

/// The launcher that a package installs has no `.py`, and does not count as a script.
fn home(log: &Log) -> Option<Option<&str>> {
    let is_script = |it: &Line| Origin::of(&it.file) == Origin::Script && it.file.ends_with(".py");
    if log.python.lines.is_empty() || log.python.lines.iter().any(is_script) {
        return None;
    }
    let mut counts = BTreeMap::<_, usize>::new();
    let samples = log.samples().filter(|sample| sample.thread == MAIN);
    for seen in samples.filter_map(|sample| sample.observation.as_ref()) {
        let lines = seen.stack.addresses.iter().rev();
        let lines = lines.filter_map(|&address| log.python.line_at(address));
        let mut origins = lines.map(|line| Origin::of(&line.file));
        if let Some(first) = origins.find(|it| matches!(it, Origin::Text | Origin::Installed(_))) {
            *counts.entry(first.package()).or_default() += 1;
        }
    }
    Some(counts.into_iter().max_by_key(|&(_, count)| count)?.0)
}
