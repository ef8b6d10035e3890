//! The file of one rank: a signature, then checksummed blocks. See `docs/reference/formats.md`.
//!
//! [`Block`] and [`Record`] are encoded by postcard, which numbers variants by position. To add
//! something, append a variant: older readers skip it. Any other change needs a new [`VERSION`].
//! That includes a new field in [`Source`] or [`Binary`], which profiles share.

mod events;
mod records;
mod tasks;

#[cfg(test)]
mod tests;

pub use events::{Event, Events};
pub use records::{Envelope, Intent, Operation, Record, Wanted};
pub use tasks::{Access, JOINED_TYPE, SPAWNED_TYPE, TaskRecord};

use serde::{Deserialize, Serialize};

use crate::error::{Error, error};
use crate::profile::activity::Binary;
use crate::profile::cores::Host;
use crate::profile::{Function, Source};
use crate::python::Line;

pub const MAGIC: &[u8; 8] = b"CALITRC\n";
pub const VERSION: u32 = 1;
pub const EXTENSION: &str = "trace";

/// Times are in the process's own ticks unless they say otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Block {
    /// The last one counts, since MPI may know better than the launcher.
    Process(Process),
    Moment(Moment),
    /// Numbered on from the earlier ones; 0 is the root.
    Paths(Vec<Path>),
    /// The block's tail continues the thread's [`Events`].
    Events {
        thread: u32,
    },
    Modules(Vec<Module>),
    Communicator(Communicator),
    Offset(Offset),
    MpiStarted {
        ticks: u64,
    },
    MpiEnding {
        ticks: u64,
    },
    /// Events so far that the size cap kept out.
    Dropped {
        events: u64,
    },
    /// Recording ended then. The tail is the rank's profile, as json-split.
    End {
        ticks: u64,
    },
    /// Of this rank, from the start until now. The last one counts.
    Cores(Host),
    /// The paths, by number, whose names are those of functions.
    Functions(Vec<(u32, Function)>),
    /// The end that follows is that of a run that was stopped, crashed or panicked.
    Partial,
    /// Numbered on from the earlier ones. A site's stack has each as its address plus one.
    PythonLines(Vec<Line>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub rank: u32,
    pub ranks: u32,
    pub job: String,
    pub host: String,
    pub command: String,
}

/// One moment on three clocks; the last two in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub ticks: u64,
    pub monotonic: i64,
    pub calendar: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    pub parent: u32,
    pub name: String,
    pub source: Option<Source>,
}

/// The program or a shared library, as it lay in memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub binary: Binary,
    /// Added to the file's addresses when it was loaded.
    pub bias: u64,
    pub start: u64,
    pub end: u64,
}

impl Module {
    pub fn holds(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address)
    }
}

/// What a handle means from `ticks` on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Communicator {
    pub ticks: u64,
    pub handle: u64,
    pub members: Group,
    /// Empty except in an intercommunicator.
    pub remote: Group,
    /// Tells it from others with the same groups. It is the same on all members, and 0 for the world.
    pub ordinal: u64,
}

/// World ranks in the communicator's order, as runs of a first rank and a length.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Group(pub Vec<(u32, u32)>);

impl Group {
    pub fn of(ranks: &[u32]) -> Self {
        let runs = ranks.chunk_by(|a, b| a.checked_add(1) == Some(*b));
        Self(runs.map(|run| (run[0], run.len() as u32)).collect())
    }

    pub fn ranks(&self) -> impl Iterator<Item = u32> {
        let runs = self.0.iter();
        runs.flat_map(|&(first, length)| first..first.saturating_add(length))
    }
}

/// At `monotonic` here, rank 0's monotonic clock was `ahead`, give or take half the round trip.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offset {
    pub monotonic: i64,
    pub ahead: i64,
    pub round_trip: i64,
}

pub fn signature() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

impl Block {
    /// Appends the length, the checksum, the block and its tail.
    pub fn write(&self, tail: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; 8]);
        // Writing to a vector cannot fail.
        let _ = postcard::to_io(self, &mut *out);
        out.extend_from_slice(tail);
        let (frame, body) = out[start..].split_at_mut(8);
        frame[..4].copy_from_slice(&(body.len() as u32).to_le_bytes());
        frame[4..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    }
}

/// The whole blocks of a file with their tails, up to its end or its first damage.
pub struct Blocks<'a> {
    rest: &'a [u8],
    /// Blocks of kinds that this version does not know.
    pub skipped: u64,
}

impl<'a> Blocks<'a> {
    pub fn of(file: &'a [u8]) -> Result<Self, Error> {
        let after_magic = file.strip_prefix(MAGIC);
        match after_magic.and_then(<[u8]>::split_first_chunk) {
            Some((version, rest)) => match u32::from_le_bytes(*version) {
                VERSION => Ok(Self { rest, skipped: 0 }),
                other => Err(error(format!(
                    "the trace has format version {other}, and this cali reads {VERSION}; \
                     update cali"
                ))),
            },
            // A job can be killed before it has written anything.
            None if signature().starts_with(file) => Ok(Self {
                rest: &[],
                skipped: 0,
            }),
            None => Err(error(
                "this is not a trace; record one with CALI_CONFIG=event-trace",
            )),
        }
    }

    pub fn unread_bytes(&self) -> usize {
        self.rest.len()
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = (Block, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (length, rest) = self.rest.split_first_chunk()?;
            let (checksum, rest) = rest.split_first_chunk()?;
            let (body, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            // A crash can leave zeros, which would pass as empty blocks.
            if body.is_empty() || crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
                return None;
            }
            self.rest = rest;
            match postcard::take_from_bytes(body) {
                Ok(block) => return Some(block),
                Err(_) => self.skipped += 1,
            }
        }
    }
}
