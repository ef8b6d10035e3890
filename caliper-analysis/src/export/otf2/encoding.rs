//! OTF2's bytes: records in chunks, and the anchor file. The layout is that of OTF2 3.0, inferred
//! from what its own writer produces.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};

/// The least that OTF2 allows: a reader holds one chunk for each thread.
const EVENT_CHUNK: usize = 256 << 10;
const DEFINITION_CHUNK: usize = 4 << 20;
/// A chunk's mark, then the one for little-endian numbers.
const CHUNK_START: [u8; 2] = [0x03, 0x42];
const FILE_END: [u8; 2] = [0x02, 0x01];
const HEADER_BYTES: usize = CHUNK_START.len() + 2 * size_of::<u64>();
const TIMESTAMP: u8 = 5;
const TIMESTAMP_BYTES: usize = 1 + size_of::<u64>();
/// As a number, "undefined"; as a record's length, "eight bytes follow".
const ESCAPE: u8 = 0xff;

#[derive(Clone, Copy)]
pub enum Field<'a> {
    Byte(u8),
    Number(u64),
    Undefined,
    Text(&'a str),
}

impl Field<'_> {
    pub fn index(index: usize) -> Self {
        Self::Number(index as u64)
    }

    fn append_to(self, bytes: &mut Vec<u8>) {
        match self {
            Self::Byte(byte) => bytes.push(byte),
            Self::Number(number) => {
                let length = (u64::BITS - number.leading_zeros()).div_ceil(8);
                bytes.push(length as u8);
                bytes.extend(&number.to_le_bytes()[..length as usize]);
            }
            Self::Undefined => bytes.push(ESCAPE),
            Self::Text(text) => {
                bytes.extend(text.replace('\0', r"\u{0}").as_bytes());
                bytes.push(0);
            }
        }
    }
}

/// The type of a record.
#[derive(Clone, Copy)]
pub enum Kind {
    /// Its length comes before its fields.
    Sized(u8),
    /// One of the oldest events, with a single number and no length.
    Bare(u8),
}

/// A file of events or of definitions.
pub struct Records {
    file: File,
    chunk_size: usize,
    /// Without its header.
    chunk: Vec<u8>,
    record: Vec<u8>,
    /// The time of the chunk's latest event.
    time: Option<u64>,
    events: u64,
    events_before_chunk: u64,
    count: u64,
}

impl Records {
    pub fn of_events(path: &Path) -> Result<Self> {
        Self::create(path, EVENT_CHUNK)
    }

    pub fn of_definitions(path: &Path) -> Result<Self> {
        Self::create(path, DEFINITION_CHUNK)
    }

    fn create(path: &Path, chunk_size: usize) -> Result<Self> {
        Ok(Self {
            file: File::create_new(path)?,
            chunk_size,
            chunk: Vec::new(),
            record: Vec::new(),
            time: None,
            events: 0,
            events_before_chunk: 0,
            count: 0,
        })
    }

    pub fn define(&mut self, kind: Kind, fields: &[Field]) -> Result<()> {
        self.prepare(kind, fields)?;
        self.chunk.extend(&self.record);
        Ok(())
    }

    pub fn event(&mut self, time: u64, kind: Kind, fields: &[Field]) -> Result<()> {
        self.prepare(kind, fields)?;
        if self.time.replace(time) != Some(time) {
            self.chunk.push(TIMESTAMP);
            self.chunk.extend(time.to_le_bytes());
        }
        self.chunk.extend(&self.record);
        self.events += 1;
        Ok(())
    }

    /// Returns how many records there are.
    pub fn finish(mut self) -> Result<u64> {
        self.chunk.extend(FILE_END);
        self.write_chunk()?;
        Ok(self.count)
    }

    /// Encodes a record, and sees that the chunk has room for it.
    fn prepare(&mut self, kind: Kind, fields: &[Field]) -> Result<()> {
        let record = &mut self.record;
        record.clear();
        fields.iter().for_each(|field| field.append_to(record));
        let length = record.len();
        match kind {
            Kind::Bare(number) => record.insert(0, number),
            Kind::Sized(number) if length < ESCAPE.into() => {
                record.splice(..0, [number, length as u8]);
            }
            Kind::Sized(number) => {
                let length = (length as u64).to_le_bytes();
                record.splice(..0, [number, ESCAPE].into_iter().chain(length));
            }
        }
        let needed = HEADER_BYTES + TIMESTAMP_BYTES + record.len() + FILE_END.len();
        ensure!(
            needed < self.chunk_size,
            "a name or a communicator takes {length} bytes, which is too long for OTF2; \
             export fewer ranks with --ranks, or use another format"
        );
        if self.chunk.len() + needed >= self.chunk_size {
            self.chunk.resize(self.chunk_size - HEADER_BYTES, 0);
            self.write_chunk()?;
        }
        self.count += 1;
        Ok(())
    }

    fn write_chunk(&mut self) -> Result<()> {
        let (first, last) = (self.events_before_chunk + 1, self.events);
        let header = [&CHUNK_START[..], &first.to_le_bytes(), &last.to_le_bytes()];
        self.file.write_all(&header.concat())?;
        self.file.write_all(&self.chunk)?;
        self.chunk.clear();
        (self.time, self.events_before_chunk) = (None, last);
        Ok(())
    }
}

/// The file that readers are given.
pub fn anchor(locations: usize, definitions: u64, creator: &str, identifier: u64) -> Vec<u8> {
    const LAYOUT_VERSIONS: [u8; 2] = [3, 2];
    const LIBRARY_VERSION: [u8; 3] = [3, 0, 0];
    const PLAIN_FILES_UNCOMPRESSED: [u8; 2] = [1, 1];
    let (machine, description) = (b"\0", b"\0");
    let [properties, snapshots, thumbnails] = [0_u32.to_le_bytes(); 3];
    [
        &CHUNK_START[..],
        b"OTF2\0",
        &LAYOUT_VERSIONS,
        &LIBRARY_VERSION,
        &(EVENT_CHUNK as u64).to_le_bytes(),
        &(DEFINITION_CHUNK as u64).to_le_bytes(),
        &PLAIN_FILES_UNCOMPRESSED,
        &(locations as u64).to_le_bytes(),
        &definitions.to_le_bytes(),
        machine,
        creator.as_bytes(),
        b"\0",
        description,
        &properties,
        &identifier.to_le_bytes(),
        &snapshots,
        &thumbnails,
        &FILE_END,
        b"\0",
    ]
    .concat()
}
