use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::profile::{Metric, Profile};
use caliper_analysis::top::{self, Entry};

use super::{add_participation, add_spread, region_cell, region_table};
use crate::load;
use crate::options::{Limit, MetricChoice, Print};
use crate::output::{Cell, FAINT, Table};

/// List the regions that take most time
///
/// Ranks by exclusive time. The value is the mean over all ranks; a rank that never entered a
/// region counts as 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali top run.json -n 10
  cali top run.json --flat --metric inclusive
  cali top run.json --rank 3 --format csv")]
pub struct Args {
    /// The profile
    file: PathBuf,
    #[command(flatten)]
    limit: Limit,
    /// One row for each name, not each call path. Recursion counts once
    #[arg(long)]
    flat: bool,
    /// Show this rank only
    #[arg(long, short)]
    rank: Option<u32>,
    #[command(flatten)]
    metric: MetricChoice,
    #[command(flatten)]
    print: Print,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let profile = load::for_metric(&self.file, &self.metric.name)?.restrict(self.rank)?;
        let metric = profile.metric(&self.metric.name)?;
        load::tell_cores(&profile, &metric);
        let all = if self.flat {
            top::by_name(&profile, &metric)?
        } else {
            top::by_path(&profile, &metric)
        };
        table(&profile, &metric, &all, &self.limit).print(self.print.format)
    }
}

fn table<'a>(
    profile: &'a Profile,
    metric: &'a Metric,
    all: &'a [Entry],
    limit: &Limit,
) -> Table<'a, Entry> {
    let rows = limit.first(all);
    let (tree, unit, total) = (profile.tree(), metric.unit, profile.total(metric));
    let estimated = move |row: &Entry| {
        row.paths
            .iter()
            .any(|&path| profile.estimates(path, metric))
    };

    let mut table = region_table(rows, tree, |row| row.paths[0]);
    add_spread(&mut table, profile, metric, |row| row.spread, estimated);
    add_participation(
        &mut table,
        profile,
        |row| row.entered,
        move |row| Cell::number(row.mean_among_entered(), unit),
    );
    table.field("estimated", move |row| Cell::flag(estimated(row)));
    table.display("", move |row| Cell::bar(metric.share(row.mean(), total)));
    table.display("Region", |row| match row.paths[..] {
        [path] => region_cell(tree, path),
        _ => Cell::text(tree.name(row.paths[0]))
            .then(FAINT, &format!("  on {} paths", row.paths.len())),
    });
    table.first_of(all.len());
    table
}
