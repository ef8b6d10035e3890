//! Whether the library was linked into this process or loaded into it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_GUEST: AtomicBool = AtomicBool::new(false);

/// This is the shared library, in a program that it does not start or end.
pub fn become_guest() {
    IS_GUEST.store(true, Relaxed);
}

pub fn is_guest() -> bool {
    IS_GUEST.load(Relaxed)
}
