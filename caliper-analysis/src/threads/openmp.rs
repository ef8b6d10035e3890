//! What OpenMP's constructs tell about the threads.

use caliper_data::openmp::Directive;
use caliper_data::profile::{Lane, column};
use caliper_data::unit::ratio;
use serde::Serialize;

use crate::efficiency::{Activity, Split, activities};
use crate::profile::Profile;

/// POP's multiplicative factors for the time outside MPI. `efficiency` is the product of the others.
#[derive(Clone, Copy, Serialize)]
pub struct OpenMpFactors {
    /// The share of that time for which the average thread works.
    pub efficiency: f64,
    /// What serial code would leave of it, if the parallel regions lost nothing.
    pub serial: f64,
    /// What waiting and overhead in parallel regions leave of the rest.
    pub regions: f64,
}

pub fn directive(profile: &Profile, path: usize) -> Option<Directive> {
    Directive::of_name(profile.tree().name(path))
}

/// The number in its team of the thread that is busy longest, on the rank where it leads most.
pub fn busiest_thread(profile: &Profile, path: usize) -> Option<u32> {
    let columns = [column::BUSIEST, column::BUSY_MAX, column::BUSY_MEAN];
    let [Some(busiest), Some(max), Some(mean)] = columns.map(|it| profile.header().column(it))
    else {
        return None;
    };
    let lead = |lane: &Lane| lane.row(path)[max] - lane.row(path)[mean];
    let lane = (profile.data.ranks()).max_by(|a, b| lead(a).total_cmp(&lead(b)))?;
    (lead(lane) > 0.0).then(|| lane.row(path)[busiest] as u32)
}

impl OpenMpFactors {
    /// `None` unless a parallel region had several threads.
    pub fn new(profile: &Profile, seconds: Split) -> Option<Self> {
        let (tree, activities) = (profile.tree(), activities(profile.tree()));
        let spread = |path, name| profile.summary().named(profile.header(), path, name);
        let mut is_inside = vec![false; tree.len()];
        let (mut threads, mut in_regions, mut work) = (0.0_f64, 0.0, 0.0);
        for path in profile.paths() {
            is_inside[path] = tree.parent(path).is_some_and(|caller| is_inside[caller]);
            if !is_inside[path] && directive(profile, path) == Some(Directive::Parallel) {
                is_inside[path] = true;
                threads = threads.max(spread(path, column::THREADS).max);
                in_regions += spread(path, column::WALL).mean();
            }
            match (is_inside[path], activities[path]) {
                (true, Activity::Compute) => work += spread(path, column::TIME).mean(),
                (true, _) => in_regions -= spread(path, column::TIME).mean(),
                (false, _) => {}
            }
        }
        let in_regions = in_regions.max(0.0).min(seconds.compute);
        let alone = seconds.compute - in_regions;
        let serial =
            ratio(in_regions + alone / threads, seconds.compute).filter(|_| threads > 1.0)?;
        let efficiency = ratio((work + alone) / threads, seconds.compute)?.min(serial);
        Some(Self {
            efficiency,
            serial,
            regions: ratio(efficiency, serial)?,
        })
    }
}
