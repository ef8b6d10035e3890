//! Ways out of a program that drop no session: `process::exit`, an aborting panic, and `fork`.
#![allow(unsafe_code)]

use std::sync::Once;

use super::ending::Ending;
use super::run::Run;
use crate::os::job::Job;
use crate::os::reentry::is_inside;
use crate::recorder::registry;

pub fn watch() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        // SAFETY: both handlers are plain functions that do not unwind. The one for the child
        // only stores to atomics, which is safe after a fork.
        unsafe {
            libc::atexit(at_exit);
            libc::pthread_atfork(None, None, Some(in_forked_child));
        }
        // A hook cannot be set during a panic.
        if (cfg!(panic = "abort") || cfg!(feature = "mpi")) && !std::thread::panicking() {
            let earlier = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                earlier(panic);
                at_panic();
            }));
        }
    });
}

/// None in a forked child, or in a signal handler that interrupted the library.
fn runs_to_save() -> Vec<std::sync::Arc<Run>> {
    if registry::is_abandoned() || is_inside() {
        Vec::new()
    } else {
        Run::unwritten()
    }
}

/// The process is about to end, and MPI will not be finalized.
pub fn save_all(ending: Ending) {
    runs_to_save()
        .iter()
        .for_each(|run| run.finish_and_tell(ending));
}

extern "C" fn at_exit() {
    save_all(Ending::Exit);
}

extern "C" fn in_forked_child() {
    registry::abandon();
}

fn at_panic() {
    for run in runs_to_save() {
        if cfg!(panic = "abort") {
            run.finish_and_tell(Ending::Abort);
        } else if Job::current().size > 1 {
            // Unwinding may block on a request or abort, and the other ranks may never finalize.
            run.snapshot_after_panic();
        }
    }
}
