//! What the commands print, for the pages that show the same. Each is built by the command's own
//! code, with the command's defaults, but with more rows than fit a terminal.

use anyhow::Result;
use caliper_analysis::diff::Diff;
use caliper_analysis::imbalance::{self, Imbalance};
use caliper_analysis::paths::largest_first;
use caliper_analysis::profile::Profile;
use caliper_analysis::range::{Amount, TimeRange};
use caliper_analysis::sampled::{Sampled, phases};
use caliper_analysis::summary::RunSummary;
use caliper_analysis::{efficiency, threads, tree};
use caliper_data::profile::code::Code;
use caliper_data::profile::column;
use caliper_data::unit::Unit;
use serde::Serialize;

use super::iterations;
use crate::commands;
use crate::commands::diff::{By, Comparison};
use crate::options::{Limit, ScreenLimit};
use crate::output::{Cell, Screen, Sheet, Table};

/// The rows of a list that a report holds.
const ROWS: usize = 1000;
const LIMIT: Limit = Limit { rows: ROWS };
pub const SCREEN_LIMIT: ScreenLimit = ScreenLimit { rows: ROWS };

#[derive(Serialize)]
pub struct Screens {
    /// For the pages of times that no command prints.
    cores: Screen,
    summary: Screen,
    tree: Sheet,
    imbalance: Option<Screen>,
    /// Of the whole run, and then of each phase if there are several.
    activity: Vec<Screen>,
    /// Of each marked loop.
    iterations: Vec<Screen>,
    metadata: Screen,
    /// The figures behind the chart of compute and MPI time.
    ranks: Sheet,
}

impl Screens {
    pub fn new(profile: &Profile, summary: &RunSummary) -> Result<Self> {
        let time = profile.metric(column::TIME)?;
        let mut threads = threads::imbalance(profile);
        largest_first(&mut threads, |row| row.factor);
        let has_several = profile.ranks() > 1 || !threads.is_empty();
        let imbalance = (has_several && !profile.is_summary()).then(|| {
            let mut rows = imbalance::by_saving(profile, &time);
            largest_first(&mut rows, |row| row.factor);
            let ranks = (profile.ranks() > 1).then_some(&rows[..]);
            commands::imbalance::screen(profile, &time, ranks, &threads, &LIMIT)
        });
        let mut metadata = Screen::untitled();
        for (key, value) in &profile.header().metadata {
            metadata.line(key, &value.to_string());
        }
        let mut cores = Screen::untitled();
        cores.cores(&profile.shared_cores(), "The times");
        Ok(Self {
            cores,
            summary: commands::summary::screen(summary, profile),
            tree: call_tree(profile)?,
            imbalance,
            metadata,
            ranks: ranks(profile)?,
            activity: activity(profile)?,
            iterations: profile
                .header()
                .loops
                .iter()
                .map(iterations::screen)
                .collect(),
        })
    }
}

fn ranks(profile: &Profile) -> Result<Sheet> {
    let splits = Vec::from_iter(efficiency::splits(profile)?);
    let time = |seconds: f64| Cell::number(seconds, Unit::Seconds);
    let mut table = Table::of(&splits);
    table.display("Rank", |(rank, _)| Cell::integer(*rank));
    table.display("Compute", |(_, split)| time(split.compute));
    table.display("MPI", |(_, split)| time(split.mpi));
    table.display("MPI start-up", |(_, split)| time(split.startup));
    Ok(table.sheet("Ranks"))
}

fn activity(profile: &Profile) -> Result<Vec<Screen>> {
    let Some(whole) = Sampled::of(profile) else {
        return Ok(Vec::new());
    };
    let code = Code::new(whole.activity);
    let phases = phases::of(&whole, &code);
    let mut screens = vec![commands::activity::screen(&whole, &code)];
    for phase in phases.iter().filter(|_| phases.len() > 1) {
        let [from, to] = [phase.from, phase.to].map(|time| Some(Amount::Absolute(time)));
        let part = Sampled::required(profile)?.between(TimeRange { from, to })?;
        screens.push(commands::activity::screen(&part, &code));
    }
    Ok(screens)
}

/// With further columns, for which a terminal has no room.
fn call_tree(profile: &Profile) -> Result<Sheet> {
    let inclusive = profile.metric(column::INCLUSIVE)?;
    let everything = tree::Filter {
        depth: None,
        threshold: Amount::Absolute(0.0),
        names: &[],
        only_hot: false,
        only_entered: false,
    };
    let rows = everything.rows(profile, &inclusive);
    let mut table = commands::tree::table(profile, &inclusive, &rows);
    if profile.ranks() > 1 && !profile.is_summary() {
        table.display("Max/mean (inc)", |row| {
            let imbalance = Imbalance::at(profile, row.path, &inclusive);
            Cell::number(imbalance.map(|it| it.factor), Unit::Factor)
        });
    }
    let utilisation = threads::utilisation(profile);
    if utilisation.iter().any(Option::is_some) {
        table.display("Thread use", move |row| {
            Cell::number(utilisation[row.path], Unit::Share)
        });
    }
    let names = profile.header().columns.iter();
    for metric in names.filter_map(|name| profile.column(name)) {
        let name = metric.name.clone();
        // Of a summary's many columns, the others repeat the mean.
        let is_news = match metric.is_over_ranks() {
            true => name.starts_with("Min ") || name.starts_with("Max "),
            false => {
                !column::ALWAYS.contains(&name.as_str())
                    && !name.contains('#')
                    && name != column::BUSIEST
            }
        };
        let values = profile.means(&metric);
        if is_news && values.iter().any(|&value| value != 0.0) {
            table.display(&name, move |row| {
                Cell::number(Some(values[row.path]).filter(|&it| it != 0.0), metric.unit)
            });
        }
    }
    Ok(table.sheet("Call tree"))
}

/// `cali diff A B`, by A and then by B. The pairs grow as the square of the runs, so among many
/// runs only the first ones can be A, and long tables lose their smallest changes.
pub fn differences(profiles: &[Profile]) -> Result<Vec<Vec<Option<Screen>>>> {
    const PAIRS: usize = 144;
    const ROWS_OF_ALL_PAIRS: usize = 10_000;
    let runs = profiles.len().max(1);
    let baselines = (PAIRS / runs).clamp(1, runs);
    let rows = (ROWS_OF_ALL_PAIRS / (baselines * runs)).max(32);
    let pair = |a: usize, b: usize| {
        let screen = (a != b).then(|| difference(&profiles[a], &profiles[b]));
        Ok(screen.transpose()?.map(|screen| screen.keep_ends(rows)))
    };
    let against = |a| (0..profiles.len()).map(|b| pair(a, b)).collect();
    (0..baselines.min(profiles.len())).map(against).collect()
}

fn difference(before: &Profile, after: &Profile) -> Result<Screen> {
    let comparison = Comparison {
        sides: [before, after].map(std::slice::from_ref),
        diff: &Diff::new(before, after, column::TIME)?,
        by_size: false,
        limit: &Limit { rows: 0 },
    };
    Ok(match before.is_sampled() && after.is_sampled() {
        true => comparison.screen(&[By::Activity, By::Function, By::Region]),
        false => comparison.screen(&[By::Region]),
    })
}
