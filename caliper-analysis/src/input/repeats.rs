//! A folder of runs of one command, as `cali record --repeat` writes it.

use std::path::{Path, PathBuf};

/// The file of the run with this number, from 1.
pub fn file(folder: &Path, number: u32) -> PathBuf {
    folder.join(format!("repeat-{number}.json"))
}

/// The runs in `path`, in order. There are none if it is a file, or a folder of another kind.
pub fn runs_in(path: &Path) -> Vec<PathBuf> {
    let number = |file: &Path| {
        let name = file.file_name()?.to_str()?.trim_end_matches(".gz");
        let number = name.strip_prefix("repeat-")?.strip_suffix(".json")?;
        number.parse::<u32>().ok()
    };
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| number(file).is_some());
    files.sort_by_key(|file| number(file));
    files
}
