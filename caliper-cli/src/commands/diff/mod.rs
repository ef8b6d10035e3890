mod sampled;

use std::fmt;
use std::path::PathBuf;

use anstyle::Style;
use anyhow::{Result, ensure};
use caliper_analysis::cores::SharedCores;
use caliper_analysis::diff::sampled::SampledDiff;
use caliper_analysis::diff::{Change, Diff};
use caliper_analysis::profile::Profile;
use caliper_analysis::range::Amount;
use caliper_analysis::sampled::Sampled;
use caliper_data::profile::column;
use caliper_data::text;
use caliper_data::unit::Unit;

use super::{region_cell, region_table};
use crate::load;
use crate::options::{self, Limit, MetricChoice, Print};
use crate::output::{self, BAD, Cell, Format, GOOD, Screen, Table};

const NAMED_REGRESSIONS: usize = 10;

/// Compare two profiles, or fail on a regression
///
/// The value is B minus A, of the means over ranks, with the largest increase first. A region
/// that one profile lacks counts as 0 there. Two sampled profiles are also compared by activity and by
/// function, in elapsed time.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali diff before.json after.json
  cali diff 1-thread.json 8-threads.json --metric wall --abs
  cali diff sampled-1.json sampled-2.json --by function --format csv
  cali diff main.json branch.json --fail-above 5% --noise-floor 20ms

Exit code: 0, or 1 for a regression, or 2 for an error.")]
pub struct Args {
    /// The baseline
    a: PathBuf,
    /// The profile to compare with it
    b: PathBuf,
    #[command(flatten)]
    limit: Limit,
    /// What to compare [default: regions; in a table of sampled profiles, all three]
    #[arg(long, value_enum, value_name = "KIND")]
    by: Option<By>,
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum By {
    Activity,
    Function,
    Region,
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
        let (before, after) = (load::profile(&self.a)?, load::profile(&self.b)?);
        let mut diff = Diff::new(&before, &after, &self.metric.name)?;
        if self.abs {
            diff.sort_by_size();
        }
        let tables = self.tables(&before, &after)?;
        let summed_over_threads =
            [column::TIME, column::INCLUSIVE].contains(&diff.metric.name.as_str());
        if summed_over_threads
            && tables.contains(&By::Region)
            && before.threads() != after.threads()
            && after.column(column::WALL).is_some()
        {
            output::tell(
                "note: time is summed over threads, and their number differs; --metric wall compares elapsed time",
            );
        }
        if before.is_sampled() != after.is_sampled() {
            output::tell(
                "note: only one profile is sampled, and its functions take their time from the regions around them; --metric wall compares regions",
            );
        }
        let comparison = Comparison {
            before: &before,
            after: &after,
            diff: &diff,
            by_size: self.abs,
            limit: &self.limit,
        };
        let printed = comparison.print(&tables, self.print.format);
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

    fn tables(&self, before: &Profile, after: &Profile) -> Result<Vec<By>> {
        let are_sampled = Sampled::required(before).and(Sampled::required(after));
        let is_of_time = before.metric(&self.metric.name)?.name == column::TIME;
        Ok(match self.by {
            None if are_sampled.is_ok() && is_of_time && self.print.format == Format::Table => {
                vec![By::Activity, By::Function, By::Region]
            }
            None | Some(By::Region) => vec![By::Region],
            Some(by) => {
                are_sampled?;
                ensure!(
                    is_of_time && self.fail_above.is_none(),
                    "--metric and --fail-above apply to regions; leave them out, or --by"
                );
                vec![by]
            }
        })
    }
}

pub struct Comparison<'a> {
    pub before: &'a Profile,
    pub after: &'a Profile,
    pub diff: &'a Diff,
    pub by_size: bool,
    pub limit: &'a Limit,
}

impl Comparison<'_> {
    pub fn screen(&self, tables: &[By]) -> Screen {
        let (before, after) = (self.before, self.after);
        let runs = format!(
            "B = {} ({}) minus A = {} ({})",
            after.label,
            after.coverage(),
            before.label,
            before.coverage()
        );
        let elapsed = self.elapsed();
        let sheet = |(position, by): (usize, &By)| {
            let runs = if position == 0 { &runs } else { "B minus A" };
            match (by, &elapsed) {
                (By::Activity, Some(diff)) => sampled::activities(diff, runs).sheet("By activity"),
                (By::Function, Some(diff)) => {
                    sampled::functions(diff, runs, self.limit).sheet("By function")
                }
                _ => self.regions(runs).sheet("By region"),
            }
        };
        let mut screen = Screen::untitled();
        screen.cores(&self.shared_cores(), "The changes");
        screen.above(tables.iter().enumerate().map(sheet))
    }

    /// CSV and JSON hold one table.
    fn print(&self, tables: &[By], format: Format) -> Result<()> {
        if format == Format::Table {
            return self.screen(tables).print();
        }
        output::tell_cores(&self.shared_cores());
        match (tables, &self.elapsed()) {
            ([By::Activity], Some(diff)) => sampled::activities(diff, "").print(format),
            ([By::Function], Some(diff)) => sampled::functions(diff, "", self.limit).print(format),
            _ => self.regions("").print(format),
        }
    }

    fn shared_cores(&self) -> Vec<SharedCores> {
        let runs = [self.before, self.after].into_iter();
        let runs = runs.filter(|_| self.diff.metric.unit == Unit::Seconds);
        runs.filter_map(|run| Some(run.shared_cores()?.in_file(&run.label)))
            .collect()
    }

    fn elapsed(&self) -> Option<SampledDiff> {
        let mut elapsed = SampledDiff::new(&Sampled::of(self.before)?, &Sampled::of(self.after)?);
        if self.by_size {
            elapsed.sort_by_size();
        }
        Some(elapsed)
    }

    fn regions(&self, runs: &str) -> Table<'_, (usize, Change)> {
        let diff = self.diff;
        let rows = self.limit.first(&diff.changes);
        let unit = diff.metric.unit;
        let mut table = region_table(rows, &diff.tree, |&(path, _)| path);
        table.title(format!("{}: {runs}", diff.metric.name));
        add_change(&mut table, rows, unit, |&(_, change)| change);
        add_visits(&mut table, diff);
        table.field("margin", move |row| Cell::number(row.1.margin, unit));
        table.display("Region", |&(path, _)| region_cell(&diff.tree, path));
        if diff.metric.is_additive() {
            table.footer(format!("Total: {}.", describe(&diff.total, unit)));
        }
        table.first_of(diff.changes.len());
        table
    }
}

fn add_change<'a, Row: 'a>(
    table: &mut Table<'a, Row>,
    rows: &[Row],
    unit: Unit,
    change: fn(&Row) -> Change,
) {
    table.column("value", "B - A", move |row| {
        let style = match change(row).difference() {
            0.0 => Style::new(),
            _ if change(row).is_within_margin() => Style::new(),
            ..0.0 => GOOD,
            _ => BAD,
        };
        Cell::signed(change(row).difference(), unit).styled(style)
    });
    if rows.iter().any(|row| change(row).margin > 0.0) {
        table.display("±", move |row| Cell::number(change(row).margin, unit));
    }
    table.column("change", "Change", move |row| {
        let remark = match (change(row).before, change(row).after) {
            _ if change(row).is_within_margin() => "within ±",
            (None, _) => "new",
            (_, None) => " gone",
            _ => "",
        };
        Cell::signed(change(row).relative(), Unit::Share).then(Style::new(), remark)
    });
    table.column("a", "A", move |row| Cell::number(change(row).before, unit));
    table.column("b", "B", move |row| Cell::number(change(row).after, unit));
}

/// A total hides a slower visit if there are fewer of them.
fn add_visits<'a>(table: &mut Table<'a, (usize, Change)>, diff: &'a Diff) {
    let (unit, is_known) = (diff.metric.unit, diff.visits.is_some());
    let visits = move |&(path, _): &(usize, Change)| {
        diff.visits
            .as_ref()
            .map_or_else(Change::default, |all| all[path])
    };
    let per_visit = move |row: &(usize, Change)| row.1.per_visit(visits(row));
    let relative = |change: Change| Cell::signed(change.after.and(change.relative()), Unit::Share);
    table.column_if(is_known, "visits_change", "Visits", move |row| {
        relative(visits(row))
    });
    table.field("visits_a", move |row| {
        Cell::number(visits(row).before, Unit::Count)
    });
    table.field("visits_b", move |row| {
        Cell::number(visits(row).after, Unit::Count)
    });
    table.column_if(is_known, "per_visit_change", "Per visit", move |row| {
        relative(per_visit(row))
    });
    table.column_if(is_known, "per_visit_a", "A / visit", move |row| {
        Cell::number(per_visit(row).before, unit)
    });
    table.column_if(is_known, "per_visit_b", "B / visit", move |row| {
        Cell::number(per_visit(row).after, unit)
    });
}

fn describe(change: &Change, unit: Unit) -> String {
    let [before, after] =
        [change.before, change.after].map(|value| unit.show(value.unwrap_or(0.0)));
    let relative = change
        .relative()
        .map(|share| format!(" ({})", Unit::Share.show_signed(share)));
    let relative = relative.or_else(|| {
        let doubt = format!(" (within the ±{} of sampling)", unit.show(change.margin));
        change.is_within_margin().then_some(doubt)
    });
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
    let seems_to_fail = |&(_, change): &(_, Change)| {
        Change {
            margin: 0.0,
            ..change
        }
        .exceeds(share, floor)
    };
    let suspects = total.into_iter().chain(regions).filter(seems_to_fail);
    let (failed, undecided): (Vec<_>, Vec<_>) =
        suspects.partition(|(_, change)| change.exceeds(share, floor));
    if !undecided.is_empty() {
        output::tell(&format!(
            "note: the chance of sampling could explain {} above the limit; longer runs would tell",
            text::counted(undecided.len(), "rise")
        ));
    }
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
        let name = path.map_or("the total".to_owned(), |path| diff.tree.path_text(path));
        output::tell(&format!("{name} grew from {}", describe(change, unit)));
    }
    Err(Regression(format!(
        "failed: {} {limits}",
        text::counted(failed.len(), "regression")
    )))
}
