//! From addresses in a binary to functions, files and lines, and whose code they are.

pub mod a64;
mod cpp_names;
mod dwarf;
pub mod files;
mod functions;
pub mod library;
mod machine_code;
mod names;
pub mod owner;
mod scopes;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};

use crate::profile::Source;
use crate::profile::activity::Binary;
use dwarf::Dwarf;
use files::Storage;
use functions::Functions;
use library::Library;
use machine_code::MachineCode;
use names::Name;

/// The last part of the name of a C++ lambda, after that of the function around it.
pub const LAMBDA: &str = "{lambda}";
/// How a Rust program gets its lines.
const ADD_LINE_TABLES: &str =
    "set debug = \"line-tables-only\" under [profile.release] in Cargo.toml, and record again";
const ADD_G: &str = "compile with -g, which does not slow it, and record again";
const KEEP_SYMBOLS: &str = "install its package of debug symbols, or build it with -g and do not strip it, and record again";
const REBUILT: &str = "it was rebuilt after the run; record again";
/// How deep parallel regions may lie in each other, in the search for the function around them.
const MAX_NESTING: u32 = 8;

/// A function, inlined or not, and the line that it has reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Symbol {
    /// Empty if the binary does not say.
    pub function: String,
    pub source: Option<Source>,
    pub language: Language,
    /// The body of an OpenMP region or task. It is named after the function around it.
    pub is_openmp_body: bool,
    /// It only leads to other code: a stub for a call of a library, or what runs before `main`.
    pub is_glue: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Language {
    Rust,
    Fortran,
    /// C, C++ and all others that debug information names.
    Other,
    #[default]
    Unknown,
}

self_cell::self_cell!(
    struct Opened {
        owner: Storage,
        #[not_covariant]
        dependent: Tables,
    }
);

pub struct Symbols {
    opened: Opened,
    pub library: Library,
    /// Whether the Rust compiler made any of it.
    pub has_rust: bool,
    /// Whether it has names for its exported functions only.
    pub is_stripped: bool,
}

struct Tables<'a> {
    storage: &'a Storage,
    path: PathBuf,
    file: object::File<'a>,
    debug_file: Option<(object::File<'a>, PathBuf)>,
    functions: Functions<'a>,
    code: MachineCode<'a>,
    /// It may have to be decompressed, which is in vain for a library that is folded away.
    dwarf: OnceCell<Option<Dwarf<'a>>>,
}

impl Symbols {
    /// Reads `binary` from `path`, unless another build lies there.
    pub fn open(binary: &Binary, path: &str) -> Result<Self, String> {
        let unreadable = |cause: std::io::Error| {
            format!("{cause}; the file must be at that path, as it was when the program ran")
        };
        if files::is_rebuilt(binary, path).map_err(unreadable)? {
            return Err(REBUILT.to_owned());
        }
        let (path, home) = (Path::new(path), Path::new(&binary.file));
        let opened = Opened::try_new(Storage::default(), |it| Tables::read(it, path, home));
        let opened = opened.map_err(unreadable)?;
        let (library, has_rust, is_stripped) = opened.with_dependent(|_, tables| {
            let library = match Library::of(&binary.file) {
                // An application such as LAMMPS, or a solver whose inner calls matter.
                Library::Installed if tables.code.calls_mpi() => Library::Own,
                library => library,
            };
            let compilers = tables.file.section_by_name(".comment");
            let compilers = compilers.and_then(|it| it.data().ok()).unwrap_or_default();
            let has_rust = memchr::memmem::find(compilers, b"rustc ").is_some();
            (library, has_rust, tables.functions.is_stripped)
        });
        Ok(Self {
            opened,
            library,
            has_rust,
            is_stripped,
        })
    }

    /// The functions at an address, innermost first. The last is the one that was not inlined.
    pub fn at(&self, address: u64) -> Vec<Symbol> {
        (self.opened).with_dependent(|_, tables| self.symbols(tables, address, MAX_NESTING))
    }

    /// The address of the function that holds this one.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        (self.opened).with_dependent(|_, tables| tables.function_start(address))
    }

    /// The function of another binary that is called by the instruction that ends at `address`.
    /// What then runs may have no name, or one such as `__memmove_avx_unaligned_erms`.
    pub fn callee(&self, address: u64) -> Option<Symbol> {
        self.opened.with_dependent(|_, tables| {
            let name = tables.code.import_called_before(address.checked_add(1)?)?;
            Some(Name::of(name, Language::Unknown).into_symbol())
        })
    }

    /// Whether no separate file of debug information has been opened for it.
    pub fn is_one_file(&self) -> bool {
        self.opened.borrow_owner().count_files() == 1
    }

    /// What gives this binary its lines.
    pub fn advice(&self) -> &'static str {
        match (self.has_rust, self.is_stripped) {
            (true, _) => ADD_LINE_TABLES,
            (false, true) => KEEP_SYMBOLS,
            (false, false) => ADD_G,
        }
    }

    fn symbols(&self, tables: &Tables, address: u64, nesting: u32) -> Vec<Symbol> {
        if tables.code.is_stub(address) {
            let name = tables.code.import_of_stub(address).unwrap_or_default();
            let symbol = Name::of(name, Language::Unknown).into_symbol();
            return vec![Symbol {
                is_glue: true,
                ..symbol
            }];
        }
        let dwarf = self
            .library
            .may_be_programs()
            .then(|| tables.dwarf())
            .flatten();
        let mut found = dwarf.map_or_else(Vec::new, |dwarf| dwarf.frames(address));
        let (mut name, source) = found.pop().unwrap_or_default();
        let start = tables.function_start(address);
        // Line tables name a function without its module, and the symbol has it. In Fortran only
        // the debug information knows the main program, and the host of a contained procedure.
        let linked_name = start.and_then(|start| tables.functions.name(start));
        if let Some(symbol) = linked_name
            && (name.language != Language::Fortran || name.text.is_empty())
        {
            name = Name::of(symbol, name.language);
        }
        let is_entry = start == Some(tables.file.entry()) && self.library.may_be_programs();
        if name.text.is_empty() && start.is_some() && start == tables.code.main() {
            "main".clone_into(&mut name.text);
        }
        // The compiler writes this `main`, and the program's own has another symbol.
        let is_generated = linked_name.unwrap_or(&name.text) == "main"
            && (name.language == Language::Fortran && source.is_some()
                || self.has_rust && source.is_none());
        found.push((name, source));

        let outermost = found.len() - 1;
        let symbol = |(depth, (mut name, source)): (usize, (Name, Option<Source>))| {
            if name.is_openmp_body && name.text.is_empty() {
                let user = start.and_then(|it| tables.code.user_of(it, &tables.functions));
                let around = user.filter(|_| nesting > 0);
                let around = around.map(|user| self.symbols(tables, user, nesting - 1));
                name.text = around.map_or_else(String::new, |mut it| it.swap_remove(0).function);
            } else if self.library.may_be_programs() {
                name.tell_from_overloads(&tables.functions);
            }
            Symbol {
                source,
                is_glue: depth == outermost && (is_entry || is_generated),
                ..name.into_symbol()
            }
        };
        found.into_iter().enumerate().map(symbol).collect()
    }
}

impl<'a> Tables<'a> {
    /// `home` is where the binary lay when it ran.
    fn read(storage: &'a Storage, path: &Path, home: &Path) -> std::io::Result<Self> {
        let file = storage.open(path)?;
        let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
        let debug_file = (!file.has_debug_symbols()).then(|| storage.debug_file(&file, &home));
        let debug_file = debug_file.flatten();
        Ok(Self {
            storage,
            path: home,
            functions: Functions::read(&file, debug_file.as_ref().map(|(file, _)| file)),
            code: MachineCode::read(&file),
            file,
            debug_file,
            dwarf: OnceCell::new(),
        })
    }

    fn dwarf(&self) -> Option<&Dwarf<'a>> {
        let (file, path) = match &self.debug_file {
            Some((file, path)) => (file, path),
            None => (&self.file, &self.path),
        };
        let read = || Dwarf::read(self.storage, file, path, &self.path);
        self.dwarf.get_or_init(read).as_ref()
    }

    fn function_start(&self, address: u64) -> Option<u64> {
        (self.functions.start(address)).or_else(|| functions::unwound_start(&self.file, address))
    }
}

/// The name of a function that another profiler has named, and may have left mangled.
pub fn readable(symbol: &str) -> String {
    if symbol.starts_with("_Z") || symbol.starts_with("_R") {
        return Name::of(symbol, Language::default()).text;
    }
    // Rust's hash changes from build to build.
    let is_hash = |end: &str| end.len() == 16 && end.bytes().all(|it| it.is_ascii_hexdigit());
    let hashed = symbol.rsplit_once("::h").filter(|(_, end)| is_hash(end));
    hashed.map_or(symbol, |(name, _)| name).to_owned()
}

/// What stands for a function without a name: its binary, and its address there if that is known.
pub fn unnamed(file: &str, start: Option<u64>) -> String {
    let name = file.rsplit('/').next().unwrap_or_default();
    match start {
        Some(start) => format!("[{name}+{start:#x}]"),
        None => format!("[{name}]"),
    }
}
