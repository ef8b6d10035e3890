//! Messages to the user.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, AsRawFd};

/// Prints to stderr in one write, so that ranks do not interleave. A closed stderr is ignored.
pub fn tell(message: impl std::fmt::Display) {
    let line = format!("caliper: {message}\n");
    let _ = unlocked(std::io::stderr()).and_then(|mut stream| stream.write_all(line.as_bytes()));
}

/// A standard stream without std's lock, which a thread of the program may hold for good.
pub fn unlocked(stream: impl AsFd) -> std::io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// `None` unless the stream is a terminal that knows its size.
pub fn columns(stream: impl AsFd) -> Option<usize> {
    // SAFETY: the call only fills `size`, which is plain numbers.
    let size = unsafe {
        let mut size: libc::winsize = std::mem::zeroed();
        libc::ioctl(stream.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &raw mut size);
        size
    };
    (size.ws_col > 0).then_some(size.ws_col.into())
}
