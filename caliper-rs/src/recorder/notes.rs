//! What the user must be told about a run. Each kind is kept once and shown with the profile,
//! because guards are dropped where printing is not safe.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::reentry::lock;

#[derive(Clone, Copy)]
pub enum Kind {
    OutOfOrder,
    LeftOpen,
    Mismatch,
    Attribute,
    Depth,
    Names,
    LongName,
    Paths,
    Metrics,
    NotFinite,
    Metadata,
    Loops,
    IterationRows,
    OpenMp,
    Hooks,
    #[cfg(target_os = "linux")]
    HardwareCounters,
    #[cfg(all(feature = "mpi", not(feature = "off")))]
    Requests,
    #[cfg(all(feature = "mpi", not(feature = "off")))]
    UnknownMpi,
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
