//! From return addresses to the program's functions, files and lines.

use caliper_data::mpi::Function;
use caliper_data::profile::activity::Binary;
use caliper_data::python::names::{self, Origin};
use caliper_data::python::{Line, Python};
use caliper_data::symbols::Symbols;
use caliper_data::symbols::library::Library;
use caliper_data::symbols::owner::{Owner, package_folder};
use caliper_data::trace::Module;
use foldhash::HashMap;

use super::{Frame, Site};

#[derive(PartialEq, Eq, Hash)]
enum Address {
    /// A binary, and a return address within it.
    Native(usize, u64),
    Python(Line),
}

/// Numbers the sites of all ranks, which load one binary at different addresses.
#[derive(Default)]
pub struct Sites {
    numbers: HashMap<(String, Vec<Address>), u32>,
    binaries: Vec<Binary>,
    /// For each site.
    pub meanings: Vec<Function>,
}

impl Sites {
    pub fn number(
        &mut self,
        function: String,
        stack: &[u64],
        modules: &[Module],
        python: &Python,
    ) -> u32 {
        let locate = |address: &u64| {
            if let Some(line) = python.line_at(address.wrapping_sub(1)) {
                return Some(Address::Python(line.clone()));
            }
            let module = modules.iter().rfind(|module| module.holds(*address))?;
            Some(Address::Native(
                self.binary(&module.binary),
                address.wrapping_sub(module.bias),
            ))
        };
        let stack = stack.iter().filter_map(locate).collect();
        *self
            .numbers
            .entry((function, stack))
            .or_insert_with_key(|(function, _)| {
                self.meanings
                    .push(Function::named(function).unwrap_or_default());
                self.meanings.len() as u32 - 1
            })
    }

    fn binary(&mut self, module: &Binary) -> usize {
        let is_same =
            |known: &Binary| (&known.file, &known.build_id) == (&module.file, &module.build_id);
        self.binaries.iter().position(is_same).unwrap_or_else(|| {
            self.binaries.push(module.clone());
            self.binaries.len() - 1
        })
    }

    /// Adds a note for each reason why a site has no line.
    pub fn resolve(self, notes: &mut Vec<String>) -> Vec<Site> {
        let loaders: Vec<_> = self
            .binaries
            .iter()
            .map(|binary| Symbols::open(binary, &binary.file))
            .collect();
        let advice = |file: &str| {
            let index = self.binaries.iter().position(|it| it.file == file)?;
            Some(loaders[index].as_ref().ok()?.advice())
        };
        let mut sites = vec![Site::default(); self.numbers.len()];
        let mut problems = std::collections::BTreeSet::new();
        for ((function, stack), number) in self.numbers {
            let mut frames = Vec::new();
            let mut problem = None;
            for address in stack {
                let (binary, offset) = match address {
                    Address::Native(binary, offset) => (binary, offset),
                    Address::Python(line) => {
                        frames.push(python_frame(line));
                        continue;
                    }
                };
                let file = &self.binaries[binary].file;
                match &loaders[binary] {
                    Ok(loader) => add_frames(loader, file, offset, &mut frames),
                    // The trace may be read where the run's MPI is not installed.
                    Err(_) if !Library::of(file).may_be_programs() => {}
                    // Frames further out would pass for the caller.
                    Err(cause) => {
                        problem = Some(format!("call sites in {file} are not shown: {cause}"));
                        break;
                    }
                }
            }
            drop_own_frames(&mut frames, &function);
            let meaning = self.meanings[number as usize];
            let site = Site {
                function,
                meaning,
                frames,
            };
            match site.caller() {
                None => problems.extend(problem),
                Some(Frame {
                    source: None,
                    module,
                    ..
                }) => problems.extend(advice(module).map(|advice| {
                    format!("call sites in {module} have no file and line; {advice}")
                })),
                Some(_) => {}
            }
            sites[number as usize] = site;
        }
        notes.extend(problems);
        sites
    }
}

/// Leaves out the wrapper of `function` and what it calls. In a release build the wrapper's own frame
/// is often gone, and those that were inlined are known only by their file.
fn drop_own_frames(frames: &mut Vec<Frame>, function: &str) {
    let is_own = |frame: &Frame| {
        let package =
            (frame.source.as_ref()).and_then(|it| package_folder(&it.file).rsplit('/').next());
        frame.function.starts_with("caliper::")
            || Library::of(&frame.module) == Library::Caliper
            || package.is_some_and(|it| it.starts_with("caliper-rs"))
    };
    if let Some(wrapper) = frames.iter().position(|frame| frame.function == function) {
        frames.drain(..=wrapper);
    }
    let inner = frames.iter().take_while(|frame| frame.is_library).count();
    if let Some(last) = frames[..inner].iter().rposition(is_own) {
        frames.drain(..=last);
    }
}

fn python_frame(line: Line) -> Frame {
    Frame {
        function: names::full_name(&line),
        is_library: Origin::of(&line.file) != Origin::Script,
        module: line.file.clone(),
        offset: line.line.into(),
        source: Some(line.source()),
    }
}

fn add_frames(symbols: &Symbols, module: &str, offset: u64, frames: &mut Vec<Frame>) {
    // A return address belongs to the instruction after the call, which may be on another line.
    let found = symbols.at(offset.saturating_sub(1));
    frames.extend(found.into_iter().map(|symbol| Frame {
        is_library: symbols.library != Library::Own
            || symbol.is_glue
            || symbol.owner() != Owner::Program,
        function: symbol.function,
        source: symbol.source.filter(|source| source.line > 0),
        module: module.to_owned(),
        offset,
    }));
}

#[cfg(test)]
mod tests {
    use caliper_data::profile::Source;

    use super::*;

    #[test]
    fn the_inlined_frames_of_a_release_build_are_left_out() {
        let frame = |(function, file): (&str, &str)| Frame {
            function: function.to_owned(),
            source: Some(Source {
                file: file.to_owned(),
                line: 1,
            }),
            module: String::new(),
            offset: 0,
            is_library: !file.starts_with("/app"),
        };
        let mut frames = Vec::from(
            [
                ("site", "/r/caliper-rs-0.1.0/src/tracer.rs"),
                ("map", "/rustc/1f/library/core/src/option.rs"),
                ("recorded", "/r/caliper-rs-0.1.0/src/generate.rs"),
                ("barrier", "/r/mpi-0.8.2/src/collective.rs"),
                ("step", "/app/src/main.rs"),
                ("caliper::rayon::join", "/r/caliper-rs-0.1.0/src/rayon.rs"),
                ("main", "/app/src/main.rs"),
            ]
            .map(frame),
        );
        drop_own_frames(&mut frames, "MPI_Barrier");
        let names: Vec<_> = frames.iter().map(|frame| &frame.function).collect();
        assert_eq!(names, ["barrier", "step", "caliper::rayon::join", "main"]);
    }
}
