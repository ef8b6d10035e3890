//! One module for each command: its flags, its help and its output.
//!
//! What a command prints for people is built by a function that `report::screens` calls too, so
//! that the report's page shows the same.

pub mod activity;
pub mod cargo;
mod completions;
mod convert;
pub mod diff;
mod export;
pub mod imbalance;
mod install;
mod lines;
mod merge;
mod record;
mod report;
pub mod scaling;
pub mod summary;
pub mod tasks;
mod top;
pub mod tree;
pub mod waits;
mod watch;
mod whatif;

use anyhow::Result;
use caliper_analysis::paths::caller_text;
use caliper_analysis::profile::{Metric, Profile};
use caliper_data::profile::{Spread, Tree, column};
use caliper_data::unit::Unit;
use clap::Subcommand;

use crate::output::{Cell, FAINT, Link, Table};

pub use diff::Regression;

#[derive(Subcommand)]
pub enum Command {
    Record(record::Args),
    Watch(watch::Args),
    Cargo(cargo::Args),
    Summary(summary::Args),
    Tree(tree::Args),
    Top(top::Args),
    Imbalance(imbalance::Args),
    Activity(activity::Args),
    Lines(lines::Args),
    Diff(diff::Args),
    Scaling(scaling::Args),
    Waits(waits::Args),
    Whatif(whatif::Args),
    Tasks(tasks::Args),
    Report(report::Args),
    Merge(merge::Args),
    Convert(convert::Args),
    Export(export::Args),
    Install(install::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Record(args) => args.run(),
            Self::Watch(args) => args.run(),
            Self::Cargo(args) => args.run(),
            Self::Summary(args) => args.run(),
            Self::Tree(args) => args.run(),
            Self::Top(args) => args.run(),
            Self::Imbalance(args) => args.run(),
            Self::Activity(args) => args.run(),
            Self::Lines(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Scaling(args) => args.run(),
            Self::Waits(args) => args.run(),
            Self::Whatif(args) => args.run(),
            Self::Tasks(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Convert(args) => args.run(),
            Self::Export(args) => args.run(),
            Self::Install(args) => args.run(),
            Self::Completions(args) => args.run(),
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
    table.field("path", move |row| Cell::text(tree.path_text(path(row))));
    table.link(move |row| Link::region(tree.path_text(path(row))));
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

/// Adds the title, and each row's mean, share, minimum and maximum over ranks.
fn add_spread<'a, Row>(
    table: &mut Table<'a, Row>,
    profile: &Profile,
    metric: &'a Metric,
    spread: impl Fn(&Row) -> Spread + Copy + 'a,
    estimated: impl Fn(&Row) -> bool + 'a,
) {
    let (unit, total) = (metric.unit, profile.total(metric));
    let several_ranks = profile.ranks() > 1;
    let is_of_all_visits = several_ranks
        && column::percentile(&metric.name).is_some()
        && !profile.header().visits.is_empty();
    table.title(format!(
        "{}: {}, {}",
        profile.label,
        metric.name,
        if is_of_all_visits {
            format!("over all visits of {} ranks", profile.ranks())
        } else {
            profile.coverage()
        }
    ));
    if table.rows().iter().any(&estimated) {
        table.footer(ESTIMATE_LEGEND);
    }
    let heading = if several_ranks && !is_of_all_visits {
        "Mean"
    } else {
        "Value"
    };
    table.column("value", heading, move |row| {
        Cell::number(spread(row).mean(), unit).estimated_if(estimated(row))
    });
    table.column("share", "Share", move |row| {
        Cell::number(metric.share(spread(row).mean(), total), Unit::Share)
    });
    table.column_if(several_ranks, "min", "Min", move |row| {
        Cell::number(spread(row).min, unit)
    });
    table.column_if(several_ranks, "max", "Max", move |row| {
        Cell::number(spread(row).max, unit)
    });
}

/// Adds how many ranks entered each row, and their mean, shown if some rank stayed out.
fn add_participation<'a, Row>(
    table: &mut Table<'a, Row>,
    profile: &Profile,
    entered: impl Fn(&Row) -> u32 + Copy + 'a,
    mean_among_entered: impl Fn(&Row) -> Cell + Copy + 'a,
) {
    let ranks = profile.ranks();
    table.field("entered", move |row| Cell::integer(entered(row)));
    table.field("mean_entered", mean_among_entered);
    let is_partly_entered = move |row: &Row| (1..ranks).contains(&entered(row));
    if !table.rows().iter().any(is_partly_entered) {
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
