//! What the user must be told about a run. Each kind is kept once and shown with the profile,
//! because guards are dropped where printing is not safe.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::reentry::lock;

#[derive(Clone, Copy)]
pub enum Kind {
    OutOfOrder,
    LeftOpen,
    Depth,
    Names,
    LongName,
    Paths,
    Metrics,
    NotFinite,
    Metadata,
    Loops,
    #[cfg(target_os = "linux")]
    HardwareCounters,
    #[cfg(all(feature = "mpi", not(feature = "off")))]
    Requests,
}

static SEEN: AtomicU32 = AtomicU32::new(0);
static NOTES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Locks and allocates only the first time.
#[inline]
pub fn once(kind: Kind, text: impl FnOnce() -> String) {
    let bit = 1 << kind as u32;
    if SEEN.load(Relaxed) & bit == 0 && SEEN.fetch_or(bit, Relaxed) & bit == 0 {
        lock(&NOTES).push(text());
    }
}

pub fn all() -> Vec<String> {
    lock(&NOTES).clone()
}

pub fn reset() {
    lock(&NOTES).clear();
    SEEN.store(0, Relaxed);
}

/// Prints to stderr in one write, so that ranks do not interleave. A closed stderr is ignored.
pub fn tell(message: impl std::fmt::Display) {
    let line = format!("caliper: {message}\n");
    let _ = unlocked(std::io::stderr()).and_then(|mut stream| stream.write_all(line.as_bytes()));
}

/// A standard stream without std's lock, which a thread of the program may hold for good.
pub fn unlocked(stream: impl AsFd) -> std::io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}
