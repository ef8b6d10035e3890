//! Runs a program as if nothing stood between it and its caller.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{OnceLock, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

const PASSED_ON: [c_int; 6] = [
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGHUP,
    libc::SIGUSR1,
    libc::SIGUSR2,
];
/// A sender may signal us first and our process group next, as `timeout` does.
const TIME_TO_REACH_GROUP: Duration = Duration::from_millis(50);
/// Longer than a program waits for its profile to be saved, unless it samples.
const TIME_FOR_STRAGGLERS: Duration = Duration::from_secs(12);

/// A bit for each signal that has come and is not dealt with.
static PENDING: AtomicU32 = AtomicU32::new(0);
static WAITER: OnceLock<Thread> = OnceLock::new();

pub struct Ended {
    pub process: u32,
    /// After a signal it is a shell's: 128 plus the signal's number.
    pub code: i32,
}

pub fn run(command: &mut Command) -> io::Result<Ended> {
    WAITER.get_or_init(thread::current);
    PASSED_ON.into_iter().for_each(catch);
    let mut witness = Witness::start();
    let mut child = command.spawn()?;
    let process = child.id() as i32;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let _ = sender.send(child.wait());
        WAITER.get().inspect(|waiter| waiter.unpark());
    });
    let status = loop {
        if let Ok(status) = receiver.try_recv() {
            break status?;
        }
        if PENDING.load(SeqCst) == 0 {
            thread::park();
            continue;
        }
        thread::sleep(TIME_TO_REACH_GROUP);
        let pending = PENDING.swap(0, SeqCst);
        // SAFETY: the calls touch no memory.
        let is_in_group = unsafe { libc::getpgid(process) == libc::getpgrp() };
        let has_it = std::mem::replace(&mut witness, Witness::start()).was_hit() && is_in_group;
        for signal in PASSED_ON {
            // A second Ctrl-C would make mpirun skip its clean-up.
            if pending & 1 << signal != 0 && !has_it {
                // SAFETY: the call touches no memory.
                unsafe { libc::kill(process, signal) };
            }
        }
    };
    Ok(Ended {
        process: process as u32,
        code: (status.code()).unwrap_or_else(|| 128 + status.signal().unwrap_or(0)),
    })
}

/// A script or a launcher may end before its programs have saved. Returns whether they have.
pub fn wait_for_stragglers(are_running: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + TIME_FOR_STRAGGLERS;
    PENDING.store(0, SeqCst);
    while are_running() {
        if Instant::now() > deadline || PENDING.load(SeqCst) != 0 {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}

/// A signal that is ignored, as under `nohup`, stays so for the program too.
fn catch(signal: c_int) {
    extern "C" fn note(signal: c_int) {
        PENDING.fetch_or(1 << signal, SeqCst);
        WAITER.get().inspect(|waiter| waiter.unpark());
    }
    // SAFETY: the handler neither locks nor allocates.
    unsafe {
        if libc::signal(signal, note as *const () as libc::sighandler_t) == libc::SIG_IGN {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
}

/// An idle process in our group. Nothing else tells a signal to the whole group, which the program
/// has had too, from one to us alone.
struct Witness(Option<Child>);

impl Witness {
    fn start() -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "ulimit -c 0; exec cat"]);
        shell.stdin(Stdio::piped()).stdout(Stdio::null());
        Self(shell.stderr(Stdio::null()).spawn().ok())
    }

    /// Waiting closes its input, so it ends either way.
    fn was_hit(self) -> bool {
        let status = self.0.and_then(|mut process| process.wait().ok());
        status.is_some_and(|status| status.signal().is_some())
    }
}
