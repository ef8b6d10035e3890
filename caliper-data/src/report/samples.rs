//! The `sample-report`: the call tree, the split of elapsed time, and the hottest lines.

use std::collections::BTreeMap;

use super::table::Table;
use super::{Style, amount, framed, percent};
use crate::profile::activity::Class;
use crate::profile::{Activity, Header, Summary, column};
use crate::text::printable;

/// Smaller paths are a handful of samples, and would bury the rest.
const SMALLEST_SHARE: f64 = 0.005;
const LINES_SHOWN: usize = 10;

pub fn samples(header: &Header, summary: &Summary, style: &Style) -> String {
    let mut body = tree(header, summary, style);
    if let Some(activity) = &header.activity {
        let total = activity.cells.iter().map(|cell| f64::from(cell.seconds));
        let total = total.sum();
        body += &format!("\n{}", classes(activity, total));
        body += &lines(activity, total, style);
    }
    framed(header, style, &body)
}

fn tree(header: &Header, summary: &Summary, style: &Style) -> String {
    let spread = |path, name| {
        let column = header.column(name);
        column
            .map(|at| summary.spread(path, at))
            .unwrap_or_default()
    };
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

fn classes(activity: &Activity, total: f64) -> Table {
    let of_class = |class| -> f64 {
        let cells = activity.cells.iter().filter(|cell| cell.class == class);
        cells.fold(0.0, |sum, cell| sum + f64::from(cell.seconds))
    };
    let names = Class::ALL.iter().map(|class| (class.title(), 0));
    let mut table = Table::new("Activity", names, usize::MAX);
    let shares = Class::ALL.map(|class| percent(of_class(class), total));
    table.column("Elapsed %", shares.into_iter());
    table
}

fn lines(activity: &Activity, total: f64, style: &Style) -> String {
    let mut lines = BTreeMap::new();
    for cell in &activity.cells {
        if let Some((frame, source)) = activity.own_line(cell.stack) {
            let key = (&source.file, source.line, &frame.function);
            *lines.entry(key).or_insert(0.0) += f64::from(cell.seconds);
        }
    }
    let mut lines: Vec<_> = lines.into_iter().collect();
    if lines.is_empty() {
        return String::new();
    }
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    lines.truncate(LINES_SHOWN);
    let names = lines.iter().map(|((.., name), _)| (name.as_str(), 0));
    let mut table = Table::new("Hottest lines", names, style.name_width());
    table.column("Elapsed %", lines.iter().map(|at| percent(at.1, total)));
    let place = |((file, line, _), _): &((&String, _, _), _)| {
        let package = file.rfind("/src/").and_then(|at| file[..at].rfind('/'));
        format!(
            "{}:{line}",
            printable(&file[package.map_or(0, |at| at + 1)..])
        )
    };
    table.column("Line", lines.iter().map(place));
    format!("\n{table}")
}
