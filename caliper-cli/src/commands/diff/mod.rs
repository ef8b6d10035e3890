mod comparison;
mod gate;
mod markdown;
mod sampled;
mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use caliper_analysis::diff::Diff;
use caliper_analysis::input::{self, repeats};
use caliper_analysis::profile::Profile;
use caliper_analysis::range::Amount;
use caliper_analysis::sampled::Sampled;
use caliper_data::profile::column;

use crate::options::{self, Limit, MetricChoice};
use crate::output::{self, Format};
use gate::Gate;

pub use comparison::{By, Comparison};
pub use gate::Regression;

/// Compare two profiles or sets of runs, or fail on a regression
///
/// The value is B minus A, of the means over ranks, with the largest increase first. A region
/// that one profile lacks counts as 0 there. Two sampled profiles are also compared by activity and by
/// function, in elapsed time.
///
/// A side may have several runs: a folder from cali record --repeat, or files with --vs between the
/// sides. A difference then counts as a change only beyond the noise of those runs.
#[derive(clap::Args)]
#[command(
    override_usage = "cali diff [OPTIONS] <A> <B>\n       cali diff [OPTIONS] <A>... --vs <B>...",
    after_help = "Examples:
  cali diff before.json after.json
  cali diff 1-thread.json 8-threads.json --metric wall --abs
  cali diff sampled-1.json sampled-2.json --by function --format csv
  cali diff main-runs branch-runs --fail-above 5% --format markdown
  cali diff main-*.json --vs branch-*.json --fail-above 5% --noise-floor 20ms

Exit code: 0, or 1 for a regression, or 2 for an error."
)]
pub struct Args {
    /// The baseline A and then B; with --vs, the runs of A
    #[arg(required = true, value_name = "RUNS")]
    files: Vec<PathBuf>,
    /// The runs of B
    #[arg(long, value_name = "B", num_args = 1..)]
    vs: Vec<PathBuf>,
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
    /// How to print the result
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "table")]
    format: Printed,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Printed {
    Table,
    Csv,
    Json,
    Markdown,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let [before, after] = self.sides()?;
        let (before, after) = (load(before)?, load(after)?);
        let sides = [&before[..], &after[..]];
        let mut diff = Diff::of_runs(sides, &self.metric.name, self.noise_floor)?;
        if self.abs {
            diff.sort_by_size();
        }
        let tables = self.tables(sides, &diff)?;
        let comparison = Comparison {
            sides,
            diff: &diff,
            by_size: self.abs,
            limit: &self.limit,
        };
        let caveats = comparison.caveats(&tables);
        for caveat in &caveats {
            output::tell(&format!("note: {caveat}"));
        }
        let gate = self.fail_above.map(|share| Gate::new(&comparison, share));
        let printed = match self.format {
            Printed::Table => comparison.screen(&tables).print(),
            Printed::Csv => comparison.print_one(tables[0], Format::Csv),
            Printed::Json => comparison.print_one(tables[0], Format::Json),
            Printed::Markdown => {
                let gate = gate.as_ref().and_then(|gate| gate.as_ref().ok());
                let text = markdown::text(&comparison, &tables, gate, &caveats);
                output::print(&text).map_err(Into::into)
            }
        };
        // The verdict counts even if nobody reads the table to its end.
        if let Some(gate) = gate {
            gate?.conclude()?;
        }
        printed
    }

    fn sides(&self) -> Result<[&[PathBuf]; 2]> {
        if !self.vs.is_empty() {
            return Ok([&self.files, &self.vs]);
        }
        ensure!(
            self.files.len() == 2,
            "name two profiles, or put --vs between the runs of A and those of B"
        );
        Ok([&self.files[..1], &self.files[1..]])
    }

    fn tables(&self, sides: [&[Profile]; 2], diff: &Diff) -> Result<Vec<By>> {
        let are_sampled =
            (sides.into_iter().flatten()).try_for_each(|run| Sampled::required(run).map(drop));
        let is_of_time = diff.metric.name == column::TIME;
        let is_for_people = [Printed::Table, Printed::Markdown].contains(&self.format);
        Ok(match self.by {
            None if are_sampled.is_ok() && is_of_time && is_for_people => {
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

/// The runs of one side. A note that several share is told once.
fn load(paths: &[PathBuf]) -> Result<Vec<Profile>> {
    let (mut runs, mut seen, mut told) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for path in paths {
        let repeats = repeats::runs_in(path);
        for file in if repeats.is_empty() {
            vec![path.clone()]
        } else {
            repeats
        } {
            ensure!(
                seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())),
                "{} is named twice on one side, which would hide the noise; name each run once",
                file.display()
            );
            let run = input::open(&file, None)?;
            let news = run
                .notes()
                .into_iter()
                .filter(|note| told.insert(note.clone()));
            output::tell_notes(&run.label, news);
            runs.push(run);
        }
    }
    Ok(runs)
}
