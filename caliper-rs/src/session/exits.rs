//! Ways out of a program that drop no session: `process::exit`, an aborting panic, and a signal.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};

use super::background::Background;
use super::ending::Ending;
use super::meeting::wait_until;
use super::run::Run;
use crate::os::job::Job;
use crate::os::process;
use crate::os::reentry::{is_inside, lock};
use crate::os::signals::{defaults, dying};
use crate::recorder::registry;

/// A launcher kills all ranks as soon as one has died of its signal, so the quick ones stay this
/// long. Open MPI allows a second.
const TIME_FOR_OTHER_RANKS: Duration = Duration::from_millis(800);
/// And this much longer, while they can see that some rank has not saved.
const TIME_FOR_SLOW_RANKS: Duration = Duration::from_secs(3);

pub fn watch(run: &Run) {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        // SAFETY: the handler is a plain function that does not unwind.
        unsafe { libc::atexit(at_exit) };
        // A hook cannot be set during a panic.
        if (cfg!(panic = "abort") || cfg!(feature = "mpi")) && !std::thread::panicking() {
            let earlier = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                earlier(panic);
                at_panic();
            }));
        }
    });
    if !run.plan.outputs.is_empty() {
        watch_signals();
    }
}

fn watch_signals() {
    static STARTING: Mutex<()> = Mutex::new(());
    let _turn = lock(&STARTING);
    if dying::has_saver() {
        return;
    }
    let save = || dying::save(save_for_dying_process);
    if let Some(saver) = Background::start("cali-endings", Duration::MAX, save) {
        dying::be_saver(saver.thread());
        // It lives as long as the process.
        std::mem::forget(saver);
        defaults::watch();
    }
}

fn save_for_dying_process(cause: dying::Cause) {
    let runs = Run::unwritten();
    // Sampled stacks need the program's symbols, which take seconds to read if it is large.
    if runs.iter().any(|run| run.reads_symbols()) {
        dying::allow_more_time();
    }
    let ending = cause.signal.map_or(Ending::SuddenExit, |signal| {
        let region = registry::with_running(|threads| {
            let hit = threads.iter().find(|it| it.system_id == cause.thread);
            hit.map(|thread| thread.record.position.get().path.without_wait())
        });
        Ending::Signal(signal, region.filter(|region| !region.is_root()))
    });
    runs.iter().for_each(|run| run.finish_and_tell(ending));
    if ending.is_request_to_stop() && !runs.is_empty() && Job::current().size > 1 {
        std::thread::sleep(TIME_FOR_OTHER_RANKS);
        let have_saved = || !runs.iter().any(|run| run.are_other_ranks_running());
        wait_until(Instant::now() + TIME_FOR_SLOW_RANKS, have_saved);
    }
    // Freeing may need a lock of the allocator that the dying thread holds.
    std::mem::forget(runs);
}

/// None in a child that cannot record, or in a signal handler that interrupted the library.
pub(super) fn runs_to_save() -> Vec<Arc<Run>> {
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
    dying::yield_to_signal();
    if is_inside() || defaults::is_in_handler() {
        // The code that was interrupted may hold a lock, so saving here could hang.
        dying::before_exit();
    } else {
        let is_normal = process::is_guest() && !Job::current().will_gather;
        save_all(if is_normal {
            Ending::Normal
        } else {
            Ending::Exit
        });
        dying::yield_to_signal();
    }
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
