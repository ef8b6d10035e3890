use std::fmt;
use std::path::PathBuf;

use anstyle::Style;
use anyhow::{Result, ensure};
use caliper::__private::data::column;

use super::{region_cell, region_table};
use crate::analysis::diff::{Change, Diff};
use crate::input;
use crate::options::{self, Amount, Limit, MetricChoice, Print};
use crate::output::{self, BAD, Cell, GOOD, Unit, text};
use crate::profile::{Profile, path_text};

const NAMED_REGRESSIONS: usize = 10;

/// Compare two profiles, or fail on a regression
///
/// The value is B minus A, of the means over ranks, with the largest increase first. A region
/// that one profile lacks counts as 0 there.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali diff before.json after.json
  cali diff 1-thread.json 8-threads.json --metric wall --abs
  cali diff main.json branch.json --fail-above 5% --noise-floor 20ms

Exit code: 0, or 1 for a regression, or 2 for an error.")]
pub struct Args {
    /// The baseline
    a: PathBuf,
    /// The profile to compare with it
    b: PathBuf,
    #[command(flatten)]
    limit: Limit,
    /// Sort by the size of the change, up or down
    #[arg(long)]
    abs: bool,
    /// Exit with 1 if a region or the total grows by more than this, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = options::percentage)]
    fail_above: Option<f64>,
    /// Growth below this share of A's total (1%) or this time (10ms) never fails
    #[arg(long, value_name = "AMOUNT", value_parser = options::amount, default_value = "1%", requires = "fail_above")]
    noise_floor: Amount,
    #[command(flatten)]
    metric: MetricChoice,
    #[command(flatten)]
    print: Print,
}

/// The comparison worked, and B is too slow.
#[derive(Debug)]
pub struct Regression(String);

impl fmt::Display for Regression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Regression {}

impl Args {
    pub fn run(self) -> Result<()> {
        let (before, after) = (input::load(&self.a)?, input::load(&self.b)?);
        let mut diff = Diff::new(&before, &after, &self.metric.name)?;
        if self.abs {
            diff.sort_by_size();
        }
        let summed_over_threads =
            [column::TIME, column::INCLUSIVE].contains(&diff.metric.name.as_str());
        if summed_over_threads
            && before.threads() != after.threads()
            && after.column(column::WALL).is_some()
        {
            output::tell(
                "note: time is summed over threads, and their number differs; --metric wall compares elapsed time",
            );
        }
        let printed = self.print(&diff, &before, &after);
        // The verdict counts even if nobody reads the table to its end.
        if let Some(share) = self.fail_above {
            for profile in [&before, &after] {
                ensure!(
                    !profile.header().is_partial(),
                    "{}: a partial profile cannot pass or fail; record a whole run",
                    profile.label
                );
            }
            gate(&diff, share, self.noise_floor)?;
        }
        printed
    }

    fn print(&self, diff: &Diff, before: &Profile, after: &Profile) -> Result<()> {
        let rows = self.limit.first(&diff.changes);
        let unit = diff.metric.unit;
        let style = |change: &Change| match change.difference() {
            0.0 => Style::new(),
            ..0.0 => GOOD,
            _ => BAD,
        };
        let mut table = region_table(rows, &diff.tree, |&(path, _)| path);
        table.title(format!(
            "{}: B = {} ({}) minus A = {} ({})",
            diff.metric.name,
            after.label,
            after.coverage(),
            before.label,
            before.coverage()
        ));
        table.column("value", "B - A", |(_, change)| {
            Cell::signed(change.difference(), unit).styled(style(change))
        });
        table.column("change", "Change", |(_, change)| {
            let remark = match (change.before, change.after) {
                (None, _) => "new",
                (_, None) => " gone",
                _ => "",
            };
            Cell::signed(change.relative(), Unit::Share).then(Style::new(), remark)
        });
        table.column("a", "A", |(_, change)| Cell::number(change.before, unit));
        table.column("b", "B", |(_, change)| Cell::number(change.after, unit));
        table.display("Region", |&(path, _)| region_cell(&diff.tree, path));
        if diff.metric.is_additive() {
            table.footer(format!("Total: {}.", describe(&diff.total, unit)));
        }
        table.first_of(diff.changes.len());
        table.print(self.print.format)
    }
}

fn describe(change: &Change, unit: Unit) -> String {
    let [before, after] =
        [change.before, change.after].map(|value| unit.show(value.unwrap_or(0.0)));
    let relative = change
        .relative()
        .map(|share| format!(" ({})", Unit::Share.show_signed(share)));
    format!("{before} to {after}{}", relative.unwrap_or_default())
}

/// Judges every region, printed or not, and the total, which catches many small losses.
fn gate(diff: &Diff, share: f64, noise_floor: Amount) -> Result<(), Regression> {
    let unit = diff.metric.unit;
    let floor = noise_floor.of(diff.total.before.unwrap_or(0.0));
    let total = diff.metric.is_additive().then_some((None, diff.total));
    let regions = diff
        .changes
        .iter()
        .map(|&(path, change)| (Some(path), change));
    let failed: Vec<_> = total
        .into_iter()
        .chain(regions)
        .filter(|(_, change)| change.exceeds(share, floor))
        .collect();
    let limits = format!(
        "above {} and the noise floor of {}",
        Unit::Share.show(share),
        unit.show(floor)
    );
    if failed.is_empty() {
        output::tell(&format!("passed: no growth {limits}"));
        return Ok(());
    }
    for (path, change) in failed.iter().take(NAMED_REGRESSIONS) {
        let name = path.map_or("the total".to_owned(), |path| path_text(&diff.tree, path));
        output::tell(&format!("{name} grew from {}", describe(change, unit)));
    }
    Err(Regression(format!(
        "failed: {} {limits}",
        text::counted(failed.len(), "regression")
    )))
}
