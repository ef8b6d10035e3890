//! The variables that make a command record.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use caliper_data::config_syntax::{KOKKOS_VARIABLES, PRELOAD_VARIABLES};
use caliper_data::launch::{self, Program};

use crate::library;
use crate::output::tell;

const THREADS: [&str; 2] = ["RAYON_NUM_THREADS", "OMP_NUM_THREADS"];
/// These need the library that tells of allocations, I/O and locks.
const HOOKED_FLAGS: [&str; 3] = ["heap", "io", "locks"];

pub fn set_threads(command: &mut Command, words: &[OsString], threads: u32) {
    command.envs(THREADS.map(|name| (name, threads.to_string())));
    command.envs(launch::forwarding(words, &THREADS));
}

/// Loads the library into every process of the command. `config` is for those with no annotations.
pub fn preload(command: &mut Command, words: &[OsString], config: &str) -> Result<()> {
    let program = first_program(words);
    if let Some((file, Program::Closed(reason))) = &program {
        tell(&format!(
            "{} cannot be recorded, since {reason}. Running it all the same",
            file.display()
        ));
    }
    // Another C library would refuse to start with ours.
    let is_foreign = matches!(program, Some((_, Program::Closed(launch::Closed::Foreign))));
    if is_foreign
        || library::RECORDER.bytes().is_empty()
        || !cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
    {
        return Ok(());
    }
    let library = library::RECORDER.unpack()?;
    let mut libraries = OsString::from(&library);
    let parsed: caliper::Config = config.parse()?;
    if HOOKED_FLAGS.iter().any(|flag| parsed.has_flag(flag)) {
        libraries = [library::HOOKS.unpack()?.into(), libraries].join(OsStr::new(":"));
    }
    put_first(command, "LD_PRELOAD", &libraries);
    // Kokkos takes one tool, so the user's own stays.
    if KOKKOS_VARIABLES
        .iter()
        .all(|it| std::env::var_os(it).is_none())
    {
        command.envs(KOKKOS_VARIABLES.map(|variable| (variable, &library)));
    }
    // The address sanitizer would otherwise stop a program in which it is not the first library.
    put_first(command, "ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
    command.envs(PRELOAD_VARIABLES.map(|variable| (variable, config)));
    Ok(())
}

/// In a list with colons.
fn put_first(command: &mut Command, variable: &str, item: &OsStr) {
    let others = std::env::var_os(variable).filter(|list| !list.is_empty());
    let items = Vec::from_iter(std::iter::once(item).chain(others.as_deref()));
    command.env(variable, items.join(OsStr::new(":")));
}

/// The first of the words that names a program other than a launcher.
fn first_program(words: &[OsString]) -> Option<(PathBuf, Program)> {
    let files = words.iter().filter_map(|word| find(word.as_ref()));
    let mut programs = files.map(|file| {
        let program = Program::at(&file.canonicalize().unwrap_or_default());
        (file, program)
    });
    programs.find(|(_, program)| *program != Program::Launcher)
}

fn find(name: &Path) -> Option<PathBuf> {
    let runs = |file: &PathBuf| {
        (file.metadata()).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    match name.components().count() {
        1 => std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|it| it.join(name))
            .find(runs),
        _ => Some(name.to_owned()).filter(runs),
    }
}
