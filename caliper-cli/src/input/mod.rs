//! The one place where a command's argument becomes a profile.

mod folder;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use caliper::__private::data::Data;
use caliper::__private::format;

use crate::convert::{self, FileFormat};
use crate::output;
use crate::profile::Profile;

pub use folder::merge;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_GIB: u64 = 4;

/// Loads a profile, and tells the user its notes.
pub fn load(path: &Path) -> Result<Profile> {
    let profile = load_silently(path)?;
    tell_notes(&profile);
    Ok(profile)
}

pub fn load_all(paths: &[PathBuf]) -> Result<Vec<Profile>> {
    paths.iter().map(|path| load(path)).collect()
}

/// For a command that shows the notes itself.
pub fn load_silently(path: &Path) -> Result<Profile> {
    let data = if path.is_dir() {
        merge(&[path.to_owned()])?
    } else {
        read_file(path)?
    };
    let profile = Profile::new(label(path), data);
    ensure!(
        !profile.tree().is_empty() && profile.ranks() > 0,
        "{}: the profile holds no regions; check that the program entered one while recording",
        profile.label
    );
    Ok(profile)
}

pub fn tell_notes(profile: &Profile) {
    for note in profile.notes() {
        output::tell(&format!("{}: note: {note}", profile.label));
    }
}

fn label(path: &Path) -> String {
    if path == "-" {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

fn read_file(path: &Path) -> Result<Data> {
    let parse = |bytes: Vec<u8>| match FileFormat::of(path) {
        Some(FileFormat::Folded) => convert::folded::read(&bytes),
        Some(FileFormat::Csv) => convert::csv::read(&bytes),
        Some(FileFormat::Dot) => {
            anyhow::bail!("a DOT file is a drawing; name the profile that it was made from")
        }
        _ => Ok(format::read(&bytes)?),
    };
    read_bytes(path)
        .and_then(parse)
        .with_context(|| label(path))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = if path == "-" {
        read_limited(std::io::stdin(), 0)?
    } else {
        let file = std::fs::File::open(path)?;
        read_limited(&file, file.metadata()?.len())?
    };
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    read_limited(flate2::read::MultiGzDecoder::new(&bytes[..]), 0)
        .context("cannot unpack this gzip file")
}

fn read_limited(source: impl Read, expected_bytes: u64) -> Result<Vec<u8>> {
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
    Ok(bytes)
}
