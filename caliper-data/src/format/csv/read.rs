//! Tells the columns of numbers from those of remarks, finds the decimal mark, and reads the rows.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;

use super::numbers::{Decimal, Evidence, is_number};
use super::sheet::Sheet;
use super::{LABELS, MPI_HEADING, PATH, RANK, VERSION, VERSION_HEADING};
use crate::format::assembly::max_values;
use crate::format::{CUT_SHORT, check_text};
use crate::profile::{Data, Header, Kind, Lane, column};
use crate::text::{from_spreadsheet, split_path};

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
    decimal: Decimal,
}

/// Refuses a file by its first bytes, if they cannot start a table.
pub fn check_start(start: &[u8]) -> Result<()> {
    check_text(start)?;
    Sheet::find(start).map(drop)
}

pub fn read(bytes: &[u8]) -> Result<Data> {
    check_text(bytes)?;
    let sheet = Sheet::find(bytes)?;
    let mut header = Header::default();
    let layout = Layout::survey(&sheet, &mut header)?;
    let (mut rows, mut seen) = (Vec::new(), HashSet::new());
    let (mut empty_cells, mut first_empty) = (0, None);
    sheet.each_row(|line, record| {
        let row = layout.parse(record, &mut header)?;
        ensure!(
            seen.insert((row.rank, row.path)),
            "a second row for this rank and path; remove one"
        );
        for &at in layout.values.iter().filter(|&&at| record[at].is_empty()) {
            empty_cells += 1;
            first_empty.get_or_insert((line, &sheet.headings[at]));
        }
        rows.push(row);
        Ok(())
    })?;
    if let Some((line, heading)) = first_empty {
        header.note(&format!(
            "empty cells were read as 0: {empty_cells}, from line {line} under {heading:?}"
        ));
    }
    if layout.mpi.is_none() {
        header.tree.guess_kinds();
    }
    ensure!(!rows.is_empty(), "there are no rows under the headings");
    let lanes = lanes(&header, &rows, bytes.len())?;
    Ok(Data { header, lanes }.with_inclusive_time())
}

impl Layout {
    /// Gives `header` its columns.
    fn survey(sheet: &Sheet, header: &mut Header) -> Result<Self> {
        let (headings, version) = (&sheet.headings, sheet.column(VERSION_HEADING));
        let is_label = |name: &str| {
            ["", VERSION_HEADING, MPI_HEADING].contains(&name) || LABELS.contains(&name)
        };
        let mut values: Vec<_> = (0..headings.len()).collect();
        values.retain(|&at| !is_label(&headings[at]));
        // For each column, whether it has numbers and whether it has text.
        let mut contents = vec![[false; 2]; headings.len()];
        sheet.each_row(|_, record| {
            for (field, content) in record.iter().zip(&mut contents) {
                content[usize::from(!is_number(field))] |= !field.is_empty();
            }
            Ok(())
        })?;
        values.retain(|&at| {
            let [has_numbers, has_text] = contents[at];
            // We write the version last, so what follows it was added.
            let is_added = version.is_some_and(|version| at > version);
            let is_remark = !has_numbers || (has_text && is_added);
            let is_kept = !is_remark || column::is_built_in(&headings[at]);
            if !is_kept && has_text {
                let heading = &headings[at];
                header.note(&format!(
                    "the column {heading:?} holds text, and was left out"
                ));
            }
            is_kept
        });
        header.columns = values.iter().map(|&at| headings[at].clone()).collect();
        let mut distinct = HashSet::new();
        if let Some(twice) = header.columns.iter().find(|name| !distinct.insert(*name)) {
            let line = sheet.heading_line;
            bail!("line {line}: two columns are named {twice:?}; rename one");
        }
        let (rank, mut evidence) = (sheet.column(RANK), Evidence::default());
        sheet.each_row(|line, record| {
            let fields = values.iter().chain(&rank).filter_map(|&at| record.get(at));
            fields.for_each(|field| evidence.add(line, field, sheet.delimiter));
            Ok(())
        })?;
        Ok(Self {
            rank,
            version,
            mpi: sheet.column(MPI_HEADING),
            path: sheet.column(PATH).unwrap_or_default(),
            values,
            decimal: evidence.decide()?,
        })
    }

    fn parse(&self, record: &StringRecord, header: &mut Header) -> Result<Row> {
        let needed = [
            self.rank,
            self.version,
            self.mpi,
            self.values.last().copied(),
        ];
        let fields = needed.into_iter().flatten().fold(self.path, usize::max) + 1;
        ensure!(
            record.len() >= fields,
            "{} of {fields} fields are there; remove a line that is no row, or else {CUT_SHORT}",
            record.len()
        );
        let number = |at: usize| self.decimal.parse(&record[at]);
        let version = self.version.and_then(number);
        if let Some(newer) = version.filter(|&version| version > VERSION.into()) {
            bail!(
                "the file has format version {newer}, and this cali reads up to {VERSION}; update cali"
            );
        }
        let value = |(&at, column): (&usize, &String)| match &record[at] {
            "" => Ok(0.0),
            field => number(at).with_context(|| {
                format!("{field:.40?} under {column:?} is not a number; put a plain one such as 15")
            }),
        };
        let values = self.values.iter().zip(&header.columns).map(value);
        let values = values.collect::<Result<_>>()?;
        // Spreadsheets and pandas may write 3 as 3.0.
        let rank = |at: usize| {
            let whole = number(at).filter(|&rank| f64::from(rank as u32) == rank);
            whole.with_context(|| format!("the rank {:?} is not a whole number", &record[at]))
        };
        let text = Some(&record[self.path]).filter(|text| !text.is_empty());
        let path = text.and_then(|it| header.tree.insert_path(split_path(from_spreadsheet(it))));
        let path = path.context("the path is empty; fill it in, or remove the row")?;
        if self.mpi.and_then(number) == Some(1.0) {
            header.tree.set_kind(path, Kind::MpiCall);
        }
        Ok(Row {
            rank: self.rank.map_or(Ok(0.0), rank)? as u32,
            path,
            values,
        })
    }
}

fn lanes(header: &Header, rows: &[Row], file_bytes: usize) -> Result<Vec<Lane>> {
    let ranks: HashSet<u32> = rows.iter().map(|row| row.rank).collect();
    let (ranks, paths) = (ranks.len(), header.tree.len());
    ensure!(
        ranks.saturating_mul(paths * header.columns.len()) <= max_values(file_bytes),
        "{ranks} ranks by {paths} paths are too many for a file of this size; check the rank \
         numbers, or keep fewer paths"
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
