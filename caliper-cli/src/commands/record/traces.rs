//! The folders of a run's traces: the reserved one, and `NAME.2` and so on for further programs.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use caliper_analysis::trace::is_trace;

use super::names::beside;

pub struct Traces {
    pub folder: PathBuf,
    earlier: BTreeSet<PathBuf>,
    /// Locked, which keeps another `cali record` from this folder.
    _held: File,
}

impl Traces {
    /// If another `cali record` is using the `chosen` folder, we take `NAME-2`, and so on.
    pub fn reserve(chosen: Option<&Path>) -> Result<Self> {
        let chosen = chosen.map(|path| path.components().collect::<PathBuf>());
        for number in 1_u64.. {
            let folder = match (&chosen, number) {
                (None, _) => PathBuf::from(format!("cali-trace.{number}")),
                (Some(chosen), 1) => chosen.clone(),
                (Some(chosen), _) => format!("{}-{number}", chosen.display()).into(),
            };
            let is_chosen = chosen.as_ref() == Some(&folder);
            let exists = || {
                format!(
                    "{} exists; remove it, or name another with -o",
                    folder.display()
                )
            };
            if folder.exists() && !is_chosen {
                continue;
            }
            ensure!(folder.is_dir() || !folder.exists(), exists());
            let held = fs::create_dir_all(&folder).and_then(|()| File::open(&folder));
            let held = held.with_context(|| {
                format!(
                    "cannot write {}; name another place with -o",
                    folder.display()
                )
            })?;
            // Some file systems have no locks, and a trace must not fail for that.
            if matches!(held.try_lock(), Err(TryLockError::WouldBlock)) {
                continue;
            }
            ensure!(!is_trace(&folder), exists());
            return Ok(Self {
                earlier: further_folders(&folder),
                folder,
                _held: held,
            });
        }
        bail!("every number is taken; name a place with -o")
    }

    pub fn settle(self) -> Vec<PathBuf> {
        let mut found = Vec::from_iter(&further_folders(&self.folder) - &self.earlier);
        found.sort_by_key(|folder| folder.as_os_str().len());
        match is_trace(&self.folder) {
            true => found.insert(0, self.folder),
            false => drop(fs::remove_dir(&self.folder)),
        }
        found
    }
}

fn further_folders(first: &Path) -> BTreeSet<PathBuf> {
    let stem = first.file_name().unwrap_or_default().to_string_lossy();
    let mut found = beside(first, |name| {
        let number = name.strip_prefix(&format!("{stem}."));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    });
    found.retain(|folder| is_trace(folder));
    found
}
