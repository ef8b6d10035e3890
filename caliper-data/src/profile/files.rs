//! The files that a run read and wrote.

use serde::{Deserialize, Serialize};

/// The others are summed under [`OTHER_FILES`].
const MAX_FILES: usize = 200;
pub const OTHER_FILES: &str = "<other files>";

/// Sums over ranks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileUse {
    pub name: String,
    /// How many used it.
    pub ranks: u32,
    pub bytes_read: f64,
    pub bytes_written: f64,
    pub reads: f64,
    pub writes: f64,
    pub seconds: f64,
}

impl FileUse {
    pub fn add(&mut self, other: &Self, times: f64) {
        self.bytes_read += times * other.bytes_read;
        self.bytes_written += times * other.bytes_written;
        self.reads += times * other.reads;
        self.writes += times * other.writes;
        self.seconds += times * other.seconds;
    }
}

/// Adds other ranks' files to `files`, and keeps the busiest, in that order.
pub fn merge(files: &mut Vec<FileUse>, others: &[FileUse]) {
    files.extend_from_slice(others);
    files.sort_by(|a, b| a.name.cmp(&b.name));
    files.dedup_by(|next, kept| {
        let is_same = next.name == kept.name;
        if is_same {
            kept.add(next, 1.0);
            kept.ranks = kept.ranks.saturating_add(next.ranks);
        }
        is_same
    });
    let is_rest = |file: &FileUse| file.name == OTHER_FILES;
    files.sort_by(|a, b| (is_rest(a).cmp(&is_rest(b))).then(b.seconds.total_cmp(&a.seconds)));
    if files.len() > MAX_FILES {
        let mut rest = FileUse {
            name: OTHER_FILES.to_owned(),
            ..FileUse::default()
        };
        for file in files.drain(MAX_FILES..) {
            rest.add(&file, 1.0);
            rest.ranks = rest.ranks.max(file.ranks);
        }
        files.push(rest);
    }
}
