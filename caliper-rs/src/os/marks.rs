//! The marks by which other processes see what this one records.
#![allow(unsafe_code)]

use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

use caliper_data::launch::Topic;

use super::fork_gate::generation;
use super::reentry::lock;

/// A program may count on the low numbers of its own descriptors.
const FIRST_DESCRIPTOR: i32 = 240;
/// The kernel searches a list of all marks, so a process forgets its earlier ones after this many.
const MAX_KEPT: usize = 256;

static KEPT: Mutex<Option<Kept>> = Mutex::new(None);

struct Kept {
    /// The program may have closed the descriptor, and its number may be another file's by now.
    root: ManuallyDrop<File>,
    generation: u32,
    marks: usize,
}

/// For the rest of this process's life.
pub fn mark(topic: Topic) {
    let mut kept = lock(&KEPT);
    let is_open = |kept: &Kept| {
        let identity = |file: std::fs::Metadata| (file.dev(), file.ino());
        kept.root.metadata().map(identity).ok() == std::fs::metadata("/").map(identity).ok()
    };
    kept.take_if(|kept| kept.generation != generation() || !is_open(kept));
    if let Some(full) = kept.take_if(|kept| kept.marks == MAX_KEPT) {
        drop(ManuallyDrop::into_inner(full.root));
    }
    let open = || {
        Some(Kept {
            root: ManuallyDrop::new(open_root()?),
            generation: generation(),
            marks: 0,
        })
    };
    *kept = kept.take().or_else(open);
    if let Some(kept) = &mut *kept {
        kept.marks += 1;
        topic.mark_through(&kept.root);
    }
}

fn open_root() -> Option<File> {
    let low = File::open("/").ok()?;
    // SAFETY: the call makes a new descriptor, which nothing else owns.
    unsafe {
        let high = libc::fcntl(low.as_raw_fd(), libc::F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR);
        Some(if high < 0 {
            low
        } else {
            File::from_raw_fd(high)
        })
    }
}
