//! Messages to the user.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;

/// Prints to stderr in one write, so that ranks do not interleave. A closed stderr is ignored.
pub fn tell(message: impl std::fmt::Display) {
    let line = format!("caliper: {message}\n");
    let _ = unlocked(std::io::stderr()).and_then(|mut stream| stream.write_all(line.as_bytes()));
}

/// A standard stream without std's lock, which a thread of the program may hold for good.
pub fn unlocked(stream: impl AsFd) -> std::io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}
