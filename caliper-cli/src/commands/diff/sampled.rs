//! The tables by activity and by function.

use caliper_analysis::diff::sampled::{Compared, SampledDiff};
use caliper_data::text::{join_path, shortened};
use caliper_data::unit::{Unit, ratio};
use serde_json::json;

use super::table::{add_change, describe};
use crate::options::Limit;
use crate::output::{Cell, FAINT, Table};

const NAME_WIDTH: usize = 72;

pub fn activities<'a>(diff: &'a SampledDiff, runs: &str) -> Table<'a, Compared> {
    let mut table = table(&diff.activities, diff);
    table.title(format!("elapsed time by activity: {runs}"));
    table.field("margin", margin);
    table.display("Activity", |row| Cell::text(&row.label));
    table.footer(format!(
        "Elapsed: {}.",
        describe(&diff.total, Unit::Seconds)
    ));
    table
}

pub fn functions<'a>(diff: &'a SampledDiff, runs: &str, limit: &Limit) -> Table<'a, Compared> {
    let mut table = table(limit.first(&diff.functions), diff);
    table.title(format!("own elapsed time by function: {runs}"));
    table.field("file", |row| Cell::exact(json!(row.file)));
    table.field("margin", margin);
    table.display("Function", |row| {
        let file = row.location.as_ref().map(|file| format!("  in {file}"));
        Cell::text(shortened(&row.label, NAME_WIDTH)).then(FAINT, &file.unwrap_or_default())
    });
    table.first_of(diff.functions.len());
    table
}

fn table<'a>(rows: &'a [Compared], diff: &'a SampledDiff) -> Table<'a, Compared> {
    let share = |part: Option<f64>, whole: Option<f64>| {
        let share = part.zip(whole).and_then(|(part, whole)| ratio(part, whole));
        Cell::number(share, Unit::Share)
    };
    let mut table = Table::of(rows);
    table.field("name", |row| Cell::text(&row.name));
    table.field("path", |row| Cell::text(join_path(&[&row.name])));
    add_change(&mut table, rows, Unit::Seconds, |row| row.change);
    table.column("share_a", "Of A", move |row| {
        share(row.change.before, diff.total.before)
    });
    table.column("share_b", "Of B", move |row| {
        share(row.change.after, diff.total.after)
    });
    table
}

fn margin(row: &Compared) -> Cell {
    Cell::number(row.change.margin, Unit::Seconds)
}
