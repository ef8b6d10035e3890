//! The session of the shared library, which lasts from its loading until the process ends.

use super::{Session, entry};
use crate::config::Config;
use crate::os::{process, stderr};

/// For a program that links the library. A mistake in `CALI_CONFIG` stops it.
pub fn start_annotated() {
    process::become_guest();
    std::mem::forget(entry::start_from_environment(""));
}

/// For a program that knows nothing of the library, and runs on whatever goes wrong.
pub fn start_unchanged() {
    process::become_guest();
    match Config::from_env("").and_then(Session::start) {
        Ok(session) => std::mem::forget(session),
        Err(cause) => stderr::tell(format!("this process records nothing: {cause}")),
    }
}
