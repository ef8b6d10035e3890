use std::fmt::Write;

use anyhow::Result;
use caliper_data::text;
use unicode_width::UnicodeWidthStr;

use super::{Cell, FAINT, Format, STRONG};

/// Rows and the columns to print of them. Cells are made only for the format that is asked for.
pub struct Table<'a, Row> {
    rows: &'a [Row],
    columns: Vec<Column<'a, Row>>,
    title: Option<String>,
    footers: Vec<String>,
}

struct Column<'a, Row> {
    /// The name in CSV and JSON. These are public interface.
    field: Option<&'static str>,
    heading: Option<String>,
    cell: Box<dyn Fn(&Row) -> Cell + 'a>,
}

impl<'a, Row> Table<'a, Row> {
    pub fn of(rows: &'a [Row]) -> Self {
        Self {
            rows,
            columns: Vec::new(),
            title: None,
            footers: Vec::new(),
        }
    }

    pub fn rows(&self) -> &'a [Row] {
        self.rows
    }

    /// A column of every format.
    pub fn column(&mut self, field: &'static str, heading: &str, cell: impl Fn(&Row) -> Cell + 'a) {
        self.add(Some(field), Some(heading), cell);
    }

    /// A field of CSV and JSON that people are shown only if `shown`.
    pub fn column_if(
        &mut self,
        shown: bool,
        field: &'static str,
        heading: &str,
        cell: impl Fn(&Row) -> Cell + 'a,
    ) {
        self.add(Some(field), shown.then_some(heading), cell);
    }

    /// A column of CSV and JSON only.
    pub fn field(&mut self, field: &'static str, cell: impl Fn(&Row) -> Cell + 'a) {
        self.add(Some(field), None, cell);
    }

    /// A column for people only.
    pub fn display(&mut self, heading: &str, cell: impl Fn(&Row) -> Cell + 'a) {
        self.add(None, Some(heading), cell);
    }

    /// A line above the table, for people only.
    pub fn title(&mut self, title: String) {
        self.title = Some(title);
    }

    /// A line below the table, for people only.
    pub fn footer(&mut self, footer: impl Into<String>) {
        self.footers.push(footer.into());
    }

    /// Says so if the rows are only the first of `all`.
    pub fn first_of(&mut self, all: usize) {
        if all > self.rows.len() {
            self.footer(format!(
                "{} of {all} rows; -n 0 prints all.",
                self.rows.len()
            ));
        }
    }

    pub fn print(&self, format: Format) -> Result<()> {
        let text = match format {
            Format::Table => self.aligned(),
            Format::Csv => self.csv()?,
            Format::Json => self.json(),
        };
        Ok(super::print(&text)?)
    }

    fn add(
        &mut self,
        field: Option<&'static str>,
        heading: Option<&str>,
        cell: impl Fn(&Row) -> Cell + 'a,
    ) {
        self.columns.push(Column {
            field,
            heading: heading.map(str::to_owned),
            cell: Box::new(cell),
        });
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &Column<'a, Row>)> {
        self.columns
            .iter()
            .filter_map(|column| Some((column.field?, column)))
    }

    fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.fields().map(|(field, _)| field))?;
        for row in self.rows {
            writer.write_record(
                self.fields()
                    .map(|(_, column)| (column.cell)(row).csv_field()),
            )?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    /// One row a line, with the fields in the order of the columns.
    fn json(&self) -> String {
        let object = |row| {
            let pairs = self
                .fields()
                .map(|(field, column)| format!("\"{field}\": {}", (column.cell)(row).value));
            format!("\n  {{{}}}", pairs.collect::<Vec<_>>().join(", "))
        };
        let objects: Vec<String> = self.rows.iter().map(object).collect();
        text::inert_json(&format!("[{}\n]\n", objects.join(",")))
    }

    /// The styled text for people.
    pub fn aligned(&self) -> String {
        let columns: Vec<Vec<Cell>> = self
            .columns
            .iter()
            .filter_map(|column| self.cells(column))
            .collect();
        let widest = |cells: &Vec<Cell>| cells.iter().map(width).max().unwrap_or(0);
        let widths: Vec<usize> = columns.iter().map(widest).collect();
        let mut out = String::new();
        if let Some(title) = &self.title {
            let _ = writeln!(out, "{}\n", text::printable(title));
        }
        for line in 0..=self.rows.len() {
            // Spaces are owed until more text follows, so that no line ends in them.
            let mut owed = 0;
            for (cells, column_width) in columns.iter().zip(&widths) {
                let cell = &cells[line];
                let padding = column_width - width(cell);
                let before = if cell.aligns_right { padding } else { 0 };
                owed += before;
                for (style, piece) in cell.shown.iter().filter(|(_, piece)| !piece.is_empty()) {
                    let spaces = " ".repeat(std::mem::take(&mut owed));
                    let _ = write!(out, "{spaces}{style}{piece}{style:#}");
                }
                owed += padding - before + 2;
            }
            out.push('\n');
        }
        if !self.footers.is_empty() {
            out.push('\n');
        }
        for footer in &self.footers {
            let _ = writeln!(out, "{FAINT}{}{FAINT:#}", text::printable(footer));
        }
        out
    }

    /// The heading and then each row's cell, for a column that people see.
    fn cells(&self, column: &Column<'a, Row>) -> Option<Vec<Cell>> {
        let mut cells = vec![Cell::text(column.heading.as_ref()?).styled(STRONG)];
        cells.extend(self.rows.iter().map(&column.cell));
        cells[0].aligns_right = cells.iter().any(|cell| cell.aligns_right);
        Some(cells)
    }
}

fn width(cell: &Cell) -> usize {
    cell.shown.iter().map(|(_, piece)| piece.width()).sum()
}
