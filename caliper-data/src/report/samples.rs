//! The `sample-report`: the call tree, the split of elapsed time, and the hottest lines.

use std::ops::Range;

use super::table::Table;
use super::{Style, amount, framed, percent};
use crate::profile::activity::Class;
use crate::profile::by_class::ByClass;
use crate::profile::code::Code;
use crate::profile::{Activity, Header, Summary, column};
use crate::text::printable;

/// Smaller paths are a handful of samples, and would bury the rest.
const SMALLEST_SHARE: f64 = 0.005;
const ALL_SLICES: Range<u32> = 0..u32::MAX;
const LINES_SHOWN: usize = 10;

pub fn samples(header: &Header, summary: &Summary, style: &Style) -> String {
    let mut body = tree(header, summary, style);
    if let Some(activity) = &header.activity {
        let seconds = activity.seconds(&ALL_SLICES);
        body += &format!("\n{}", classes(seconds, activity.has_python()));
        body += &lines(activity, seconds.total(), style);
    }
    framed(header, style, &body)
}

fn tree(header: &Header, summary: &Summary, style: &Style) -> String {
    let spread = |path, name| summary.named(header, path, name);
    let inclusive = |path| spread(path, column::INCLUSIVE);
    let total: f64 = (0..header.tree.len())
        .map(|path| spread(path, column::TIME).sum)
        .sum();
    // The bits of non-negative floats sort as the numbers do.
    let mut rows =
        (header.tree).preorder_by_key(|at| std::cmp::Reverse(inclusive(at).sum.to_bits()));
    rows.retain(|&(path, _)| inclusive(path).sum >= SMALLEST_SHARE * total);
    let names = rows
        .iter()
        .map(|&(at, depth)| (header.tree.name(at), depth));
    let mut table = Table::new("Path", names, style.name_width());
    let mut add = |title, cell: &dyn Fn(usize) -> String| {
        table.column(title, rows.iter().map(|&(path, _)| cell(path)));
    };
    add("Time (E)", &|at| seconds(spread(at, column::TIME).mean()));
    add("Time (I)", &|at| seconds(inclusive(at).mean()));
    if summary.ranks() > 1 {
        add("Max time/rank", &|at| seconds(inclusive(at).max));
    }
    add("Time %", &|at| percent(inclusive(at).sum, total));
    add("Wait", &|at| seconds(spread(at, column::WAIT).mean()));
    add("Samples", &|at| amount(spread(at, column::SAMPLES).sum));
    format!(
        "{table}Times are summed over threads, per rank. Paths under {}% are not shown.\n",
        SMALLEST_SHARE * 100.0
    )
}

/// More digits would claim more than samples can tell.
fn seconds(value: f64) -> String {
    format!("{value:.3}")
}

fn classes(seconds: ByClass, has_python: bool) -> Table {
    let classes = Class::shown(has_python);
    let names = classes.iter().map(|class| (class.title(), 0));
    let mut table = Table::new("Activity", names, usize::MAX);
    let shares = classes
        .iter()
        .map(|&class| percent(seconds[class], seconds.total()));
    table.column("Elapsed %", shares);
    table
}

fn lines(activity: &Activity, total: f64, style: &Style) -> String {
    let code = Code::new(activity);
    let mut rows = code.lines.rows(&ALL_SLICES);
    rows.retain(|row| row.place.line.is_some() && row.own.total() > 0.0);
    if rows.is_empty() {
        return String::new();
    }
    rows.truncate(LINES_SHOWN);
    let names = rows.iter().map(|row| (row.place.function, 0));
    let mut table = Table::new("Hottest lines", names, style.name_width());
    table.column(
        "Elapsed %",
        rows.iter().map(|row| percent(row.own.total(), total)),
    );
    let places = rows.iter().flat_map(|row| code.location(&row.place));
    table.column("Line", places.map(|place| printable(&place)));
    format!("\n{table}")
}
