//! Lets the processes of a host see what others are recording, with no file to clean up.
//!
//! A mark is a shared lock on one byte of the root folder, at an offset made of a topic's hash and
//! the process's number. It blocks nobody, and the kernel drops it when the process ends. Where
//! there are no such locks, no mark is ever seen.
#![allow(unsafe_code)]

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::process;

/// Linux numbers its processes below this.
const PROCESSES: i64 = 1 << 22;

/// What a mark is about.
#[derive(Clone, Copy)]
pub struct Topic(i64);

/// A mark that ends when this is dropped.
pub struct Turn {
    _root: Option<File>,
}

impl Topic {
    pub fn of(what: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        what.hash(&mut hasher);
        Self((hasher.finish() >> 24) as i64 * PROCESSES)
    }

    /// Until `root`, which is the root folder, is closed.
    pub fn mark_through(self, root: &File) {
        set(root, self.of_process(std::process::id()));
    }

    /// `None` if another process has a turn. Two that ask at once may both be refused.
    pub fn take_turn(self) -> Option<Turn> {
        let root = File::open("/").ok();
        let is_refused = root.as_ref().is_some_and(|root| {
            set(root, self.of_process(std::process::id()));
            is_set(root, self.of_all())
        });
        (!is_refused).then_some(Turn { _root: root })
    }

    pub fn is_marked(self) -> bool {
        File::open("/").is_ok_and(|root| is_set(&root, self.of_all()))
    }

    pub fn is_marked_by_ancestor(self) -> bool {
        let is_holder =
            |root: &File| process::ancestors().any(|it| is_set(root, self.of_process(it)));
        File::open("/").is_ok_and(|root| is_set(&root, self.of_all()) && is_holder(&root))
    }

    fn of_all(self) -> Range<i64> {
        self.0..self.0 + PROCESSES
    }

    fn of_process(self, process: u32) -> Range<i64> {
        let offset = self.0 + i64::from(process) % PROCESSES;
        offset..offset + 1
    }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn set(root: &File, bytes: Range<i64>) {
    request(root, libc::F_OFD_SETLK, libc::F_RDLCK, bytes);
}

/// Leaves out what was set through `root` itself.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn is_set(root: &File, bytes: Range<i64>) -> bool {
    request(root, libc::F_OFD_GETLK, libc::F_WRLCK, bytes) == libc::F_RDLCK
}

/// Returns the kind of lock that the kernel has left in the request.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn request(root: &File, command: i32, kind: i32, bytes: Range<i64>) -> i32 {
    let mut request = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: bytes.start,
        l_len: bytes.end - bytes.start,
        l_pid: 0,
    };
    // SAFETY: the kernel reads and writes only `request`.
    unsafe {
        libc::fcntl(
            std::os::fd::AsRawFd::as_raw_fd(root),
            command,
            &raw mut request,
        )
    };
    request.l_type.into()
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn set(_: &File, _: Range<i64>) {}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn is_set(_: &File, _: Range<i64>) -> bool {
    false
}
