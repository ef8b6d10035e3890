use std::fmt;

use caliper_data::text::printable;
use serde::Serialize;

use super::{Cell, FAINT, Link};

/// A table as people see it: the terminal aligns it, and the report's pages show the same cells.
#[derive(Serialize)]
pub struct Sheet {
    /// Its heading in the report.
    pub(super) name: &'static str,
    pub(super) title: Option<String>,
    pub(super) headings: Vec<Cell>,
    pub(super) rows: Vec<SheetRow>,
    /// How many rows there are, with those that were left out.
    pub(super) all: usize,
    pub(super) footers: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct SheetRow {
    pub cells: Vec<Cell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
    /// In a tree, whose rows are in preorder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<usize>,
}

impl fmt::Display for Sheet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = || {
            [&self.headings]
                .into_iter()
                .chain(self.rows.iter().map(|row| &row.cells))
        };
        let widest = |column: usize| lines().map(|cells| cells[column].width()).max();
        let widths: Vec<usize> = (0..self.headings.len()).filter_map(widest).collect();
        if let Some(title) = &self.title {
            writeln!(out, "{title}\n")?;
        }
        for cells in lines() {
            // Spaces are owed until more text follows, so that no line ends in them.
            let mut owed = 0;
            for (cell, column_width) in cells.iter().zip(&widths) {
                let padding = column_width - cell.width();
                let before = if cell.aligns_right { padding } else { 0 };
                owed += before;
                for (style, piece) in cell.shown.iter().filter(|(_, piece)| !piece.is_empty()) {
                    let spaces = " ".repeat(std::mem::take(&mut owed));
                    write!(out, "{spaces}{style}{piece}{style:#}")?;
                }
                owed += padding - before + 2;
            }
            writeln!(out)?;
        }
        let (shown, all) = (self.rows.len(), self.all);
        let rest = (all > shown).then(|| format!("{shown} of {all} rows; -n 0 prints all."));
        if !self.footers.is_empty() || rest.is_some() {
            writeln!(out)?;
        }
        (self.footers.iter().chain(&rest))
            .try_for_each(|footer| writeln!(out, "{FAINT}{}{FAINT:#}", printable(footer)))
    }
}
