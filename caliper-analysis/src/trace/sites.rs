//! From return addresses to the program's functions, files and lines.

use caliper_data::mpi::Function;
use caliper_data::profile::activity::Binary;
use caliper_data::symbols::{ADD_LINE_TABLES, Owner, Symbols};
use caliper_data::trace::Module;
use foldhash::HashMap;

use super::{Frame, Site};

/// A binary and a return address within it.
type Address = (usize, u64);

/// Numbers the sites of all ranks, which load one binary at different addresses.
#[derive(Default)]
pub struct Sites {
    numbers: HashMap<(String, Vec<Address>), u32>,
    binaries: Vec<Binary>,
    /// For each site.
    pub meanings: Vec<Function>,
}

impl Sites {
    pub fn number(&mut self, function: String, stack: &[u64], modules: &[Module]) -> u32 {
        let locate = |address: &u64| {
            let module = modules.iter().rfind(|module| module.holds(*address))?;
            Some((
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
        let mut sites = vec![Site::default(); self.numbers.len()];
        let mut problems = std::collections::BTreeSet::new();
        for ((function, stack), number) in self.numbers {
            let mut frames = Vec::new();
            let mut problem = None;
            for (binary, offset) in stack {
                let file = &self.binaries[binary].file;
                match &loaders[binary] {
                    Ok(loader) => add_frames(loader, file, offset, &mut frames),
                    // Frames further out would pass for the caller.
                    Err(cause) => {
                        problem = Some(format!("call sites in {file} are not shown: {cause}"));
                        break;
                    }
                }
            }
            if let Some(wrapper) = frames.iter().position(|frame| frame.function == function) {
                frames.drain(..=wrapper);
            }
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
                }) => problems.extend([format!(
                    "call sites in {module} have no file and line; {ADD_LINE_TABLES}"
                )]),
                Some(_) => {}
            }
            sites[number as usize] = site;
        }
        notes.extend(problems);
        sites
    }
}

fn add_frames(symbols: &Symbols, module: &str, offset: u64, frames: &mut Vec<Frame>) {
    // A return address belongs to the instruction after the call, which may be on another line.
    let found = symbols.at(offset.saturating_sub(1));
    frames.extend(found.into_iter().map(|symbol| Frame {
        is_library: symbol.owner() != Owner::Program,
        function: symbol.function,
        source: symbol.source.filter(|source| source.line > 0),
        module: module.to_owned(),
        offset,
    }));
}
