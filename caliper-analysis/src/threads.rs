//! How busy the threads were, and where they stood idle.

use caliper_data::profile::ThreadLoad;
use serde::Serialize;

use crate::paths::{Region, largest_first, without_children};
use crate::profile::Profile;

const REGIONS: usize = 3;
/// Regions that cause less than this share of the idle time are not named.
const NOTABLE: f64 = 0.05;

#[derive(Serialize)]
pub struct ThreadUse {
    /// Of the longest region that ran on several threads.
    pub utilisation: f64,
    pub threads: u32,
    #[serde(flatten)]
    pub region: Region,
    /// Seconds that the average thread had nothing to do.
    pub idle: f64,
    /// The regions in which most of that arose.
    pub causes: Vec<IdleRegion>,
}

#[derive(Serialize)]
pub struct IdleRegion {
    #[serde(flatten)]
    pub region: Region,
    pub utilisation: f64,
    /// Without the idle time of threaded callees.
    pub idle: f64,
}

/// All 0 for a path at which no rank used several threads.
fn threaded(profile: &Profile) -> Vec<ThreadLoad> {
    let load = |path| ThreadLoad::at(profile.header(), profile.summary(), path);
    let if_threaded =
        |load: ThreadLoad| Some(load).filter(|it| it.threads > 1.0).unwrap_or_default();
    profile.paths().map(load).map(if_threaded).collect()
}

/// For each path that ran on several threads.
pub fn utilisation(profile: &Profile) -> Vec<Option<f64>> {
    threaded(profile)
        .iter()
        .map(ThreadLoad::utilisation)
        .collect()
}

impl ThreadUse {
    pub fn new(profile: &Profile) -> Option<Self> {
        let tree = profile.tree();
        let sums = threaded(profile);
        let mut paths: Vec<usize> = profile
            .paths()
            .filter(|&path| sums[path].wall > 0.0)
            .collect();
        largest_first(&mut paths, |&path| sums[path].wall);
        let longest = *paths.first()?;

        let idle: Vec<f64> = sums.iter().map(|sum| sum.wall - sum.busy).collect();
        let own_idle = without_children(tree, &idle);
        paths.retain(|&path| own_idle[path] > NOTABLE * idle[longest]);
        largest_first(&mut paths, |&path| own_idle[path]);
        let cause = |&path: &usize| IdleRegion {
            region: Region::at(tree, path),
            utilisation: sums[path].utilisation().unwrap_or(0.0),
            idle: own_idle[path],
        };
        Some(Self {
            utilisation: sums[longest].utilisation()?,
            threads: sums[longest].threads as u32,
            region: Region::at(tree, longest),
            idle: idle[longest],
            causes: paths.iter().take(REGIONS).map(cause).collect(),
        })
    }
}
