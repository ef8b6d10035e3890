use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::imbalance::{self, Imbalance};
use caliper_analysis::paths::largest_first;
use caliper_analysis::profile::{Metric, Profile};
use caliper_analysis::range::Amount;
use caliper_data::unit::Unit;
use clap::ValueEnum;

use super::{add_participation, region_cell, region_table};
use crate::load;
use crate::options::{self, Limit, MetricChoice, Print};
use crate::output::{self, BAD, Cell, Format, Link, Screen, Table};

/// Factors from here on are highlighted.
const SEVERE: f64 = 1.25;

/// Find the regions whose load differs most between ranks
///
/// The value is the maximum over ranks divided by the mean; a rank that never entered a region
/// counts as 0. The saving is the maximum minus the mean.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali imbalance run.json
  cali imbalance run.json --sort saving -n 5
  cali imbalance run.json --threshold 1% --format json")]
pub struct Args {
    /// The profile
    file: PathBuf,
    #[command(flatten)]
    limit: Limit,
    /// What comes first
    #[arg(long, value_enum, value_name = "KEY", default_value = "ratio")]
    sort: Order,
    /// Leave out regions whose maximum is below this share of the total (1%) or this time (10ms)
    #[arg(long, short, value_name = "AMOUNT", value_parser = options::amount, default_value = "0")]
    threshold: Amount,
    #[command(flatten)]
    metric: MetricChoice,
    #[command(flatten)]
    print: Print,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Order {
    /// The largest maximum over mean
    Ratio,
    /// The largest saving
    Saving,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let profile = load::for_metric(&self.file, &self.metric.name)?;
        let metric = profile.metric(&self.metric.name)?;
        anyhow::ensure!(
            !profile.is_summary(),
            "{} is a summary over ranks, with no row for each; record with hatchet-region-profile, or see \
                 cali top --metric 'Max time/rank'",
            profile.label
        );
        if profile.ranks() == 1 {
            let note = "with the figures of one rank there is nothing to compare; \
                        cali summary shows the use of threads";
            output::tell_notes(&profile.label, [note]);
        }
        let smallest = self.threshold.of(profile.total(&metric));
        let mut all = imbalance::by_saving(&profile, &metric);
        all.retain(|row| row.spread.max.abs() >= smallest);
        if self.sort == Order::Ratio {
            largest_first(&mut all, |row| row.factor);
        }
        match self.print.format {
            Format::Table => screen(&profile, &metric, &all, &self.limit).print(),
            format => {
                output::tell_cores(&profile.shared_cores());
                table(&profile, &metric, &all, &self.limit).print(format)
            }
        }
    }
}

pub fn screen(profile: &Profile, metric: &Metric, all: &[Imbalance], limit: &Limit) -> Screen {
    let mut screen = Screen::untitled();
    if metric.unit == Unit::Seconds {
        screen.cores(&profile.shared_cores(), "The imbalance");
    }
    screen.above([table(profile, metric, all, limit).sheet("Imbalance")])
}

fn table<'a>(
    profile: &'a Profile,
    metric: &'a Metric,
    all: &'a [Imbalance],
    limit: &Limit,
) -> Table<'a, Imbalance> {
    let rows = limit.first(all);
    let (tree, unit) = (profile.tree(), metric.unit);

    let mut table = region_table(rows, tree, |row| row.path);
    let ranks = caliper_data::text::counted(profile.ranks(), "rank");
    table.title(format!(
        "{}: imbalance of {} over {ranks}",
        profile.label, metric.name
    ));
    table.column("value", "Max/mean", |row| {
        let cell = Cell::number(row.factor, Unit::Factor);
        if row.factor >= SEVERE {
            cell.styled(BAD)
        } else {
            cell
        }
    });
    table.column("mean", "Mean", move |row| {
        Cell::number(row.spread.mean(), unit)
    });
    table.column("max", "Max", move |row| Cell::number(row.spread.max, unit));
    table.column("saving", "Saving", move |row| {
        Cell::number(row.saving(), unit)
    });
    add_participation(
        &mut table,
        profile,
        |row| profile.entered(row.path),
        move |row| Cell::number(profile.mean_among_entered(row.path, metric), unit),
    );
    table.field("ranks", |row| {
        Cell::list(&row.loaded_ranks(profile, metric))
    });
    table.display("Most loaded", |row| {
        let mut ranks = row.loaded_ranks(profile, metric);
        ranks.truncate(profile.entered(row.path) as usize);
        Cell::list(&ranks)
    });
    table.display("Region", |row| region_cell(tree, row.path));
    table.first_of(all.len());
    table.link(|row| {
        let most_loaded = row.loaded_ranks(profile, metric).into_iter().take(1);
        Link::region(tree.path_text(row.path)).on(&Vec::from_iter(most_loaded))
    });
    table
}
