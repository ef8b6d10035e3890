//! Finds the table in a file that a spreadsheet saved: its delimiter, headings and rows.

use anyhow::{Context, Result, ensure};
use csv::StringRecord;

use super::{LABELS, MPI_HEADING, PATH, VERSION_HEADING};
use crate::profile::column;
use crate::text::from_spreadsheet;

/// Titles and remarks may take the lines before the headings.
const LAST_HEADING_LINE: usize = 100;

pub struct Sheet<'a> {
    pub delimiter: u8,
    /// Ours are spelled as we write them.
    pub headings: Vec<String>,
    pub heading_line: u64,
    /// From the headings on.
    table: &'a [u8],
}

impl<'a> Sheet<'a> {
    pub fn find(bytes: &'a [u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        let starts = std::iter::once(0).chain(line_ends(bytes).map(|end| end + 1));
        let mut lines = (1..).zip(starts).take(LAST_HEADING_LINE);
        let found = lines.find_map(|(line, start)| {
            let mut delimiters = b",;\t".iter();
            delimiters.find_map(|&delimiter| Self::at(&bytes[start..], line, delimiter))
        });
        found.with_context(|| {
            format!(
                "none of the first {LAST_HEADING_LINE} lines has the headings \"path\" and \
                 \"time\" between commas, semicolons or tabs; cali convert writes such a table"
            )
        })
    }

    fn at(table: &'a [u8], heading_line: u64, delimiter: u8) -> Option<Self> {
        let first = reader(table, delimiter).into_byte_records().next()?.ok()?;
        let spelled = |field| from_spreadsheet(String::from_utf8_lossy(field).trim()).to_owned();
        let headings = in_our_spelling(first.iter().map(spelled).collect());
        let sheet = Self {
            delimiter,
            headings,
            heading_line,
            table,
        };
        // The reader skips an empty line, which would put the headings on the wrong one.
        let is_empty = table.starts_with(b"\n") || table.starts_with(b"\r");
        (!is_empty && sheet.column(PATH).and(sheet.column(column::TIME)).is_some()).then_some(sheet)
    }

    pub fn column(&self, heading: &str) -> Option<usize> {
        self.headings.iter().position(|known| known == heading)
    }

    /// Visits the rows under the headings that are not blank, trimmed, each with its line.
    pub fn each_row(&self, mut visit: impl FnMut(u64, &StringRecord) -> Result<()>) -> Result<()> {
        let mut ends = line_ends(self.table).peekable();
        let mut line = self.heading_line;
        for (number, record) in reader(self.table, self.delimiter)
            .byte_records()
            .enumerate()
        {
            let record = record?;
            let after_previous = record.position().map_or(0, |at| at.byte() as usize);
            let blank = self.table[after_previous..].iter();
            let start = after_previous + blank.take_while(|at| b"\r\n".contains(at)).count();
            while ends.next_if(|&end| end < start).is_some() {
                line += 1;
            }
            let record = StringRecord::from_byte_record(record).ok();
            let mut record = record.with_context(|| {
                format!("line {line}: the text is not UTF-8; save the file as \"CSV UTF-8\"")
            })?;
            record.trim();
            if number > 0 && record.iter().any(|field| !field.is_empty()) {
                ensure!(
                    record.iter().skip(self.headings.len()).all(str::is_empty),
                    "line {line}: {} fields under {} headings; give each column a heading, and \
                     quote a field that holds {:?}",
                    record.len(),
                    self.headings.len(),
                    char::from(self.delimiter)
                );
                visit(line, &record).with_context(|| format!("line {line}"))?;
            }
        }
        Ok(())
    }
}

fn reader(table: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(table)
}

/// The last byte of each line.
fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"))
}

/// `Time (Inc)` and `time_inc` are `time (inc)`, unless that is there too.
fn in_our_spelling(mut headings: Vec<String>) -> Vec<String> {
    let letters = |text: &str| {
        text.to_lowercase()
            .replace(|at: char| !at.is_alphanumeric(), "")
    };
    let mut keys: Vec<_> = headings.iter().map(|heading| letters(heading)).collect();
    // Beside headings that are ours to the letter, `bytes_sent` is a user's own metric.
    let is_respelled = !headings.iter().any(|heading| heading == column::TIME);
    let columns = column::built_in().filter(|name| is_respelled || column::ALWAYS.contains(name));
    for ours in columns.chain(LABELS).chain([VERSION_HEADING, MPI_HEADING]) {
        let exact = headings.iter().position(|heading| heading == ours);
        let key = letters(ours);
        if let Some(at) = exact.or_else(|| keys.iter().position(|known| *known == key)) {
            headings[at] = ours.to_owned();
            keys[at].clear();
        }
    }
    headings
}
