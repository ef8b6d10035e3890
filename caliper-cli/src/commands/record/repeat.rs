//! `--repeat`: a folder of runs, from which `cali diff` learns their noise.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use caliper_analysis::input::repeats;
use caliper_data::text::counted;

use super::ranks::Rank;
use super::{Args, cannot_write, exists};
use crate::output::tell;

/// Stops at the first run that fails, and ends as `cali record` would have after that one.
pub fn record(mut args: Args, count: u32) -> Result<()> {
    ensure!(
        Rank::current().is_none(),
        "a launcher's ranks can start only once; \
         put the launcher into the command: cali record --repeat {count} -- mpirun ..."
    );
    let folder = reserve(args.output.as_deref())?;
    let mut has_more_programs = false;
    for number in 1..=count {
        let file = repeats::file(&folder, number);
        args.output = Some(file.clone());
        let (outcome, mut results) = args.record_profile(None).inspect_err(|_| tidy(&folder))?;
        if matches!(&outcome, Ok((ended, true)) if ended.code == 0) && file.exists() {
            has_more_programs |= file.with_extension("2.json").exists();
            continue;
        }
        // A run that failed early must not pass for a fast one.
        let failed = folder.join("failed.json");
        if fs::rename(&file, &failed).is_ok() {
            let results = results.iter_mut().flatten();
            results
                .filter(|it| **it == file)
                .for_each(|it| it.clone_from(&failed));
        }
        tidy(&folder);
        tell(&format!("stopped at run {number} of {count}"));
        let (code, results) = args.conclude(outcome, results);
        args.exit_with(code, results);
    }
    if has_more_programs {
        tell(
            "note: the command ran several programs, and the folder stands for the first of each run",
        );
    }
    tell(&format!(
        "recorded {} in {}; to compare two such folders: cali diff BEFORE AFTER",
        counted(count, "run"),
        folder.display()
    ));
    Ok(())
}

/// A new folder, since the runs of two versions in one would pass for noise.
fn reserve(chosen: Option<&Path>) -> Result<PathBuf> {
    for number in 1_u64.. {
        let folder = chosen.map_or_else(|| format!("cali-runs.{number}").into(), Path::to_owned);
        let parent = folder.parent().map_or(Ok(()), fs::create_dir_all);
        match parent.and_then(|()| fs::create_dir(&folder)) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                ensure!(chosen.is_none(), exists(&folder));
            }
            made => return made.with_context(|| cannot_write(&folder)).and(Ok(folder)),
        }
    }
    bail!("every number is taken; name a place with -o")
}

/// Removes the folder if it is empty, so that the next attempt may have its name.
fn tidy(folder: &Path) {
    let _ = fs::remove_dir(folder);
}
