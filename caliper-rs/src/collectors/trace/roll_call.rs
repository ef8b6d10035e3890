//! Finds out, with no message, whether every rank of the job is traced and will answer one.
//!
//! Each traced rank signs in the trace's folder before it starts MPI. Afterwards each counts the
//! names and tries to post its verdict. Only one can, and all abide by that one. So a rank that is
//! slow to sign, or that has a disk of its own, gives a "no" on all ranks, and never a split.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const NAMES: &str = ".roll-call";
/// A symbolic link, because making one is atomic on network file systems too.
const VERDICT: &str = ".all-traced";

pub struct RollCall {
    trace_folder: PathBuf,
    name: PathBuf,
}

impl RollCall {
    /// Who signs must ask [`has_all`](Self::has_all), and take part if the answer is yes.
    pub fn sign(trace_folder: PathBuf, rank: u32) -> Option<Self> {
        let name = trace_folder.join(NAMES).join(rank.to_string());
        fs::create_dir_all(name.parent()?).ok()?;
        fs::File::create_new(&name).ok()?;
        Some(Self { trace_folder, name })
    }

    pub fn has_all(&self, ranks: u32) -> bool {
        let (names, verdict) = (
            self.trace_folder.join(NAMES),
            self.trace_folder.join(VERDICT),
        );
        let signed = fs::read_dir(&names).map_or(0, Iterator::count);
        let _ = symlink(
            if signed == ranks as usize {
                "yes"
            } else {
                "no"
            },
            &verdict,
        );
        // Before the verdict is read: if there is none yet, the others must not count on us.
        let _ = fs::remove_file(&self.name);
        let _ = fs::remove_dir(names);
        fs::read_link(verdict).is_ok_and(|verdict| verdict == Path::new("yes"))
    }

    /// All ranks have read the verdict.
    pub fn end(self) {
        let _ = fs::remove_file(self.trace_folder.join(VERDICT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_ranks_get_one_answer_however_late_one_signs() {
        for is_late in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let sign = |rank| RollCall::sign(folder.path().to_owned(), rank).unwrap();
            let (first, second) = (sign(0), sign(1));
            let punctual = (!is_late).then(|| sign(2));
            assert_eq!(first.has_all(3), !is_late);
            let third = punctual.unwrap_or_else(|| sign(2));
            assert_eq!([third.has_all(3), second.has_all(3)], [!is_late; 2]);
        }
    }
}
