//! A row for each rank and path: `rank`, `name`, `path`, every column, and the format version.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use crate::profile::{Data, Header, Kind, Lane, column, has_mpi_prefix};
use crate::text::{for_spreadsheet, from_spreadsheet, split_path};

const LABELS: [&str; 3] = ["rank", "name", "path"];
/// A column, since CSV has no other place. A table that was made by hand may lack it.
const VERSION_HEADING: &str = "caliper-rs.format";
const VERSION: u32 = 1;
/// 1 for an MPI call. It is written only if the names would mislead.
const MPI_HEADING: &str = "caliper-rs.mpi";
/// There is one number for each rank, path and column: at most 4 GB.
const MAX_VALUES: usize = 500_000_000;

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

struct Row {
    rank: u32,
    path: usize,
    values: Vec<f64>,
}

/// Where in a record each thing stands.
struct Layout {
    rank: Option<usize>,
    version: Option<usize>,
    mpi: Option<usize>,
    path: usize,
    values: Vec<usize>,
}

pub fn read(bytes: &[u8]) -> Result<Data> {
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(bytes);
    let headings = reader.headers()?.clone();
    let headings: Vec<&str> = headings
        .iter()
        .map(|heading| from_spreadsheet(heading.trim()))
        .collect();
    let find = |name| headings.iter().position(|heading| *heading == name);
    let (Some(path), Some(_)) = (find("path"), find(column::TIME)) else {
        bail!(
            "line 1: expected comma-separated columns \"path\" and \"time\", as cali convert writes"
        );
    };
    let is_value = |at: &usize| {
        !["", VERSION_HEADING, MPI_HEADING].contains(&headings[*at])
            && !LABELS.contains(&headings[*at])
    };
    let layout = Layout {
        rank: find("rank"),
        version: find(VERSION_HEADING),
        mpi: find(MPI_HEADING),
        path,
        values: (0..headings.len()).filter(is_value).collect(),
    };
    let mut header = Header {
        columns: layout
            .values
            .iter()
            .map(|&at| headings[at].to_owned())
            .collect(),
        ..Header::default()
    };
    let distinct: HashSet<_> = header.columns.iter().collect();
    ensure!(
        distinct.len() == header.columns.len(),
        "line 1: two columns have the same name; rename one"
    );

    let mut rows = Vec::new();
    let mut seen = HashSet::new();
    for record in reader.records() {
        let record = record?;
        if record.iter().all(|field| field.trim().is_empty()) {
            continue;
        }
        let line = record.position().map_or(0, csv::Position::line);
        ensure!(
            record.len() == headings.len(),
            "line {line}: {} fields under {} headings; the file may be cut short",
            record.len(),
            headings.len()
        );
        let row = layout
            .parse(&record, &mut header)
            .with_context(|| format!("line {line}"))?;
        ensure!(
            seen.insert((row.rank, row.path)),
            "line {line}: a second row for this rank and path; remove one"
        );
        if layout
            .mpi
            .is_some_and(|at| whole_number(record[at].trim()) == Some(1))
        {
            header.tree.set_kind(row.path, Kind::MpiCall);
        }
        rows.push(row);
    }
    if layout.mpi.is_none() {
        header.tree.guess_kinds();
    }
    ensure!(!rows.is_empty(), "there are no rows under the headings");
    let lanes = lanes(&header, &rows)?;
    Ok(Data { header, lanes }.with_inclusive_time())
}

impl Layout {
    fn parse(&self, record: &csv::StringRecord, header: &mut Header) -> Result<Row> {
        let version = self
            .version
            .and_then(|at| record[at].trim().parse::<f64>().ok());
        if let Some(newer) = version.filter(|&version| version > VERSION.into()) {
            bail!(
                "the file has format version {newer}, and this cali reads up to {VERSION}; update cali"
            );
        }
        let rank = self.rank.map_or("0", |at| record[at].trim());
        let number = |(&at, column): (&usize, &String)| match record[at].trim() {
            "" => Ok(0.0),
            field => (field.parse().ok())
                .filter(|value: &f64| value.is_finite())
                .with_context(|| {
                    format!("\"{field}\" under \"{column}\" is not a number such as 1.5")
                }),
        };
        let values = self
            .values
            .iter()
            .zip(&header.columns)
            .map(number)
            .collect::<Result<_>>()?;
        ensure!(!record[self.path].is_empty(), "the path is empty");
        let names = split_path(from_spreadsheet(record[self.path].trim()));
        Ok(Row {
            rank: whole_number(rank)
                .with_context(|| format!("the rank \"{rank}\" is not a whole number"))?,
            path: header
                .tree
                .insert_path(names)
                .context("the path is empty")?,
            values,
        })
    }
}

/// Spreadsheets and pandas may write 3 as 3.0.
fn whole_number(field: &str) -> Option<u32> {
    let number: f64 = field.parse().ok()?;
    (f64::from(number as u32) == number).then_some(number as u32)
}

fn lanes(header: &Header, rows: &[Row]) -> Result<Vec<Lane>> {
    let ranks: HashSet<u32> = rows.iter().map(|row| row.rank).collect();
    ensure!(
        ranks
            .len()
            .saturating_mul(header.tree.len() * header.columns.len())
            <= MAX_VALUES,
        "ranks times paths times columns is above the limit of {MAX_VALUES}"
    );
    let mut lanes = BTreeMap::new();
    for row in rows {
        let lane = lanes
            .entry(row.rank)
            .or_insert_with(|| Lane::zeroed(row.rank, header));
        lane.row_mut(row.path).copy_from_slice(&row.values);
    }
    Ok(lanes.into_values().collect())
}
