//! From addresses in a binary to functions, files and lines, and whose code they are.

use std::fs::File;

use addr2line::Loader;
use memmap2::Mmap;
use object::{Object, ObjectSymbol, SymbolKind};

use crate::profile::Source;
use crate::profile::activity::{Binary, modified};

/// What a program lacks when its frames have no source.
pub const ADD_LINE_TABLES: &str =
    "set debug = \"line-tables-only\" under [profile.release] in Cargo.toml, and record again";

const REBUILT: &str = "it was rebuilt after the run; record again";

/// A function, inlined or not, and the line that it has reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Symbol {
    /// Empty if the binary does not say.
    pub function: String,
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    /// The program, or a dependency other than those below.
    Program,
    Standard,
    /// rayon's iterators and sorts, which do the program's work.
    Rayon,
    /// rayon's scheduler and its queues.
    Scheduler,
    /// rsmpi, and this library.
    Wrapper,
}

pub struct Symbols {
    loader: Loader,
    /// By address. The loader's own table ignores sizes, so it would give a library's private
    /// functions the name of the public one before them.
    functions: Vec<Function>,
}

struct Function {
    start: u64,
    end: u64,
    name: String,
}

/// Only a small part of a binary with debug information is ever read.
#[allow(unsafe_code)]
pub fn map(path: &str) -> std::io::Result<Mmap> {
    // SAFETY: linkers replace a binary and do not write into it, which a running program could
    // not survive either.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// Whether `path` holds another build than the one that ran. It fails if there is no such file.
pub fn is_rebuilt(binary: &Binary, path: &str) -> std::io::Result<bool> {
    if !std::fs::metadata(path)?.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    if binary.build_id.is_empty() {
        return Ok(modified(path) != binary.modified);
    }
    let file = map(path)?;
    let build_id = object::File::parse(&*file).and_then(|found| found.build_id());
    Ok(build_id != Ok(Some(&binary.build_id)))
}

impl Symbols {
    /// Reads `binary` from `path`, unless another build lies there.
    pub fn open(binary: &Binary, path: &str) -> Result<Self, String> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            format!("{cause}; the file must be at that path, as it was when the program ran")
        };
        if is_rebuilt(binary, path).map_err(|cause| unreadable(&cause))? {
            return Err(REBUILT.to_owned());
        }
        let file = map(path).map_err(|cause| unreadable(&cause))?;
        let file = object::File::parse(&*file).map_err(|cause| unreadable(&cause))?;
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let mut functions: Vec<_> = symbols
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
            .filter_map(|symbol| {
                Some(Function {
                    start: symbol.address(),
                    end: symbol.address().saturating_add(symbol.size()),
                    name: symbol.name().ok()?.to_owned(),
                })
            })
            .collect();
        // Of several names for one function, the shortest is the one that programs call.
        functions.sort_by_key(|function| (function.start, function.name.len()));
        functions.dedup_by_key(|function| function.start);
        let loader = Loader::new(path).map_err(|cause| unreadable(&cause))?;
        Ok(Self { loader, functions })
    }

    /// The functions at an address, innermost first. The last is the one that was not inlined.
    pub fn at(&self, address: u64) -> Vec<Symbol> {
        let mut found = Vec::new();
        if let Ok(mut inlined) = self.loader.find_frames(address) {
            while let Ok(Some(frame)) = inlined.next() {
                let name = frame.function.as_ref().map(|name| name.demangle());
                let source = frame.location.and_then(|at| {
                    // The compiler gives no line to code that it merged from several.
                    let (file, line) = (at.file?.to_owned(), at.line.unwrap_or(0));
                    Some(Source { file, line })
                });
                let function = name.and_then(Result::ok).unwrap_or_default().into_owned();
                found.push(Symbol { function, source });
            }
        }
        let mut outermost = found.pop().unwrap_or_default();
        // Line tables name a function without its module; the symbol has it.
        if let Some(function) = self.function_at(address) {
            outermost.function = addr2line::demangle_auto((&function.name).into(), None).into();
        }
        found.push(outermost);
        found
    }

    /// The address of the function that holds this one.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        self.function_at(address).map(|function| function.start)
    }

    fn function_at(&self, address: u64) -> Option<&Function> {
        let after = self.functions.partition_point(|at| at.start <= address);
        let nearest = self.functions[..after].last()?;
        (address < nearest.end).then_some(nearest)
    }
}

impl Symbol {
    /// The file decides where there is one, since an inlined function's name may lack its crate.
    pub fn owner(&self) -> Owner {
        const STANDARD_FOLDERS: [&str; 3] = ["/rustc/", "/rust/deps/", "/lib/rustlib/src/"];
        if self.function.starts_with("__rust") {
            return Owner::Standard;
        }
        let Some(Source { file, .. }) = &self.source else {
            return owner_of_crate(crate_of_function(&self.function));
        };
        if STANDARD_FOLDERS.iter().any(|folder| file.contains(folder)) {
            return Owner::Standard;
        }
        let folder = package_folder(file).rsplit('/').next().unwrap_or_default();
        let is_version = |text: &str| {
            let numbers = text.splitn(3, '.').take(2);
            numbers.filter(|it| it.parse::<u32>().is_ok()).count() == 2
        };
        let mut dashes = folder.match_indices('-');
        let versioned = dashes.find(|(at, _)| is_version(&folder[at + 1..]));
        match (versioned, folder) {
            (Some((at, _)), _) => owner_of_crate(&folder[..at].replace('-', "_")),
            // A program may well have folders of these names.
            (None, "core" | "std" | "alloc" | "mpi" | "conv" | "caliper") => Owner::Program,
            (None, _) => owner_of_crate(&folder.replace('-', "_")),
        }
    }
}

/// The path up to the last `src`.
pub fn package_folder(file: &str) -> &str {
    file.rsplit_once("/src/").map_or("", |(folder, _)| folder)
}

fn owner_of_crate(name: &str) -> Owner {
    match name {
        "core" | "std" | "alloc" | "hashbrown" => Owner::Standard,
        "rayon" => Owner::Rayon,
        "rayon_core" | "crossbeam_deque" | "crossbeam_epoch" | "crossbeam_utils" => {
            Owner::Scheduler
        }
        "mpi" | "mpi_sys" | "conv" | "caliper" | "caliper_rs" => Owner::Wrapper,
        _ => Owner::Program,
    }
}

/// In `<T as mpi::Trait>::method` the type has no crate, and the trait tells whose code it is.
fn crate_of_function(function: &str) -> &str {
    let before = function.split_once("::").map_or("", |(before, _)| before);
    let is_outside_a_name = |c: char| !c.is_alphanumeric() && c != '_';
    before.rsplit(is_outside_a_name).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn owners_are_told_by_file_or_else_by_name() {
        let by_file = |file: &str| {
            let (file, function) = (file.to_owned(), "call".to_owned());
            let source = Some(Source { file, line: 1 });
            Symbol { function, source }.owner()
        };
        assert_eq!(by_file("/rustc/1f/library/core/src/a.rs"), Owner::Standard);
        assert_eq!(by_file("/r/src/i/rayon-1.12.0/src/a.rs"), Owner::Rayon);
        assert_eq!(by_file("/app/vendor/rayon-core/src/a.rs"), Owner::Scheduler);
        assert_eq!(by_file("/r/caliper-rs-0.1.0/src/a.rs"), Owner::Wrapper);
        assert_eq!(by_file("/mpi-2d-heat/src/main.rs"), Owner::Program);
        assert_eq!(by_file("/app/core/src/lib.rs"), Owner::Program);
        assert_eq!(by_file("/caliper-rs/examples/heat.rs"), Owner::Program);

        let by_name = |function: &str| {
            let (function, source) = (function.to_owned(), None);
            Symbol { function, source }.owner()
        };
        assert_eq!(by_name("<T as mpi::Root>::gather_into"), Owner::Wrapper);
        assert_eq!(
            by_name("<&app::Mesh as core::fmt::Debug>::fmt"),
            Owner::Program
        );
        assert_eq!(by_name("rayon_core::join::join_context"), Owner::Scheduler);
    }
}
