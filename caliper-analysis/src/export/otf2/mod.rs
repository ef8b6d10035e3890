//! OTF2 archives: an anchor file, the definitions, and a folder with two files for each thread.
//!
//! A location's number is the position of its thread in the trace.

mod definitions;
mod encoding;
mod events;

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::CREATOR;
use super::timeline::Timeline;
use definitions::Definitions;
use encoding::Records;

/// `path` is the anchor if it ends in `.otf2`, or else a new folder for the archive.
pub fn save(path: &Path, timeline: &Timeline) -> Result<()> {
    let extension = path.extension().unwrap_or_default();
    ensure!(
        path != "-" && extension != "gz",
        "an OTF2 archive is several files, so it cannot be piped or compressed; name a new folder"
    );
    let (anchor, new_paths) = match extension == "otf2" {
        true => (path.to_owned(), parts(path).to_vec()),
        false => (path.join("traces.otf2"), vec![path.to_owned()]),
    };
    for new in &new_paths {
        ensure!(
            new.symlink_metadata().is_err(),
            "{} is in the way of the OTF2 archive; remove it, or choose another name",
            new.display()
        );
    }
    let written = write(&anchor, timeline);
    if written.is_err() {
        for new in &new_paths {
            // The first error is the one to report.
            let _ = fs::remove_file(new).or_else(|_| fs::remove_dir_all(new));
        }
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The anchor, the definitions and the threads' folder.
fn parts(anchor: &Path) -> [PathBuf; 3] {
    ["otf2", "def", ""].map(|extension| anchor.with_extension(extension))
}

/// The anchor comes last, so that no reader opens half an archive.
fn write(anchor: &Path, timeline: &Timeline) -> Result<()> {
    let [anchor, global, folder] = parts(anchor);
    fs::create_dir_all(&folder)?;
    let definitions = Definitions::new(timeline.trace, &timeline.tasks);
    let mut counts = Vec::new();
    for location in 0..timeline.trace.threads.len() {
        let mut file = Records::of_events(&folder.join(format!("{location}.evt")))?;
        for (time, event) in timeline.events_and_tasks(location) {
            events::write(&mut file, &definitions, time as u64, event)?;
        }
        counts.push(file.finish()?);
        Records::of_definitions(&folder.join(format!("{location}.def")))?.finish()?;
    }
    let defined = definitions.write(Records::of_definitions(&global)?, &counts)?;
    let identifier = RandomState::new().hash_one(&anchor);
    let bytes = encoding::anchor(counts.len(), defined, CREATOR, identifier);
    Ok(fs::write(anchor, bytes)?)
}
