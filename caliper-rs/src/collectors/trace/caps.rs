//! Tells of the caps that struck in a traced job, in one message for all its ranks.
//!
//! Rank 0 keeps a hidden folder in the trace. The others post there before MPI is finalized, and it
//! reads them afterwards. A rank that cannot post, as on a disk of its own, speaks for itself.

use std::fs;
use std::path::{Path, PathBuf};

use caliper_data::text::{printable, ranges};
use caliper_data::unit::Unit;
use serde::{Deserialize, Serialize};

use crate::config::table;
use crate::os::job::Job;
use crate::os::stderr;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Caps {
    /// For each rank that reached the size cap.
    pub strikes: Vec<Strike>,
    /// Those of the recorder, if no other output shows them.
    pub notes: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Strike {
    pub rank: u32,
    pub seconds: f64,
    pub dropped: u64,
}

pub fn open_mailbox(trace: &Path) {
    let _ = fs::create_dir(mailbox(trace));
}

fn mailbox(trace: &Path) -> PathBuf {
    trace.join(".caps")
}

impl Caps {
    /// Returns whether rank 0 will tell.
    pub fn post(&self, trace: &Path, rank: u32) -> bool {
        let letter = postcard::to_stdvec(self).unwrap_or_default();
        *self != Self::default() && fs::write(mailbox(trace).join(rank.to_string()), letter).is_ok()
    }

    pub fn add_posted(&mut self, trace: &Path) {
        // Renaming turns later letters away.
        let taken = mailbox(trace).with_added_extension("read");
        let _ = fs::rename(mailbox(trace), &taken);
        for entry in fs::read_dir(&taken).into_iter().flatten().flatten() {
            let letter = fs::read(entry.path()).unwrap_or_default();
            let theirs: Self = postcard::from_bytes(&letter).unwrap_or_default();
            self.strikes.extend(theirs.strikes);
            self.notes.extend(theirs.notes);
        }
        let _ = fs::remove_dir_all(taken);
    }

    pub fn tell(mut self) {
        self.notes.sort();
        self.notes.dedup();
        (self.notes.iter()).for_each(|note| stderr::tell(printable(note)));
        let times = self.strikes.iter().map(|it| it.seconds);
        let Some(first) = times.reduce(f64::min) else {
            return;
        };
        let mut ranks = Vec::from_iter(self.strikes.iter().map(|it| it.rank));
        ranks.sort_unstable();
        let place = match ranks[..] {
            _ if Job::current().size == 1 => String::new(),
            [rank] => format!(" on rank {rank}"),
            _ => format!(" on ranks {}, first", ranges(&ranks)),
        };
        stderr::tell(format!(
            "the trace reached its size cap{place} after {}, and {} later events were dropped; \
             raise {}, or leave hot regions out with exclude_regions",
            Unit::Seconds.show(first),
            self.strikes.iter().map(|it| it.dropped).sum::<u64>(),
            table::TRACE_LIMIT.key
        ));
    }
}
