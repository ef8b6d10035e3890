//! From return addresses to the program's functions, files and lines.

use std::fs::File;
use std::time::UNIX_EPOCH;

use addr2line::Loader;
use caliper::__private::data::Source;
use caliper::__private::trace::Module;
use foldhash::HashMap;
use object::Object;

use super::{Frame, Site};

/// Crates whose frames lie between a program and MPI, or below its `main`.
const LIBRARY_CRATES: [&str; 7] = ["mpi", "mpi_sys", "caliper", "core", "std", "alloc", "conv"];
/// The same by file, for inlined functions, whose names may lack their crate.
const LIBRARY_FOLDERS: [&str; 4] = [
    "/rustc/",
    "/lib/rustlib/src/",
    "/mpi-0.",
    "/caliper-rs/src/",
];

/// A binary and a return address within it.
type Address = (usize, u64);

/// Numbers the sites of all ranks, which load one binary at different addresses.
#[derive(Default)]
pub struct Sites {
    numbers: HashMap<(String, Vec<Address>), u32>,
    binaries: Vec<Module>,
}

impl Sites {
    pub fn number(&mut self, function: String, stack: &[u64], modules: &[Module]) -> u32 {
        let locate = |address: &u64| {
            let module = modules
                .iter()
                .rfind(|module| (module.start..module.end).contains(address))?;
            Some((self.binary(module), address.wrapping_sub(module.bias)))
        };
        let stack = stack.iter().filter_map(locate).collect();
        let next = self.numbers.len() as u32;
        *self.numbers.entry((function, stack)).or_insert(next)
    }

    fn binary(&mut self, module: &Module) -> usize {
        let is_same =
            |known: &Module| (&known.file, &known.build_id) == (&module.file, &module.build_id);
        self.binaries.iter().position(is_same).unwrap_or_else(|| {
            self.binaries.push(module.clone());
            self.binaries.len() - 1
        })
    }

    /// Adds a note for each reason why a site has no line.
    pub fn resolve(self, notes: &mut Vec<String>) -> Vec<Site> {
        let loaders: Vec<_> = self.binaries.iter().map(open).collect();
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
            let site = Site { function, frames };
            match site.caller() {
                None => problems.extend(problem),
                Some(Frame { source: None, module, .. }) => problems.extend([format!(
                    "call sites in {module} have no file and line; set debug = \"line-tables-only\" \
                     under [profile.release] in Cargo.toml, and record again"
                )]),
                Some(_) => {}
            }
            sites[number as usize] = site;
        }
        notes.extend(problems);
        sites
    }
}

fn open(module: &Module) -> Result<Loader, String> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        format!("{cause}; run cali where the program lies, or copy it to that path")
    };
    let facts = std::fs::metadata(&module.file).map_err(|cause| unreadable(&cause))?;
    if !facts.is_file() {
        return Err(unreadable(&"it is not a file"));
    }
    let is_same = if module.build_id.is_empty() {
        let age = facts
            .modified()
            .ok()
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        age.is_some_and(|age| age.as_secs() == module.modified)
    } else {
        let file = File::open(&module.file).map_err(|cause| unreadable(&cause))?;
        let file = object::ReadCache::new(file);
        let build_id = object::File::parse(&file).and_then(|binary| binary.build_id());
        build_id == Ok(Some(&module.build_id))
    };
    if !is_same {
        return Err("it was rebuilt after the run; record again".to_owned());
    }
    Loader::new(&module.file).map_err(|cause| unreadable(&cause))
}

fn add_frames(loader: &Loader, module: &str, offset: u64, frames: &mut Vec<Frame>) {
    // A return address belongs to the instruction after the call, which may be on another line.
    let call = offset.saturating_sub(1);
    let mut found = Vec::new();
    if let Ok(mut inlined) = loader.find_frames(call) {
        while let Ok(Some(frame)) = inlined.next() {
            let name = frame
                .function
                .and_then(|name| Some(name.demangle().ok()?.into_owned()));
            let source = frame.location.and_then(|at| {
                let (file, line) = (at.file?.to_owned(), at.line?);
                Some(Source { file, line })
            });
            found.push((name.unwrap_or_default(), source));
        }
    }
    // Line tables name a function without its module; the symbol has it.
    let symbol = loader.find_symbol(call);
    let symbol = symbol.map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
    match (found.last_mut(), symbol) {
        (Some((outermost, _)), Some(symbol)) => *outermost = symbol,
        (None, symbol) => found.push((symbol.unwrap_or_default(), None)),
        (Some(_), None) => {}
    }
    frames.extend(found.into_iter().map(|(function, source)| Frame {
        is_library: is_library(&function, source.as_ref()),
        function,
        source,
        module: module.to_owned(),
        offset,
    }));
}

fn is_library(function: &str, source: Option<&Source>) -> bool {
    // In `<T as mpi::Trait>::method`, the trait tells whose default method it is.
    let owner = function
        .trim_start_matches(['<', '&'])
        .split([':', ' '])
        .next();
    let is_rsmpi_method = function.contains(" as mpi::");
    let is_in_library = |source: &Source| {
        LIBRARY_FOLDERS
            .iter()
            .any(|folder| source.file.contains(folder))
    };
    owner.is_some_and(|owner| LIBRARY_CRATES.contains(&owner))
        || is_rsmpi_method
        || source.is_some_and(is_in_library)
}
