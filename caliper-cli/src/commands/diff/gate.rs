//! `--fail-above`, in words and as an exit code.

use std::fmt;

use anyhow::{Result, bail};
use caliper_analysis::diff::{Diff, Verdict};
use caliper_data::text::counted;
use caliper_data::unit::Unit;

use super::comparison::Comparison;
use super::table::describe;
use crate::output;

const NAMED_REGRESSIONS: usize = 10;

/// The comparison worked, and B is too slow.
#[derive(Debug)]
pub struct Regression(String);

impl fmt::Display for Regression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Regression {}

pub struct Gate<'a> {
    diff: &'a Diff,
    share: f64,
    verdict: Verdict,
}

impl<'a> Gate<'a> {
    pub fn new(comparison: &Comparison<'a>, share: f64) -> Result<Self> {
        let mut runs = comparison.sides.into_iter().flatten();
        if let Some(run) = runs.find(|run| run.header().is_partial()) {
            bail!(
                "{}: a partial profile cannot pass or fail; record a whole run",
                run.label
            );
        }
        Ok(Self {
            diff: comparison.diff,
            share,
            verdict: comparison.diff.verdict(share),
        })
    }

    pub fn has_passed(&self) -> bool {
        self.verdict.failed.is_empty()
    }

    /// What follows `passed:` or `failed:`.
    pub fn finding(&self) -> String {
        let found = match self.verdict.failed.len() {
            0 => "no growth".to_owned(),
            count => counted(count, "regression"),
        };
        format!(
            "{found} above {} and the noise floor of {}",
            Unit::Share.show(self.share),
            self.diff.metric.unit.show(self.verdict.floor)
        )
    }

    /// The largest. `quote` is applied to the regions' paths.
    pub fn regressions(&self, quote: fn(&str) -> String) -> impl Iterator<Item = String> {
        let diff = self.diff;
        (self.verdict.failed.iter().take(NAMED_REGRESSIONS)).map(move |(path, change)| {
            let name = path.map_or("the total".to_owned(), |it| quote(&diff.tree.path_text(it)));
            format!("{name} grew from {}", describe(change, diff.metric.unit))
        })
    }

    /// What keeps the verdict from being sure.
    pub fn doubt(&self) -> Option<String> {
        let rises = counted(self.verdict.undecided, "rise");
        let may_be_noise = !self.has_passed() && self.diff.metric.unit == Unit::Seconds;
        Some(match (self.verdict.undecided, self.diff.is_repeated) {
            (1.., true) => format!(
                "the noise between runs could explain {rises} above the limit; more runs would tell"
            ),
            (1.., false) => format!(
                "the chance of sampling could explain {rises} above the limit; longer runs would tell"
            ),
            (0, false) if may_be_noise => {
                "single runs do not show their noise; record each side with cali record --repeat 10"
                    .to_owned()
            }
            _ => return None,
        })
    }

    pub fn conclude(&self) -> Result<(), Regression> {
        if let Some(doubt) = self.doubt() {
            output::tell(&format!("note: {doubt}"));
        }
        if self.has_passed() {
            output::tell(&format!("passed: {}", self.finding()));
            return Ok(());
        }
        (self.regressions(str::to_owned)).for_each(|line| output::tell(&line));
        Err(Regression(format!("failed: {}", self.finding())))
    }
}
