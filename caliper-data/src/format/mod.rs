//! Profiles to and from files. Each format's writer stands beside its reader.
//!
//! Writing goes through a `Layout`, which fixes the order of paths and columns. Reading goes
//! through an `Assembly`, which turns rows into lanes. The formats themselves are only syntax.

mod assembly;
mod cali;
#[cfg(feature = "tools")]
pub mod csv;
mod details;
#[cfg(feature = "tools")]
pub mod dot;
#[cfg(feature = "tools")]
pub mod folded;
#[cfg(feature = "tools")]
pub mod foreign;
mod json;
mod layout;
mod meaning;
mod names;
mod number;
mod syntax;
mod whole_file;
mod writer;

pub use cali::write_spot;
pub use names::is_taken_column;
pub use whole_file::{WholeFile, despite_removal};
pub use writer::{Writer, write};

use crate::error::{Error, error};
use crate::profile::Data;

/// The syntax of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    JsonSplit,
    Cali,
}

/// Which columns a file gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Columns {
    /// All of the header's.
    Ours,
    /// Exactly Caliper's, since Hatchet subtracts only equal sets of columns.
    Caliper { inclusive: bool, calls: bool },
}

/// Reads a json-split or `.cali` profile, ours or Caliper's.
pub fn read(bytes: &[u8]) -> Result<Data, Error> {
    read_columns(bytes, &[])
}

/// Like [`read`], in much less time and memory where it can leave out all but the `wanted`
/// columns: in our own files, if they have all of those. `time error` stays with `time`, since
/// it tells which times are estimates.
pub fn read_columns(bytes: &[u8], wanted: &[&str]) -> Result<Data, Error> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    match recognise(bytes)? {
        Format::JsonSplit => json::read(bytes, wanted),
        Format::Cali => cali::read(bytes, wanted),
    }
}

/// The format of a file that starts like this.
pub fn recognise(start: &[u8]) -> Result<Format, Error> {
    let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start);
    let cause = match start.trim_ascii_start() {
        [b'{', ..] => return Ok(Format::JsonSplit),
        text if text.starts_with(b"__rec=") => return Ok(Format::Cali),
        [b'[', ..] => {
            "line 1: this JSON is a list, not a profile; \
             with Caliper, use output.format=json-split in place of json"
        }
        _ => {
            check_text(start)?;
            "line 1: this is neither a json-split nor a .cali profile, nor from pprof or perf script; \
             record one with CALI_CONFIG=hatchet-region-profile, or end a table's name in .csv"
        }
    };
    Err(error(cause))
}

/// Refuses a file whose first bytes show that it holds no text.
pub fn check_text(start: &[u8]) -> Result<(), Error> {
    Err(error(match start.trim_ascii_start() {
        [] => "the file is empty; check that the program that wrote it ran to its end",
        [0x1f, 0x8b, ..] => "the file is compressed; unpack it with gunzip",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the file is UTF-16 text; save it as UTF-8",
        [b'P', b'K', 3, 4, ..] => "the file is a workbook or a zip archive; save its table as CSV",
        [0, 0, 0, 0, ..] => {
            "it starts with zero bytes, not with text; a crash or a full disk can leave such a \
             file: copy or record it again"
        }
        _ => return Ok(()),
    }))
}

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The fix for a file that breaks its format's rules.
const DAMAGED: &str = "the file is damaged: copy or record it again";

/// The fix for a file that ends too early.
const CUT_SHORT: &str = "the file is cut short: copy it again, or check that the disk was not full";
