use anyhow::Result;
use caliper_data::text;

use super::sheet::SheetRow;
use super::{Cell, Format, Link, STRONG, Sheet};

/// Rows and the columns to print of them. Cells are made only for the format that is asked for.
pub struct Table<'a, Row> {
    rows: &'a [Row],
    columns: Vec<Column<'a, Row>>,
    title: Option<String>,
    footers: Vec<String>,
    all: usize,
    link: OfRow<'a, Row, Option<Link>>,
    depth: OfRow<'a, Row, Option<usize>>,
}

type OfRow<'a, Row, T> = Box<dyn Fn(&Row) -> T + 'a>;

struct Column<'a, Row> {
    /// The name in CSV and JSON. These are public interface.
    field: Option<&'static str>,
    heading: Option<String>,
    cell: OfRow<'a, Row, Cell>,
}

impl<'a, Row> Table<'a, Row> {
    pub fn of(rows: &'a [Row]) -> Self {
        Self {
            rows,
            columns: Vec::new(),
            title: None,
            footers: Vec::new(),
            all: rows.len(),
            link: Box::new(|_| None),
            depth: Box::new(|_| None),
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
        self.title = Some(text::printable(&title));
    }

    /// A line below the table, for people only.
    pub fn footer(&mut self, footer: impl Into<String>) {
        self.footers.push(text::printable(&footer.into()));
    }

    /// Says so if the rows are only the first of `all`.
    pub fn first_of(&mut self, all: usize) {
        self.all = all;
    }

    /// Where each row leads in the report.
    pub fn link<L: Into<Option<Link>>>(&mut self, link: impl Fn(&Row) -> L + 'a) {
        self.link = Box::new(move |row| link(row).into());
    }

    /// Tells the report that the rows are a tree, in preorder.
    pub fn depth(&mut self, depth: impl Fn(&Row) -> usize + 'a) {
        self.depth = Box::new(move |row| Some(depth(row)));
    }

    pub fn print(&self, format: Format) -> Result<()> {
        let text = match format {
            Format::Table => self.sheet("").to_string(),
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

    /// The columns for people. `name` is the table's heading in the report.
    pub fn sheet(&self, name: &'static str) -> Sheet {
        let shown = || (self.columns.iter()).filter(|column| column.heading.is_some());
        let row = |row| SheetRow {
            cells: shown().map(|column| (column.cell)(row)).collect(),
            link: (self.link)(row),
            depth: (self.depth)(row),
        };
        let rows: Vec<SheetRow> = self.rows.iter().map(row).collect();
        let heading = |(at, heading): (usize, &String)| Cell {
            aligns_right: rows.iter().any(|row| row.cells[at].aligns_right),
            ..Cell::text(heading).styled(STRONG)
        };
        let headings = shown().filter_map(|column| column.heading.as_ref());
        Sheet {
            name,
            title: self.title.clone(),
            headings: headings.enumerate().map(heading).collect(),
            rows,
            all: self.all,
            footers: self.footers.clone(),
        }
    }
}
