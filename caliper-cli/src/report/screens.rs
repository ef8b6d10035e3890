//! What the commands print, for the pages that show the same. Each is built by the command's own
//! code, with the command's defaults, but with more rows than fit a terminal.

use anyhow::Result;
use caliper_analysis::diff::Diff;
use caliper_analysis::paths::largest_first;
use caliper_analysis::profile::Profile;
use caliper_analysis::range::Amount;
use caliper_analysis::sampled::Sampled;
use caliper_analysis::summary::RunSummary;
use caliper_analysis::{imbalance, threads, top, tree};
use caliper_data::profile::code::Code;
use caliper_data::profile::column;
use serde::Serialize;

use crate::commands;
use crate::commands::diff::{By, Comparison};
use crate::options::{Limit, ScreenLimit};
use crate::output::{Screen, Sheet};

/// The rows of a list that a report holds.
const ROWS: usize = 1000;
pub const LIMIT: Limit = Limit { rows: ROWS };
pub const SCREEN_LIMIT: ScreenLimit = ScreenLimit { rows: ROWS };

/// By the name of the command.
#[derive(Serialize)]
pub struct Screens {
    summary: Screen,
    tree: Sheet,
    top: Sheet,
    imbalance: Option<Screen>,
    activity: Option<Screen>,
}

impl Screens {
    pub fn new(profile: &Profile, summary: &RunSummary) -> Result<Self> {
        let time = profile.metric(column::TIME)?;
        let largest = top::by_path(profile, &time);
        let mut threads = threads::imbalance(profile);
        largest_first(&mut threads, |row| row.factor);
        let has_several = profile.ranks() > 1 || !threads.is_empty();
        let imbalance = (has_several && !profile.is_summary()).then(|| {
            let mut rows = imbalance::by_saving(profile, &time);
            largest_first(&mut rows, |row| row.factor);
            let ranks = (profile.ranks() > 1).then_some(&rows[..]);
            commands::imbalance::screen(profile, &time, ranks, &threads, &LIMIT)
        });
        Ok(Self {
            summary: commands::summary::screen(summary, profile),
            tree: call_tree(profile)?,
            top: commands::top::table(profile, &time, &largest, &LIMIT).sheet("Regions"),
            imbalance,
            activity: Sampled::of(profile)
                .map(|run| commands::activity::screen(&run, &Code::new(run.activity))),
        })
    }
}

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
    Ok(commands::tree::table(profile, &inclusive, &rows).sheet("Call tree"))
}

/// As `cali diff --abs`, whose first rows are the largest changes in both directions.
pub fn difference(before: &Profile, after: &Profile, limit: &Limit) -> Result<Screen> {
    let mut diff = Diff::new(before, after, column::TIME)?;
    diff.sort_by_size();
    let comparison = Comparison {
        before,
        after,
        diff: &diff,
        by_size: true,
        limit,
    };
    Ok(match before.is_sampled() && after.is_sampled() {
        true => comparison.screen(&[By::Activity, By::Function, By::Region]),
        false => comparison.screen(&[By::Region]),
    })
}
