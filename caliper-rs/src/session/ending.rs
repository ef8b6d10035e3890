//! How a run ends, and what its profile says about that.

use std::ffi::c_int;

use caliper_data::profile::{Header, SNAPSHOT_NOTE, key};

use crate::os::job::Job;
use crate::os::process;
use crate::os::signals::defaults;
use crate::recorder::intern::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Normal,
    Panic,
    /// `process::exit`, after which MPI will not be finalized.
    Exit,
    /// `_exit`, or an exit from a signal handler.
    SuddenExit,
    /// With the region of the thread that it hit.
    Signal(c_int, Option<&'static Path>),
    /// A panic that does not unwind.
    Abort,
    #[cfg_attr(any(not(feature = "mpi"), feature = "off"), allow(dead_code))]
    MpiAbort,
}

impl Ending {
    /// A thread of the program was stopped at any point, and may hold any lock.
    pub fn is_sudden(self) -> bool {
        matches!(self, Self::SuddenExit | Self::Signal(..))
    }

    /// A signal that tells the program to stop, and is likely to reach every rank.
    pub fn is_request_to_stop(self) -> bool {
        matches!(self, Self::Signal(signal, _) if !defaults::is_crash(signal))
    }

    pub fn of_this_thread() -> Self {
        if std::thread::panicking() {
            Self::Panic
        } else {
            Self::Normal
        }
    }
}

/// `ending` is `None` while the run goes on.
pub fn note_ending(header: &mut Header, ending: Option<Ending>, job: &Job) {
    let who = if job.size > 1 {
        format!("rank {}", job.rank)
    } else {
        "the program".to_owned()
    };
    let (note, is_partial) = match ending {
        Some(Ending::Normal) => return,
        // That is how a C program returns from `main`.
        Some(Ending::Exit | Ending::SuddenExit) if process::is_guest() => return,
        Some(Ending::Exit | Ending::SuddenExit) => (
            format!("{who} called exit; open regions count up to then"),
            false,
        ),
        // Without the rank, so that a thousand of these do not bury the one about a crash.
        Some(Ending::Signal(signal, _)) if job.size > 1 && !defaults::is_crash(signal) => (
            format!(
                "the job was ended by {}; this is its profile up to then",
                defaults::name(signal)
            ),
            true,
        ),
        Some(Ending::Signal(signal, region)) => {
            let place = region.map_or_else(String::new, |path| format!(" in {}", spell(path)));
            let signal = defaults::name(signal);
            (
                format!("{who} was ended by {signal}{place}; this is its profile up to then"),
                true,
            )
        }
        Some(Ending::MpiAbort) => (
            format!("{who} called MPI_Abort; this is its profile up to then"),
            true,
        ),
        Some(Ending::Panic | Ending::Abort) => (
            format!("{who} panicked; this is its profile up to then"),
            true,
        ),
        None => (SNAPSHOT_NOTE.to_owned(), true),
    };
    header.note(&note);
    if is_partial {
        header.set(key::PARTIAL, true);
    }
}

/// As `main/solve/halo`, with the innermost names only if there are many.
fn spell(path: &'static Path) -> String {
    const MAX_NAMES: usize = 8;
    let names = path.ancestors().map(|path| path.name.text);
    let mut names: Vec<_> = names.take(MAX_NAMES + 1).collect();
    if let Some(outer) = names.get_mut(MAX_NAMES) {
        *outer = "...";
    }
    names.reverse();
    names.join("/")
}
