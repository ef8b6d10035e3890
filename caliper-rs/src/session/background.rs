//! A thread of our own that does one job at intervals.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Builder, JoinHandle, Thread};
use std::time::Duration;

use crate::os::reentry::Inside;
use crate::os::stderr;

pub struct Background {
    stop: Stop,
    thread: JoinHandle<()>,
}

/// Ends the thread when it is dropped.
struct Stop(Arc<AtomicBool>, Thread);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
        self.1.unpark();
    }
}

impl Background {
    /// The run goes on without the thread if the system refuses one.
    pub fn start(
        name: &str,
        interval: Duration,
        mut job: impl FnMut() + Send + 'static,
    ) -> Option<Self> {
        Self::paced(name, interval, move || {
            job();
            interval
        })
    }

    /// The same for a job that returns how long to pause after it.
    pub fn paced(
        name: &str,
        first_pause: Duration,
        mut job: impl FnMut() -> Duration + Send + 'static,
    ) -> Option<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = stop.clone();
        let repeat = move || {
            let _inside = Inside::new();
            thread::park_timeout(first_pause);
            while !is_stopped.load(Relaxed) {
                thread::park_timeout(job());
            }
        };
        let spawn = || with_signals_blocked(|| Builder::new().name(name.to_owned()).spawn(repeat));
        match crate::collectors::sampling::excluding(spawn) {
            Ok(thread) => {
                let stop = Stop(stop, thread.thread().clone());
                Some(Self { stop, thread })
            }
            Err(cause) => {
                stderr::tell(format!("going on without the thread {name}: {cause}"));
                None
            }
        }
    }

    /// Unparking it makes it do its job now, and neither locks nor allocates.
    pub fn thread(&self) -> Thread {
        self.thread.thread().clone()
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
