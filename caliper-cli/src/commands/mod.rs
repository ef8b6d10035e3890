//! One module for each command: its flags, its help and its output.

mod convert;
mod diff;
mod imbalance;
mod merge;
mod report;
mod scaling;
mod summary;
mod top;
mod tree;

use anyhow::Result;
use caliper::__private::data::Tree;
use clap::Subcommand;

use crate::output::{Cell, FAINT, Table};
use crate::profile::{Profile, caller_text, path_text};

pub use diff::Regression;

#[derive(Subcommand)]
pub enum Command {
    Summary(summary::Args),
    Tree(tree::Args),
    Top(top::Args),
    Imbalance(imbalance::Args),
    Diff(diff::Args),
    Scaling(scaling::Args),
    Report(report::Args),
    Merge(merge::Args),
    Convert(convert::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Summary(args) => args.run(),
            Self::Tree(args) => args.run(),
            Self::Top(args) => args.run(),
            Self::Imbalance(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Scaling(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Convert(args) => args.run(),
        }
    }
}

const ESTIMATE_LEGEND: &str = "~ estimated by sampling";

/// A table whose CSV and JSON start with the fields `name` and `path`.
fn region_table<'a, Row>(
    rows: &'a [Row],
    tree: &'a Tree,
    path: fn(&Row) -> usize,
) -> Table<'a, Row> {
    let mut table = Table::of(rows);
    table.field("name", move |row| Cell::text(tree.name(path(row))));
    table.field("path", move |row| Cell::text(path_text(tree, path(row))));
    table
}

fn named_with_caller(name: &str, caller: &str) -> Cell {
    match caller {
        "" => Cell::text(name),
        _ => Cell::text(name).then(FAINT, &format!("  in {caller}")),
    }
}

fn region_cell(tree: &Tree, path: usize) -> Cell {
    named_with_caller(tree.name(path), &caller_text(tree, path))
}

/// Deeper rows state their depth, so that deep recursion does not run off the screen.
fn indentation(depth: usize) -> String {
    const DEEPEST: usize = 32;
    match depth {
        ..=DEEPEST => "  ".repeat(depth),
        _ => format!("{}[{depth}] ", "  ".repeat(DEEPEST)),
    }
}

/// Adds how many ranks entered each row, and their mean, shown if some rank stayed out.
fn add_participation<'a, Row>(
    table: &mut Table<'a, Row>,
    rows: &[Row],
    profile: &Profile,
    entered: impl Fn(&Row) -> u32 + Copy + 'a,
    mean_among_entered: impl Fn(&Row) -> Cell + Copy + 'a,
) {
    let ranks = profile.ranks();
    table.field("entered", move |row| Cell::integer(entered(row)));
    table.field("mean_entered", mean_among_entered);
    let is_partly_entered = move |row: &Row| (1..ranks).contains(&entered(row));
    if !rows.iter().any(is_partly_entered) {
        return;
    }
    table.display("Entered by", move |row| match is_partly_entered(row) {
        true => Cell::text(format!("{} of {ranks}", entered(row))).right(),
        false => Cell::default(),
    });
    table.display("Their mean", move |row| match is_partly_entered(row) {
        true => mean_among_entered(row),
        false => Cell::default(),
    });
}
