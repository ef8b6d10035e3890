//! How a run ends, and what its profile says about that.

use caliper_data::profile::{Header, key};

use crate::os::job::Job;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Normal,
    Panic,
    /// `process::exit`, after which MPI will not be finalized.
    Exit,
    /// A panic that does not unwind.
    Abort,
    #[cfg_attr(any(not(feature = "mpi"), feature = "off"), allow(dead_code))]
    MpiAbort,
}

impl Ending {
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
        Some(Ending::Exit) => (
            format!("{who} called exit; open regions count up to then"),
            false,
        ),
        Some(Ending::MpiAbort) => (
            format!("{who} called MPI_Abort; this is its profile up to then"),
            true,
        ),
        Some(Ending::Panic | Ending::Abort) => (
            format!("{who} panicked; this is its profile up to then"),
            true,
        ),
        None => (
            "this is a snapshot of a run that had not ended; open regions count up to then"
                .to_owned(),
            true,
        ),
    };
    header.note(&note);
    if is_partial {
        header.set(key::PARTIAL, true);
    }
}
