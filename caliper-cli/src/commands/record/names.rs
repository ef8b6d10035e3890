//! The names of a run's results, which are known only when the run has ended.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use caliper_analysis::input;
use caliper_data::profile::key;

/// Renames `file` to `PROGRAM_2p_1n_8t_DATE_TIME.json`, or the next free name after that.
pub fn name_by_run(file: &Path) -> Result<PathBuf> {
    let stem = stem(file)?;
    move_to_free_name(file, |number| match number {
        1 => format!("{stem}.json"),
        _ => format!("{stem}_{number}.json"),
    })
}

/// Renames `file`, in its folder, to the first of the numbered names that is not taken.
pub fn move_to_free_name(file: &Path, name: impl Fn(u64) -> String) -> Result<PathBuf> {
    for number in 1_u64.. {
        let path = file.with_file_name(name(number));
        match File::create_new(&path).and_then(|_| fs::rename(file, &path)) {
            Ok(()) => return Ok(path),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            Err(cause) => bail!("{}: {cause}", path.display()),
        }
    }
    bail!("every number is taken")
}

fn stem(file: &Path) -> Result<String> {
    let profile = input::open(file, None)?;
    let header = profile.header();
    let activity = header.activity.as_ref().context("it holds no samples")?;
    let program = Path::new(&activity.program.file).file_name();
    let start = header.metadata.get(key::START_DATE);
    let start = start.map(ToString::to_string).unwrap_or_default();
    let minute = start.get(.."2000-01-01T00:00".len()).unwrap_or_default();
    let stem = format!(
        "{}_{}p_{}n_{}t_{}",
        program.map_or("program".into(), |name| name.to_string_lossy()),
        profile.world_size(),
        activity.hosts.len().max(1),
        profile.threads(),
        minute.replace('T', "_")
    );
    // So that the name can be pasted into a shell.
    let is_special = |character: char| !character.is_alphanumeric() && !"_.+".contains(character);
    Ok(stem.replace(is_special, "-"))
}

/// What has a wanted name in the folder of `output`.
pub fn beside(output: &Path, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(output.with_file_name(".")).into_iter();
    let names = entries.flatten().flatten().map(|entry| entry.file_name());
    names
        .filter(|name| is_wanted(&name.to_string_lossy()))
        .map(|name| output.with_file_name(name))
        .collect()
}
