//! Keeps standard output for the result. UCX, which lies below many MPIs, prints its warnings there,
//! and they would spoil the JSON.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};

use libc::STDERR_FILENO;

/// The real standard output. From now on, what the process prints goes to standard error.
pub struct Reserved(Option<OwnedFd>);

impl Reserved {
    pub fn take() -> Self {
        let real = io::stdout().as_fd().try_clone_to_owned().ok();
        real.iter().for_each(|_| redirect(STDERR_FILENO));
        Self(real)
    }

    /// `print` must flush what it writes.
    pub fn lend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.iter().for_each(|real| redirect(real.as_raw_fd()));
        let result = print();
        self.0.iter().for_each(|_| redirect(STDERR_FILENO));
        result
    }
}

fn redirect(to: RawFd) {
    // SAFETY: a null stream means all of C's, and standard output stays an open descriptor.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::dup2(to, libc::STDOUT_FILENO);
    }
}
