//! Runs a program as if nothing stood between it and its caller.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// A terminal sends these to the program itself, and a second one would make mpirun skip its clean-up.
const IGNORED: [c_int; 2] = [libc::SIGINT, libc::SIGQUIT];
/// A batch system may send these to us alone.
const PASSED_ON: [c_int; 4] = [libc::SIGTERM, libc::SIGHUP, libc::SIGUSR1, libc::SIGUSR2];

static CHILD: AtomicI32 = AtomicI32::new(0);

/// Returns the exit code, which after a signal is a shell's: 128 plus its number.
pub fn run(command: &mut Command) -> io::Result<i32> {
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, Relaxed);
    let ignored = IGNORED.map(|signal| (signal, libc::SIG_IGN));
    let passed_on = PASSED_ON.map(|signal| (signal, pass_on as *const () as libc::sighandler_t));
    for (signal, handler) in ignored.into_iter().chain(passed_on) {
        // SAFETY: the handler only loads an atomic and calls `kill`, which a handler may do.
        unsafe { libc::signal(signal, handler) };
    }
    let status = child.wait();
    CHILD.store(0, Relaxed);
    status.map(|status| {
        status
            .code()
            .unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
    })
}

extern "C" fn pass_on(signal: c_int) {
    if let child @ 1.. = CHILD.load(Relaxed) {
        // SAFETY: it touches no memory.
        unsafe { libc::kill(child, signal) };
    }
}
