//! Reports as text.

mod loops;
mod mpi;
mod runtime;
mod samples;
mod table;

pub use loops::loops;
pub use mpi::MpiReport;
pub use runtime::runtime;
pub use samples::samples;

use crate::profile::{Header, key};
use crate::text::printable;

/// What the options of a report ask for.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub name_width: Option<usize>,
    /// Of the terminal, if there is one.
    pub line_width: Option<usize>,
    pub shows_metadata: bool,
    pub shows_exclusive: bool,
    pub shows_visit_lengths: bool,
    pub shows_variance: bool,
    /// Of a loop; 0 for all.
    pub most_rows: Option<usize>,
    pub shows_source: bool,
    pub orders_by_time: bool,
}

impl Style {
    fn name_width(&self) -> usize {
        self.name_width.unwrap_or(60)
    }

    /// `kept` columns stay beside the names, unless the user has chosen the names' width.
    fn fit(&self, table: &table::Table, kept: usize) -> String {
        const WIDTH_OF_LOG: usize = 100;
        let kept = self.name_width.map_or(kept, |_| 0);
        table.fitted(self.line_width.unwrap_or(WIDTH_OF_LOG), kept)
    }
}

/// Puts the metadata before `body` if asked, and the overhead and the notes after it.
fn framed(header: &Header, style: &Style, body: &str) -> String {
    let mut text = String::new();
    if style.shows_metadata {
        let width = header
            .metadata
            .keys()
            .map(|key| key.chars().count())
            .max()
            .unwrap_or(0);
        for (key, value) in &header.metadata {
            text += &format!(
                "{:<width$} : {}\n",
                printable(key),
                printable(&value.to_string())
            );
        }
        text.push('\n');
    }
    text += body;
    if let (Some(share), Some(cost)) = (
        header.number(key::OVERHEAD),
        header.number(key::REGION_COST),
    ) {
        text += &format!(
            "\nEstimated overhead: {:.2}% ({:.0} ns a timed visit), not subtracted\n",
            share * 100.0,
            cost * 1e9
        );
    }
    for note in &header.notes {
        text += &format!("Note: {}\n", printable(note));
    }
    text
}

fn seconds(value: f64) -> String {
    format!("{value:.6}")
}

fn percent(part: f64, whole: f64) -> String {
    format!(
        "{:.2}",
        if whole > 0.0 {
            100.0 * part / whole
        } else {
            0.0
        }
    )
}

/// A count or a user's metric, of any size.
fn amount(value: f64) -> String {
    match value.abs() {
        size if size < 1e15 && value.fract() == 0.0 => format!("{value:.0}"),
        1e-3..1e9 => format!("{value:.6}"),
        _ => format!("{value:.4e}"),
    }
}
