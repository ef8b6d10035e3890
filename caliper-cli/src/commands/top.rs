use std::path::PathBuf;

use anyhow::Result;

use super::{ESTIMATE_LEGEND, add_participation, region_cell, region_table};
use crate::analysis::top::{self, Entry};
use crate::input;
use crate::options::{Limit, MetricChoice, Print};
use crate::output::{Cell, FAINT, Unit};
use crate::profile::ratio;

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
        let profile = input::load(&self.file)?.restrict(self.rank)?;
        let metric = profile.metric(&self.metric.name)?;
        let all = if self.flat {
            top::by_name(&profile, &metric)?
        } else {
            top::by_path(&profile, &metric)
        };
        let rows = self.limit.first(&all);
        let (tree, unit, total) = (profile.tree(), metric.unit, profile.total(&metric));
        let share = |row: &Entry| ratio(row.mean(), total).filter(|_| metric.is_additive());
        let estimated = |row: &Entry| {
            unit == Unit::Seconds && row.paths.iter().any(|&path| profile.is_estimated(path))
        };
        let several_ranks = profile.ranks() > 1;

        let mut table = region_table(rows, tree, |row| row.paths[0]);
        table.title(format!(
            "{}: {}, {}",
            profile.label,
            metric.name,
            profile.coverage()
        ));
        table.column(
            "value",
            if several_ranks { "Mean" } else { "Value" },
            |row| Cell::number(row.mean(), unit).estimated_if(estimated(row)),
        );
        table.column("share", "Share", |row| {
            Cell::number(share(row), Unit::Share)
        });
        table.display("", |row| Cell::bar(share(row)));
        table.column_if(several_ranks, "min", "Min", |row| {
            Cell::number(row.spread.min, unit)
        });
        table.column_if(several_ranks, "max", "Max", |row| {
            Cell::number(row.spread.max, unit)
        });
        add_participation(
            &mut table,
            rows,
            &profile,
            |row| row.entered,
            |row| Cell::number(row.mean_among_entered(), unit),
        );
        table.field("estimated", |row| Cell::flag(estimated(row)));
        table.display("Region", |row| match row.paths[..] {
            [path] => region_cell(tree, path),
            _ => Cell::text(tree.name(row.paths[0]))
                .then(FAINT, &format!("  on {} paths", row.paths.len())),
        });
        table.first_of(all.len());
        if rows.iter().any(estimated) {
            table.footer(ESTIMATE_LEGEND);
        }
        table.print(self.print.format)
    }
}
