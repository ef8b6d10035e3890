//! A thread's events. Each starts with a varint: the ticks since the one before, times four, plus
//! its kind.

use postcard::ser_flavors::Flavor;

use super::{Record, TaskRecord};

const LEAVE: u64 = 0;
const ENTER: u64 = 1;
const SWITCH: u64 = 2;
const RECORD: u64 = 3;

/// The first three change the thread's path, whose ancestors are the regions that are open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event<'a> {
    /// To the parent of the current path.
    Leave,
    /// A visit of this path begins, or a poll of a future.
    Enter(u32),
    /// To this path, without a visit: a context begins or ends.
    Switch(u32),
    /// An encoded [`Record`].
    Record(&'a [u8]),
}

impl Event<'_> {
    /// The most that [`write`](Self::write) puts out.
    #[inline(always)]
    pub const fn max_bytes(self) -> usize {
        match self {
            Self::Record(bytes) => 20 + bytes.len(),
            _ => 15,
        }
    }

    /// The bytes and their number, if each varint can be padded to two bytes. That needs no loop.
    #[inline(always)]
    pub fn short_form(self, elapsed: u64) -> Option<([u8; 4], usize)> {
        let (kind, path, length) = match self {
            Self::Leave => (LEAVE, 0, 2),
            Self::Enter(path) => (ENTER, path, 4),
            Self::Switch(_) | Self::Record(_) => return None,
        };
        (elapsed < 1 << 12 && path < 1 << 14).then(|| {
            let both = (elapsed << 2 | kind) as u32 | path << 16;
            // Adding the upper seven bits of each half to themselves moves them up by one.
            (
                ((both + (both & 0x3f80_3f80)) | 0x0080_0080).to_le_bytes(),
                length,
            )
        })
    }

    #[inline(always)]
    pub fn write(self, elapsed: u64, mut put: impl FnMut(u8)) {
        let (kind, argument) = match self {
            Self::Leave => (LEAVE, None),
            Self::Enter(path) => (ENTER, Some(path.into())),
            Self::Switch(path) => (SWITCH, Some(path.into())),
            Self::Record(bytes) => (RECORD, Some(bytes.len() as u64)),
        };
        write_varint(elapsed << 2 | kind, &mut put);
        if let Some(argument) = argument {
            write_varint(argument, &mut put);
        }
        if let Self::Record(bytes) = self {
            bytes.iter().copied().for_each(put);
        }
    }
}

#[inline(always)]
fn write_varint(mut value: u64, put: &mut impl FnMut(u8)) {
    while value >= 0x80 {
        put(value as u8 | 0x80);
        value >>= 7;
    }
    put(value as u8);
}

impl Record {
    /// `None` if it does not fit.
    pub fn encode<'a>(&self, room: &'a mut [u8]) -> Option<&'a [u8]> {
        postcard::to_slice(self, room).ok().map(|used| &*used)
    }

    /// `None` for a kind that this version does not know.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

/// The events in the tail of one block, each with the ticks since the one before.
pub struct Events<'a>(pub &'a [u8]);

impl Events<'_> {
    #[inline]
    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for (position, byte) in self.0.iter().take(10).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * position);
            if *byte < 0x80 {
                self.0 = &self.0[position + 1..];
                return Some(value);
            }
        }
        None
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = (u64, Event<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let head = self.varint()?;
        let event = match head & 3 {
            LEAVE => Event::Leave,
            ENTER => Event::Enter(self.varint()?.try_into().ok()?),
            SWITCH => Event::Switch(self.varint()?.try_into().ok()?),
            _ => {
                let length = self.varint()?.try_into().ok()?;
                Event::Record(self.0.split_off(..length)?)
            }
        };
        Some((head >> 2, event))
    }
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
