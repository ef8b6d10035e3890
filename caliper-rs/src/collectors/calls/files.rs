//! I/O by file, in tables of a fixed size that need no lock.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::hash::BuildHasher;
use std::io::Write;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

use caliper_data::profile::files::{self, FileUse, OTHER_FILES};

use crate::os::clock;
use crate::recorder::intern::{Tallies, Tally};

/// Further files share the first entry.
const FILES: usize = 1 << INDEX_BITS;
const INDEX_BITS: u32 = 12;
const TRIES: usize = 32;
/// A longer name loses its start.
const NAME_BYTES: usize = 255;
/// A descriptor may be closed unseen, as by `freopen`. So its name is looked up again after this many ticks.
const TRUSTED_TICKS: u64 = 1 << 26;
/// It stands for events and timers, which are no I/O.
const NO_FILE: usize = FILES - 1;

static ALL: [File; FILES] = [const { File::new() }; FILES];
/// By descriptor: the tick of the lookup, with the file's index in its lowest bits.
static OPEN: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; _];

struct File {
    /// Of the name. 0 while the entry is free.
    hash: AtomicU64,
    length: AtomicU8,
    name: [AtomicU8; NAME_BYTES],
    tallies: Tallies,
}

impl File {
    const fn new() -> Self {
        Self {
            hash: AtomicU64::new(0),
            length: AtomicU8::new(0),
            name: [const { AtomicU8::new(0) }; _],
            tallies: Tallies::new(),
        }
    }
}

pub fn tallies(descriptor: c_int) -> Option<&'static Tallies> {
    let (open, now) = (OPEN.get(descriptor as usize), clock::now());
    let known = open
        .map(|it| it.load(Relaxed))
        .filter(|&it| now.abs_diff(it) < TRUSTED_TICKS);
    let index = known.map(|it| it as usize % FILES).unwrap_or_else(|| {
        let index = look_up(descriptor);
        open.inspect(|it| it.store(now >> INDEX_BITS << INDEX_BITS | index as u64, Relaxed));
        index
    });
    (index != NO_FILE).then(|| &ALL[index].tallies)
}

pub extern "C" fn forget(descriptor: c_int) {
    OPEN.get(descriptor as usize)
        .inspect(|it| it.store(0, Relaxed));
}

#[inline(never)]
fn look_up(descriptor: c_int) -> usize {
    let (mut link, mut name) = ([0_u8; 48], [0_u8; 1024]);
    let _ = write!(&mut link[..], "/proc/thread-self/fd/{descriptor}");
    // SAFETY: the link ends in zeros, and the call stays within `name`.
    let length =
        unsafe { libc::readlink(link.as_ptr().cast(), name.as_mut_ptr().cast(), name.len()) };
    match &name[..usize::try_from(length).unwrap_or(0)] {
        [] => 0,
        name if name.starts_with(b"anon_inode:") => NO_FILE,
        name if name.starts_with(b"pipe:") => index_of(b"<pipes>"),
        name if name.starts_with(b"socket:") => index_of(b"<sockets>"),
        name => index_of(name.strip_suffix(b" (deleted)").unwrap_or(name)),
    }
}

fn index_of(name: &[u8]) -> usize {
    let hash = foldhash::quality::FixedState::default().hash_one(name) | 1;
    let is_its = |&index: &usize| {
        let file = &ALL[index];
        let before = file.hash.compare_exchange(0, hash, Relaxed, Relaxed);
        if before.is_ok() {
            let end = &name[name.len().saturating_sub(NAME_BYTES)..];
            file.name
                .iter()
                .zip(end)
                .for_each(|(to, &byte)| to.store(byte, Relaxed));
            file.length.store(end.len() as u8, Release);
        }
        before.is_ok() || before == Err(hash)
    };
    let mut places = (0..TRIES).map(|step| 1 + ((hash >> 32) as usize + step) % (FILES - 2));
    places.find(is_its).unwrap_or(0)
}

/// Entries that were never used stay untouched, and take no memory.
fn used() -> impl Iterator<Item = &'static File> {
    ALL[..1]
        .iter()
        .chain(ALL.iter().filter(|file| file.hash.load(Relaxed) != 0))
}

pub fn clear() {
    used().for_each(|file| file.tallies.clear());
}

pub fn read() -> Vec<FileUse> {
    let describe = |file: &File| {
        let name = file.name[..file.length.load(Acquire).into()].iter();
        let name =
            String::from_utf8_lossy(&Vec::from_iter(name.map(|it| it.load(Relaxed)))).into_owned();
        let sum = |tally| file.tallies.get(tally) as f64;
        FileUse {
            name: if name.is_empty() {
                OTHER_FILES.to_owned()
            } else {
                name
            },
            ranks: 1,
            bytes_read: sum(Tally::BytesRead),
            bytes_written: sum(Tally::BytesWritten),
            reads: sum(Tally::Reads),
            writes: sum(Tally::Writes),
            seconds: sum(Tally::IoNanoseconds) / 1e9,
        }
    };
    let mut all = Vec::new();
    let busy = used().map(describe).filter(|it| it.reads + it.writes > 0.0);
    files::merge(&mut all, &Vec::from_iter(busy));
    all
}
