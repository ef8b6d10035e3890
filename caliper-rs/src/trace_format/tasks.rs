//! What a thread notes about tasks.
//!
//! `Start`, `Continue`, `Wait` and `Suspend` each open a frame on the thread, which `End` closes.
//! The innermost frame tells on whose behalf the thread acts. Tasks and groups are numbered
//! uniquely within a process; group 0 is none.

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use super::Record;

/// The types of tasks that have no name of their own.
pub const JOINED_TYPE: &str = "<join>";
pub const SPAWNED_TYPE: &str = "<spawn>";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TaskRecord {
    /// Defines the thread's next task type, counted from 0.
    Type(String),
    Create {
        task: u64,
        kind: u32,
        group: u64,
        priority: i64,
        iteration: Option<u64>,
    },
    /// The task that this thread created last starts only after `task` has ended.
    After {
        task: u64,
    },
    Start {
        task: u64,
    },
    /// The code that opened `group` goes on here: the body of a scope has moved to a worker.
    Continue {
        group: u64,
    },
    /// Blocked until all tasks of `group` have ended.
    Wait {
        group: u64,
    },
    /// The open wait is for `task` too.
    Await {
        task: u64,
    },
    /// Blocked while the body of `group` runs, which is no wait for tasks.
    Suspend {
        group: u64,
    },
    End,
}

impl TaskRecord {
    /// Enough for all but a type.
    pub const MAX_BYTES: usize = 48;

    /// The same bytes as [`Record::encode`] gives, without its call of `memcpy` for each number.
    #[inline(always)]
    pub fn encode(self, room: &mut [u8; Self::MAX_BYTES]) -> Option<&[u8]> {
        let length = postcard::serialize_with_flavor(&Record::Task(self), ByteByByte(room, 0));
        room.get(..length.ok()?)
    }
}

struct ByteByByte<'a>(&'a mut [u8; TaskRecord::MAX_BYTES], usize);

impl Flavor for ByteByByte<'_> {
    type Output = usize;

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        let place = self.0.get_mut(self.1);
        *place.ok_or(postcard::Error::SerializeBufferFull)? = byte;
        self.1 += 1;
        Ok(())
    }

    fn finalize(self) -> postcard::Result<usize> {
        Ok(self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_record_fits_and_reads_back() {
        let record = TaskRecord::Create {
            task: u64::MAX,
            kind: u32::MAX,
            group: u64::MAX,
            priority: i64::MIN,
            iteration: Some(u64::MAX),
        };
        let mut room = [0; TaskRecord::MAX_BYTES];
        let bytes = record.clone().encode(&mut room).unwrap();
        assert_eq!(Record::decode(bytes), Some(Record::Task(record)));
    }
}
