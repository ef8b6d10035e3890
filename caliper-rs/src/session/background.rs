//! A thread of our own that does one job at intervals.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use crate::notes;
use crate::reentry::Inside;

pub struct Background {
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl Background {
    /// The run goes on without the thread if the system refuses one.
    pub fn start(
        name: &str,
        interval: Duration,
        mut job: impl FnMut() + Send + 'static,
    ) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let repeat = move || {
            let _inside = Inside::new();
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                job();
            }
        };
        match with_signals_blocked(|| Builder::new().name(name.to_owned()).spawn(repeat)) {
            Ok(thread) => Some(Self { stop, thread }),
            Err(cause) => {
                notes::tell(format!("going on without the thread {name}: {cause}"));
                None
            }
        }
    }

    /// Waits for a job that is under way.
    pub fn stop(self) {
        drop(self.stop);
        let _ = self.thread.join();
    }
}

/// A new thread inherits the mask, so the program's signals never land on ours.
fn with_signals_blocked<R>(spawn: impl FnOnce() -> R) -> R {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled by one call before another reads it. With these arguments
    // neither call can fail.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = spawn();
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}
