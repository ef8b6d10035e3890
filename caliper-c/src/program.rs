//! What kind of program the library has been loaded into.

use std::path::Path;

use caliper_data::symbols::files::map;
use object::{Object, ObjectSection};

pub enum Program {
    /// A launcher, a shell, or another step on the way to the programs of interest.
    Launcher,
    /// A Rust program that starts a recorder of its own.
    Recording,
    /// It was linked against this library, for its annotations.
    Annotated,
    Unchanged,
}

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

impl Program {
    pub fn current() -> Self {
        let file = std::env::current_exe().unwrap_or_default();
        if is_launcher(&file) {
            return Self::Launcher;
        }
        Self::by_contents().unwrap_or(Self::Unchanged)
    }

    fn by_contents() -> Option<Self> {
        let bytes = map("/proc/self/exe").ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        if (file.section_by_name(caliper::__private::SESSION_SECTION)).is_some() {
            return Some(Self::Recording);
        }
        // The names of the libraries that it needs are among these.
        let names = file.section_by_name(".dynstr")?.data().ok()?;
        let mut names = names.split(|&byte| byte == 0);
        (names.any(|name| name == b"libcaliper.so")).then_some(Self::Annotated)
    }
}

fn is_launcher(file: &Path) -> bool {
    let name = file.file_prefix().and_then(|name| name.to_str());
    name.is_some_and(|name| LAUNCHERS.contains(&name))
}
