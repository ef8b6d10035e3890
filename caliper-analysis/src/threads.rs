//! How busy the threads were, and where they stood idle.

use caliper_data::profile::{Lane, column};
use caliper_data::unit::ratio;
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

/// One path, summed over ranks as in the runtime report; 0 unless some rank used several threads.
#[derive(Clone, Copy, Default)]
struct Threaded {
    busy: f64,
    wall: f64,
    threads: f64,
}

fn threaded(profile: &Profile) -> Option<Vec<Threaded>> {
    let header = profile.header();
    let (threads, busy) = (
        header.column(column::THREADS)?,
        header.column(column::BUSY_MEAN)?,
    );
    let wall = header.column(column::WALL)?;
    let mut sums = vec![Threaded::default(); profile.tree().len()];
    let add = |lane: &Lane| {
        for (path, sum) in sums.iter_mut().enumerate() {
            let row = lane.row(path);
            sum.busy += row[busy].min(row[wall]);
            sum.wall += row[wall];
            sum.threads = sum.threads.max(row[threads]);
        }
    };
    profile.data.ranks().for_each(add);
    let if_threaded = |sum: Threaded| {
        if sum.threads > 1.0 {
            sum
        } else {
            Threaded::default()
        }
    };
    Some(sums.into_iter().map(if_threaded).collect())
}

/// Mean busy time over elapsed time, for each path that ran on several threads.
pub fn utilisation(profile: &Profile) -> Option<Vec<Option<f64>>> {
    let sums = threaded(profile)?;
    Some(sums.iter().map(|sum| ratio(sum.busy, sum.wall)).collect())
}

impl ThreadUse {
    pub fn new(profile: &Profile) -> Option<Self> {
        let tree = profile.tree();
        let sums = threaded(profile)?;
        let mut paths: Vec<usize> = profile
            .paths()
            .filter(|&path| sums[path].wall > 0.0)
            .collect();
        largest_first(&mut paths, |&path| sums[path].wall);
        let longest = *paths.first()?;

        let ranks = f64::from(profile.ranks());
        let idle: Vec<f64> = sums
            .iter()
            .map(|sum| (sum.wall - sum.busy) / ranks)
            .collect();
        let own_idle = without_children(tree, &idle);
        paths.retain(|&path| own_idle[path] > NOTABLE * idle[longest]);
        largest_first(&mut paths, |&path| own_idle[path]);
        let cause = |&path: &usize| IdleRegion {
            region: Region::at(tree, path),
            utilisation: sums[path].busy / sums[path].wall,
            idle: own_idle[path],
        };
        Some(Self {
            utilisation: sums[longest].busy / sums[longest].wall,
            threads: sums[longest].threads as u32,
            region: Region::at(tree, longest),
            idle: idle[longest],
            causes: paths.iter().take(REGIONS).map(cause).collect(),
        })
    }
}
