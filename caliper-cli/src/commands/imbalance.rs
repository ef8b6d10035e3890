use std::path::PathBuf;

use anyhow::{Result, ensure};
use caliper_analysis::imbalance::{self, Imbalance};
use caliper_analysis::input;
use caliper_analysis::paths::largest_first;
use caliper_analysis::profile::{Metric, Profile};
use caliper_analysis::range::Amount;
use caliper_analysis::threads::{self, ThreadImbalance};
use caliper_data::profile::column;
use caliper_data::unit::Unit;
use clap::ValueEnum;

use super::{add_participation, region_cell, region_table};
use crate::load;
use crate::options::{self, Limit, MetricChoice, Print};
use crate::output::{self, BAD, Cell, Format, Link, Screen, Table};

/// Factors from here on are highlighted.
const SEVERE: f64 = 1.25;

/// Find the regions whose load differs most between ranks or threads
///
/// The value is the maximum over ranks divided by the mean; a rank that never entered a region
/// counts as 0. The saving is the maximum minus the mean. A second table compares the busy time of
/// the threads in the same way.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali imbalance run.json
  cali imbalance run.json --sort saving -n 5
  cali imbalance run.json --over threads --format csv
  cali imbalance run.json --threshold 1% --format json")]
pub struct Args {
    /// The profile
    file: PathBuf,
    #[command(flatten)]
    limit: Limit,
    /// What to compare [default: both in a table, and ranks in CSV and JSON]
    #[arg(long, value_enum, value_name = "WHAT")]
    over: Option<Over>,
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Over {
    Ranks,
    Threads,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let is_table = self.print.format == Format::Table;
        let over = self.over.or((!is_table).then_some(Over::Ranks));
        let profile = self.open(over)?;
        let metric = profile.metric(&self.metric.name)?;
        ensure!(
            !profile.is_summary(),
            "{} is a summary over ranks, with no row for each; record with hatchet-region-profile, or see \
                 cali top --metric 'Max time/rank'",
            profile.label
        );
        let is_of_time = [column::TIME, column::INCLUSIVE].contains(&metric.name.as_str());
        ensure!(
            is_of_time || over != Some(Over::Threads),
            "threads are compared by their busy time; leave out --metric"
        );
        let smallest = self.threshold.of(profile.total(&metric));
        let mut ranks = imbalance::by_saving(&profile, &metric);
        ranks.retain(|row| row.spread.max.abs() >= smallest);
        let mut threads = match is_of_time && over != Some(Over::Ranks) {
            true => threads::imbalance(&profile),
            false => Vec::new(),
        };
        ensure!(
            !threads.is_empty() || over != Some(Over::Threads),
            "{} has no region whose threads it tells apart; record regions or OpenMP on several threads",
            profile.label
        );
        if profile.ranks() == 1 && threads.is_empty() {
            let note = "with the figures of one rank there is nothing to compare; \
                        --over threads compares its threads";
            output::tell_notes(&profile.label, [note]);
        }
        let has_ranks = over != Some(Over::Threads) && (profile.ranks() > 1 || threads.is_empty());
        threads.retain(|row| row.max >= smallest);
        if self.sort == Order::Ratio {
            largest_first(&mut ranks, |row| row.factor);
            largest_first(&mut threads, |row| row.factor);
        }
        if is_table {
            let ranks = has_ranks.then_some(&ranks[..]);
            return screen(&profile, &metric, ranks, &threads, &self.limit).print();
        }
        load::tell_cores(&profile, &metric);
        match has_ranks {
            true => table(&profile, &metric, &ranks, &self.limit).print(self.print.format),
            false => thread_table(&profile, &threads, &self.limit).print(self.print.format),
        }
    }

    /// Reading one column is faster, and tells whether there are threads, which need more. A pipe
    /// can be read only once.
    fn open(&self, over: Option<Over>) -> Result<Profile> {
        let is_on_disk = self.file.is_file() || self.file.is_dir();
        if over.map_or(is_on_disk, |over| over == Over::Ranks) {
            let profile = input::open(&self.file, Some(&self.metric.name))?;
            if over == Some(Over::Ranks) || profile.threads() == 1 {
                load::tell_notes(&profile);
                return Ok(profile);
            }
        }
        load::profile(&self.file)
    }
}

pub fn screen(
    profile: &Profile,
    metric: &Metric,
    ranks: Option<&[Imbalance]>,
    threads: &[ThreadImbalance],
    limit: &Limit,
) -> Screen {
    let mut screen = Screen::untitled();
    if metric.unit == Unit::Seconds {
        screen.cores(&profile.shared_cores(), "The imbalance");
    }
    let of_threads = (ranks.is_none() || !threads.is_empty())
        .then(|| thread_table(profile, threads, limit).sheet("Imbalance of threads"));
    let of_ranks = ranks.map(|rows| table(profile, metric, rows, limit).sheet("Imbalance"));
    screen.above(of_ranks.into_iter().chain(of_threads))
}

fn factor_cell(factor: f64) -> Cell {
    let cell = Cell::number(factor, Unit::Factor);
    if factor >= SEVERE {
        cell.styled(BAD)
    } else {
        cell
    }
}

fn thread_table<'a>(
    profile: &'a Profile,
    all: &'a [ThreadImbalance],
    limit: &Limit,
) -> Table<'a, ThreadImbalance> {
    let (tree, time) = (profile.tree(), |seconds| {
        Cell::number(seconds, Unit::Seconds)
    });
    let mut table = region_table(limit.first(all), tree, |row| row.path);
    table.title(format!(
        "{}: imbalance of busy time with callees over threads, {}",
        profile.label,
        profile.coverage()
    ));
    table.column("value", "Max/mean", |row| factor_cell(row.factor));
    table.column("min", "Min", move |row| time(row.min));
    table.column("mean", "Mean", move |row| time(row.mean));
    table.column("max", "Max", move |row| time(row.max));
    table.column("saving", "Saving", move |row| time(row.saving));
    table.column("threads", "Threads", |row| Cell::integer(row.threads));
    if profile.header().column(column::BUSIEST).is_some() {
        table.column("busiest_thread", "Slowest", |row| {
            Cell::number(row.busiest_thread.map(f64::from), Unit::Count)
        });
    }
    table.display("Region", |row| region_cell(tree, row.path));
    table.first_of(all.len());
    table.link(|row| Link::region(tree.path_text(row.path)));
    table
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
    table.column("value", "Max/mean", |row| factor_cell(row.factor));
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
