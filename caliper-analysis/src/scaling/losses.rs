//! Splits a run into the parts of its regions, so that their losses add up to the run's.
//!
//! Each region's slowest rank would not do: the rank with extra work and the rank that waits for it
//! would both count. So the parts are those of one rank, the one that the others wait for.

use anyhow::Result;
use caliper_data::profile::Lane;
use caliper_data::unit::Unit;

use super::Basis;
use crate::efficiency;
use crate::paths::without_children;
use crate::profile::{Metric, Profile};

/// Each path's value without its callees. They add up to `whole` at most.
pub fn own_parts(profile: &Profile, metric: &Metric, basis: Basis, whole: f64) -> Result<Vec<f64>> {
    let mut values = match (basis, busiest_rank(profile, metric)?) {
        (Basis::SlowestRank, Some(lane)) => lane.column(metric.column).collect(),
        _ => profile.means(metric),
    };
    if !metric.is_inclusive() {
        return Ok(values);
    }
    // Regions that ran side by side on threads share their caller's time in proportion.
    let tree = profile.tree();
    let (mut in_callees, mut in_roots) = (vec![0.0; tree.len()], 0.0);
    for (path, value) in values.iter().enumerate() {
        *tree
            .parent(path)
            .map_or(&mut in_roots, |it| &mut in_callees[it]) += value;
    }
    for path in profile.paths() {
        let caller = tree.parent(path);
        let (room, claimed) = caller.map_or((whole, in_roots), |it| (values[it], in_callees[it]));
        if claimed > room.max(0.0) {
            values[path] *= room / claimed;
        }
    }
    Ok(without_children(tree, &values))
}

/// For a time, the rank that computes longest; for anything else, the one that has most.
fn busiest_rank<'a>(profile: &'a Profile, metric: &Metric) -> Result<Option<&'a Lane>> {
    let roots: Vec<usize> = profile.roots().collect();
    let load = |lane: &Lane, split: efficiency::Split| match (metric.unit, metric.is_inclusive()) {
        (Unit::Seconds, _) => split.compute,
        (_, true) => roots
            .iter()
            .map(|&root| lane.row(root)[metric.column])
            .sum(),
        (_, false) => lane.column(metric.column).sum(),
    };
    let ranks = profile.data.ranks().zip(efficiency::splits(profile)?);
    let loads = ranks.map(|(lane, (_, split))| (lane, load(lane, split)));
    let busiest = loads.reduce(|a, b| if b.1 > a.1 { b } else { a });
    Ok(busiest.map(|(lane, _)| lane))
}

/// Of the repeated run whose last value, the whole, is the median. The medians of its parts would
/// not add up.
pub fn of_median_run(repeats: &mut [Vec<f64>]) -> Vec<f64> {
    repeats.sort_by(|a, b| a[a.len() - 1].total_cmp(&b[b.len() - 1]));
    let (low, high) = (
        &repeats[(repeats.len() - 1) / 2],
        &repeats[repeats.len() / 2],
    );
    low.iter().zip(high).map(|(a, b)| a.midpoint(*b)).collect()
}
