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
pub use table::printable;

use crate::config::{Options, table as settings};
use crate::data::{Header, key};

const DEFAULT_NAME_WIDTH: usize = 60;

fn name_width(options: &Options) -> usize {
    options
        .number(settings::MAX_WIDTH)
        .map_or(DEFAULT_NAME_WIDTH, |width| width as usize)
}

/// Puts the metadata before `body` if asked, and the overhead and the notes after it.
fn framed(header: &Header, options: &Options, body: &str) -> String {
    let mut text = String::new();
    if options.is_on(settings::PRINT_METADATA) {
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
