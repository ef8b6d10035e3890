//! Which figure of a run stands for all its ranks.

use anyhow::Result;
use caliper_data::profile::column;

use crate::efficiency::{self, Split};
use crate::profile::{Metric, Profile};

/// One for all runs of a study, so that like is compared with like.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// The one that the job waits for.
    SlowestRank,
    /// Some run is a summary that does not tell its slowest rank.
    Mean,
}

impl Basis {
    pub fn of(profiles: &[Profile], metric: &Metric) -> Self {
        // The maxima of exclusive figures may lie on different ranks, and do not add up to a run.
        let tells_slowest = |profile: &Profile| {
            !hides_ranks(profile) || (metric.is_inclusive() && profile.maximum_of(metric).is_some())
        };
        match metric.is_over_ranks() || profiles.iter().all(tells_slowest) {
            true => Self::SlowestRank,
            false => Self::Mean,
        }
    }

    /// Of each path, and of the whole run.
    pub fn values(self, profile: &Profile, metric: &Metric) -> Result<(Vec<f64>, f64)> {
        if self == Self::Mean {
            let whole = match metric.name == column::WALL {
                true => Split::mean(&efficiency::splits(profile)?).total(),
                false => profile.total(metric),
            };
            return Ok((profile.means(metric), whole));
        }
        let maximum = profile.maximum_of(metric).filter(|_| hides_ranks(profile));
        let metric = maximum.as_ref().unwrap_or(metric);
        Ok((profile.maxima(metric), whole_run(profile, metric)?))
    }
}

fn hides_ranks(profile: &Profile) -> bool {
    profile.is_summary() && profile.world_size() > 1
}

/// Without threads, inclusive time is elapsed time too, and a summary has its maximum.
pub fn elapsed_column(profiles: &[Profile]) -> &'static str {
    let all_have_wall = (profiles.iter()).all(|profile| profile.column(column::WALL).is_some());
    let has_threads = profiles.iter().any(|profile| profile.threads() > 1);
    match all_have_wall && (has_threads || !profiles.iter().any(hides_ranks)) {
        true => column::WALL,
        false => column::INCLUSIVE,
    }
}

/// The slowest rank's total.
fn whole_run(profile: &Profile, metric: &Metric) -> Result<f64> {
    if metric.name == column::WALL {
        let splits = efficiency::splits(profile)?;
        return Ok(splits
            .iter()
            .map(|(_, split)| split.total())
            .fold(0.0, f64::max));
    }
    let counted: Vec<usize> = if metric.is_inclusive() {
        profile.roots().collect()
    } else {
        profile.paths().collect()
    };
    let totals = profile.data.ranks().map(|lane| {
        counted
            .iter()
            .map(|&path| lane.row(path)[metric.column])
            .sum()
    });
    Ok(totals.fold(0.0, f64::max))
}
