//! The tables of a difference, for the command and for the report.

use std::path::Path;

use anyhow::Result;
use caliper_analysis::cores::SharedCores;
use caliper_analysis::diff::sampled::SampledDiff;
use caliper_analysis::diff::{Change, Diff};
use caliper_analysis::profile::Profile;
use caliper_analysis::sampled::Sampled;
use caliper_data::profile::column;
use caliper_data::unit::Unit;

use super::sampled;
use super::table::{add_change, add_visits, describe};
use crate::commands::{region_cell, region_table};
use crate::options::Limit;
use crate::output::{self, Cell, Format, Screen, Sheet, Table};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum By {
    Activity,
    Function,
    Region,
}

pub struct Comparison<'a> {
    /// The runs of A, and those of B.
    pub sides: [&'a [Profile]; 2],
    pub diff: &'a Diff,
    pub by_size: bool,
    pub limit: &'a Limit,
}

impl Comparison<'_> {
    pub fn screen(&self, tables: &[By]) -> Screen {
        let mut screen = Screen::untitled();
        screen.cores(&self.shared_cores(), "The changes");
        screen.above(self.sheets(tables))
    }

    pub fn sheets(&self, tables: &[By]) -> Vec<Sheet> {
        let (runs, elapsed) = (self.subtraction(str::to_owned), self.elapsed());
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
        tables.iter().enumerate().map(sheet).collect()
    }

    /// CSV and JSON hold one table.
    pub fn print_one(&self, table: By, format: Format) -> Result<()> {
        output::tell_cores(&self.shared_cores());
        match (table, &self.elapsed()) {
            (By::Activity, Some(diff)) => sampled::activities(diff, "").print(format),
            (By::Function, Some(diff)) => sampled::functions(diff, "", self.limit).print(format),
            _ => self.regions("").print(format),
        }
    }

    /// Names the two sides. `quote` is applied to the names of files.
    pub fn subtraction(&self, quote: fn(&str) -> String) -> String {
        let [a, b] = self.sides.map(|runs| {
            let first = &runs[0];
            let folder = |run: &Profile| Path::new(&run.label).parent().map(Path::to_owned);
            let shared = folder(first)
                .filter(|it| it != "" && runs.iter().all(|run| folder(run).as_ref() == Some(it)));
            let files = match (runs.len(), shared) {
                (1, _) => quote(&first.label),
                (count, Some(folder)) => {
                    format!("{count} runs in {}", quote(&folder.to_string_lossy()))
                }
                (count, None) => format!("{count} runs from {}", quote(&first.label)),
            };
            format!("{files} ({})", first.coverage())
        });
        format!("B = {b} minus A = {a}")
    }

    /// Why the tables may mislead.
    pub fn caveats(&self, tables: &[By]) -> Vec<&'static str> {
        let [before, after] = self.sides.map(|runs| &runs[0]);
        let diff = self.diff;
        let summed_over_threads =
            [column::TIME, column::INCLUSIVE].contains(&diff.metric.name.as_str());
        let is_mixed = |runs: &&[Profile]| {
            runs.iter()
                .any(|run| run.world_size() != runs[0].world_size())
        };
        let caveats = [
            (
                summed_over_threads
                    && tables.contains(&By::Region)
                    && before.threads() != after.threads()
                    && after.column(column::WALL).is_some(),
                "time is summed over threads, and their number differs; --metric wall compares elapsed time",
            ),
            (
                before.is_sampled() != after.is_sampled(),
                "only one profile is sampled, and its functions take their time from the regions around them; --metric wall compares regions",
            ),
            (
                self.sides.iter().any(is_mixed),
                "the runs of one side differ in their number of ranks, and that counts as noise",
            ),
        ];
        caveats.iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    /// Of the first run on each side that lacked cores.
    pub fn shared_cores(&self) -> Vec<SharedCores> {
        let sides = self.sides.into_iter();
        let sides = sides.filter(|_| self.diff.metric.unit == Unit::Seconds);
        let lack = |run: &Profile| Some(run.shared_cores()?.in_file(&run.label));
        sides
            .filter_map(|runs| runs.iter().find_map(lack))
            .collect()
    }

    fn elapsed(&self) -> Option<SampledDiff> {
        let [before, after] =
            (self.sides).map(|runs| runs.iter().map(Sampled::of).collect::<Option<Vec<_>>>());
        let mut elapsed = SampledDiff::new([&before?, &after?]);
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
        if diff.is_repeated {
            table.footer("± is the noise between runs. It holds for all regions at once in 19 of 20 comparisons.");
        }
        table.first_of(diff.changes.len());
        table
    }
}
