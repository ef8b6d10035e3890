//! The content of an input, unpacked. What is no input of ours is refused before it fills the memory.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use memmap2::Mmap;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_GIB: u64 = 4;
const MAX_BYTES: u64 = MAX_GIB << 30;
const TOO_LARGE: &str = "record fewer regions or use per-rank files";
/// Copying a larger file into memory would take a third of a command's time.
const MAPPED_FROM_BYTES: u64 = 1 << 24;
const RELEASE_INTERVAL: Duration = Duration::from_millis(10);
/// This much is looked at before the rest is read.
const START_BYTES: u64 = 1 << 18;
/// After each such piece of a gzip file, its whole size is estimated.
const PIECE_BYTES: u64 = 1 << 24;

pub type Bytes = Box<dyn Deref<Target = [u8]>>;
/// Judges the start of a content that goes on.
type Check<'a> = &'a dyn Fn(&[u8]) -> Result<()>;

/// For a profile in the format that `path` suggests.
pub fn read(path: &Path) -> Result<Bytes> {
    read_checked(path, &|start| super::check_start(path, start))
}

pub fn read_checked(path: &Path, check: Check) -> Result<Bytes> {
    let check_unless_packed = |start: &[u8]| match start.starts_with(&GZIP_MAGIC) {
        true => Ok(()),
        false => check(start),
    };
    let bytes = if path == "-" {
        read_stream(std::io::stdin(), &check_unless_packed)?
    } else {
        read_file(&File::open(path)?, &check_unless_packed)?
    };
    match bytes.starts_with(&GZIP_MAGIC) {
        true => unpack(&bytes, check),
        false => Ok(bytes),
    }
}

#[allow(unsafe_code)]
fn read_file(file: &File, check: Check) -> Result<Bytes> {
    let facts = file.metadata()?;
    ensure!(!facts.is_dir(), "this is a folder; name a file");
    ensure!(
        facts.len() <= MAX_BYTES,
        "its {} are above the limit of {MAX_GIB} GiB; {TOO_LARGE}",
        gibibytes(facts.len() as f64)
    );
    if facts.len() < MAPPED_FROM_BYTES {
        return read_stream(file, check);
    }
    // SAFETY: the bytes must not change while mapped. Profiles are replaced by renaming, and
    // traces only grow.
    let bytes = unsafe { Mmap::map(file) }?;
    check(bytes.get(..START_BYTES as usize).unwrap_or(&bytes))?;
    Ok(Box::new(Mapped::new(bytes)))
}

/// A mapped file of which only the pages that were read lately count as this process's memory.
struct Mapped {
    bytes: Arc<Mmap>,
    /// Dropping it ends the thread that gives the pages back.
    _in_use: mpsc::Sender<()>,
}

impl Mapped {
    #[allow(unsafe_code)]
    fn new(bytes: Mmap) -> Self {
        let (bytes, (_in_use, end)) = (Arc::new(bytes), mpsc::channel());
        let pages = bytes.clone();
        std::thread::spawn(move || {
            while end.recv_timeout(RELEASE_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                // SAFETY: nothing was written, so the same bytes come back from the file's cache.
                let _ = unsafe { pages.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
            }
        });
        Self { bytes, _in_use }
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

fn read_stream(mut source: impl Read, check: Check) -> Result<Bytes> {
    let mut bytes = Vec::new();
    if append(&mut source, START_BYTES, &mut bytes)? {
        check(&bytes)?;
        ensure!(
            !append(&mut source, MAX_BYTES + 1 - START_BYTES, &mut bytes)?,
            "it is larger than the limit of {MAX_GIB} GiB; {TOO_LARGE}"
        );
    }
    Ok(Box::new(bytes))
}

/// The format states the size only modulo 4 GiB, so it is estimated from what has been unpacked.
fn unpack(packed: &[u8], check: Check) -> Result<Bytes> {
    const BROKEN: &str = "this gzip file is damaged or cut short, so copy it again";
    let (mut source, mut bytes) = (MultiGzDecoder::new(packed), Vec::new());
    if append(&mut source, START_BYTES, &mut bytes).context(BROKEN)? {
        check(&bytes).context("once unpacked")?;
    }
    while append(&mut source, PIECE_BYTES, &mut bytes).context(BROKEN)? {
        let share = 1.0 - source.get_ref().len() as f64 / packed.len() as f64;
        let expected = bytes.len() as f64 / share;
        if expected > MAX_BYTES as f64 {
            bail!(
                "it unpacks to about {}, above the limit of {MAX_GIB} GiB; {TOO_LARGE}",
                gibibytes(expected)
            );
        }
    }
    Ok(Box::new(bytes))
}

/// Returns whether the source had all `count` bytes.
fn append(source: &mut impl Read, count: u64, bytes: &mut Vec<u8>) -> std::io::Result<bool> {
    Ok(source.take(count).read_to_end(bytes)? as u64 == count)
}

fn gibibytes(bytes: f64) -> String {
    format!("{:.1} GiB", bytes / f64::from(1 << 30))
}
