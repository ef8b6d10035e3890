//! The content of an input, unpacked.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_GIB: u64 = 4;
/// Copying a larger file into memory would take a third of a command's time.
const MAPPED_FROM_BYTES: u64 = 1 << 24;

pub type Bytes = Box<dyn Deref<Target = [u8]>>;

pub fn read(path: &Path) -> Result<Bytes> {
    let bytes = if path == "-" {
        read_limited(std::io::stdin(), 0)?
    } else {
        read_file(&File::open(path)?)?
    };
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    read_limited(flate2::read::MultiGzDecoder::new(&bytes[..]), 0)
        .context("cannot unpack this gzip file")
}

#[allow(unsafe_code)]
fn read_file(file: &File) -> Result<Bytes> {
    let length = file.metadata()?.len();
    if !(MAPPED_FROM_BYTES..=MAX_GIB << 30).contains(&length) {
        return read_limited(file, length);
    }
    // SAFETY: the bytes must not change while mapped. Profiles are replaced by renaming, and
    // traces only grow.
    Ok(Box::new(unsafe { memmap2::Mmap::map(file) }?))
}

fn read_limited(source: impl Read, expected_bytes: u64) -> Result<Bytes> {
    let limit = MAX_GIB << 30;
    let mut bytes = Vec::new();
    if expected_bytes <= limit {
        bytes.reserve_exact(expected_bytes as usize);
        source.take(limit + 1).read_to_end(&mut bytes)?;
    }
    ensure!(
        expected_bytes.max(bytes.len() as u64) <= limit,
        "larger than the limit of {MAX_GIB} GiB; record fewer regions or use per-rank files"
    );
    Ok(Box::new(bytes))
}
