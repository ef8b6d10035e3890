//! A row for each rank and path: `rank`, `name`, `path`, every column, and the format version.

mod numbers;
mod read;
mod sheet;

use std::io::Write;

use anyhow::Result;

use crate::profile::{Data, Header, has_mpi_prefix};
use crate::text::for_spreadsheet;

pub use read::{check_start, read};

const RANK: &str = "rank";
const PATH: &str = "path";
const LABELS: [&str; 3] = [RANK, "name", PATH];
/// A column, since CSV has no other place. A table that was made by hand may lack it.
const VERSION_HEADING: &str = "caliper-rs.format";
const VERSION: u32 = 1;
/// 1 for an MPI call. It is written only if the names would mislead.
const MPI_HEADING: &str = "caliper-rs.mpi";

pub fn write(out: &mut dyn Write, data: &Data) -> Result<()> {
    let Header { tree, columns, .. } = &data.header;
    let label = |(path, _)| {
        let texts = [tree.name(path), &tree.path_text(path)];
        (path, texts.map(for_spreadsheet))
    };
    let paths: Vec<_> = tree.preorder().into_iter().map(label).collect();
    let mut writer = csv::Writer::from_writer(out);
    let misleads = |path| tree.is_mpi_call(path) != has_mpi_prefix(tree.name(path));
    let mpi_heading = (0..tree.len()).any(misleads).then_some(MPI_HEADING);
    let headings = LABELS.into_iter().chain(columns.iter().map(String::as_str));
    let headings = headings.chain(mpi_heading);
    writer
        .write_record(headings.chain([VERSION_HEADING]).map(for_spreadsheet))
        .map_err(plain)?;
    for lane in data.ranks() {
        for (path, [name, text]) in &paths {
            let mpi = mpi_heading.map(|_| u8::from(tree.is_mpi_call(*path)));
            writer
                .serialize((
                    lane.rank,
                    name,
                    text,
                    lane.row(*path),
                    mpi.as_slice(),
                    VERSION,
                ))
                .map_err(plain)?;
        }
    }
    Ok(writer.flush()?)
}

/// Unwraps an I/O error, so that a closed pipe is seen as one.
fn plain(error: csv::Error) -> anyhow::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => std::io::Error::new(cause.kind(), error).into(),
        _ => error.into(),
    }
}
