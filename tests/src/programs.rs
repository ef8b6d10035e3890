//! Commands for the workspace's binaries, `mpirun` and the Python environments, each with a timeout.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::waiting::PATIENCE;

/// A path inside the checkout.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A binary of the workspace, such as `lulesh` or `examples/ring`, built in the tests' profile.
pub fn binary(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let path = test.ancestors().nth(2).unwrap().join(name);
    assert!(
        path.exists(),
        "{} is missing: run `cargo build --workspace --features caliper-cli/mpi --bins --examples`",
        path.display()
    );
    path
}

/// Runs `path`, without the caller's profiling and thread settings.
pub fn program(path: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    let seconds = PATIENCE.as_secs().to_string();
    command.args(["--kill-after=5", &seconds]).arg(path);
    command.env_remove("CALI_CONFIG");
    command.env_remove("RAYON_NUM_THREADS");
    command.env_remove("RUST_BACKTRACE");
    // `cali record` unpacks its library there, once for each build.
    command.env("XDG_CACHE_HOME", binary("deps").join("cache"));
    command
}

/// Open MPI's launcher on `ranks` ranks. Add the program and its arguments.
pub fn mpirun(ranks: usize) -> Command {
    let mut command = program("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe"]);
    // Jobs of tests that run at once do not know that they share cores.
    command.args(["--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]);
    command.args(["-np", &ranks.to_string()]);
    command
}

/// The interpreter of an environment named in `scripts/requirements`.
pub fn python(environment: &str) -> Command {
    let path = repository(&format!(".tools/{environment}/bin/python"));
    assert!(
        path.exists(),
        "{} is missing: run `scripts/setup test`",
        path.display()
    );
    program(path)
}

/// The first words of a command that runs scenarios of `mpi_calls` under MPICH, in C. A build of rsmpi
/// for MPICH would take minutes; `scripts/check-other-mpis` makes one, and names it in the variable.
pub fn mpich_program() -> Vec<PathBuf> {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let library = std::env::current_exe().unwrap().with_extension("mpich.so");
        let sources = ["hosted.c", "cases.c", "collectives.c", "messages.c"];
        let mut compiler = program("mpicc.mpich");
        compiler
            .args(["-g", "-w", "-shared", "-fPIC", "-o"])
            .arg(&library);
        compiler.args(sources.map(|file| repository("tests/c").join(file)));
        assert!(compiler.status().unwrap().success(), "is MPICH installed?");
        library
    });
    match std::env::var_os("MPI_CALLS_FOR_MPICH") {
        Some(program) => vec![program.into()],
        None => vec![binary("mpi_host"), LIBRARY.clone()],
    }
}
