//! What kind of program an executable is, which decides how it is recorded.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSection};

use crate::symbols::files::map;

/// The linker keeps this section of caliper-rs only in a program that can start a session.
const SESSION_SECTION: &str = ".caliper.session";

/// By the name of the executable up to its first dot. Some of these need to have only one thread.
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "mpirun", "mpiexec", "orterun", "orted", "prterun", "prte", "prted", "hydra_pmi_proxy",
    "hydra_bstrap_proxy", "srun", "salloc", "sbatch", "slurmstepd", "aprun", "jsrun", "flux",
    "sh", "bash", "dash", "ksh", "ksh93", "mksh", "zsh", "csh", "tcsh", "fish", "busybox",
    "env", "ssh", "rsh", "timeout", "time", "nice", "ionice", "nohup", "setsid", "stdbuf", "sleep",
    "tee", "xargs", "flock", "taskset", "numactl", "chrt", "hwloc-bind", "setarch", "prlimit",
    "setpriv", "unshare", "nsenter", "bwrap", "apptainer", "singularity",
    "make", "gmake", "ctest", "cargo", "rustup", "cali",
];

const RUN_BY_CARGO: [&str; 4] = ["rustc", "rustdoc", "clippy-driver", "build-script-build"];

#[derive(PartialEq)]
pub enum Program {
    /// A launcher, a shell, or another step on the way to the programs of interest.
    Launcher,
    /// Part of the build with which `cargo run` or `cargo test` begins.
    Compiler,
    /// A Rust program that starts a recorder of its own.
    Recording {
        /// Where its section lies in memory, counted from the entry point.
        section: Range<u64>,
    },
    /// It was linked against the shared library, for its annotations.
    Annotated,
    /// No library can be loaded into it.
    Closed(Closed),
    Unchanged,
}

#[derive(PartialEq)]
pub enum Closed {
    Static,
    Privileged,
    Foreign,
}

impl Program {
    /// `file` is no symbolic link. A script counts as unchanged, as its interpreter mostly is.
    pub fn at(file: &Path) -> Self {
        let name = file.file_prefix().and_then(|name| name.to_str());
        match name.unwrap_or_default() {
            name if LAUNCHERS.contains(&name) => Self::Launcher,
            name if RUN_BY_CARGO.contains(&name) && std::env::var_os("CARGO").is_some() => {
                Self::Compiler
            }
            _ => Self::by_contents(file).unwrap_or(Self::Unchanged),
        }
    }

    fn by_contents(path: &Path) -> Option<Self> {
        let bytes = map(path.to_str()?).ok()?;
        let Ok(file) = ElfFile64::<Endianness>::parse(&*bytes) else {
            return (bytes.starts_with(b"\x7fELF")).then_some(Self::Closed(Closed::Foreign));
        };
        if let Some(section) = file.section_by_name(SESSION_SECTION) {
            let start = section.address().wrapping_sub(file.entry());
            let section = start..start.wrapping_add(section.size());
            return Some(Self::Recording { section });
        }
        let mut segments = file.elf_program_headers().iter();
        let loader = segments.find_map(|it| it.interpreter(file.endian(), &*bytes).ok()?);
        let closed = match loader.map(String::from_utf8_lossy) {
            None if path.file_name()?.to_str()?.starts_with("ld-") => return None,
            None => Some(Closed::Static),
            Some(loader) if loader.contains("musl") => Some(Closed::Foreign),
            Some(_) => changes_user(path).then_some(Closed::Privileged),
        };
        closed.map(Self::Closed).or_else(|| {
            // The names of the libraries that it needs are among these.
            let names = file.section_by_name(".dynstr")?.data().ok()?;
            let mut names = names.split(|&byte| byte == 0);
            (names.any(|name| name == b"libcaliper.so")).then_some(Self::Annotated)
        })
    }
}

/// The loader then ignores what the environment asks of it.
fn changes_user(file: &Path) -> bool {
    let (Ok(file), Ok(own)) = (file.metadata(), std::fs::metadata("/proc/self")) else {
        return false;
    };
    (file.mode() & 0o4000 != 0 && file.uid() != own.uid())
        || (file.mode() & 0o2000 != 0 && file.gid() != own.gid())
}

/// The reason, and the way out.
impl std::fmt::Display for Closed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Static => "it is statically linked; link it without -static",
            Self::Privileged => "it is set-uid or set-gid; record a copy of it, which is neither",
            Self::Foreign => "it is not a 64-bit program for the GNU C library; build it as one",
        })
    }
}
