//! How busy the threads were, where they stood idle, and why.

mod idle;
pub mod openmp;

use caliper_data::profile::{ThreadLoad, column};
use caliper_data::unit::ratio;
use serde::Serialize;

use crate::paths::{Region, largest_first};
use crate::profile::Profile;
use idle::Idle;

pub use idle::Idleness;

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
    /// The part of that in which one thread was in MPI, its start-up included.
    pub idle_in_mpi: f64,
    /// The regions in which most of the rest arose.
    pub causes: Vec<IdleRegion>,
    /// The reason for most of the rest, its seconds, and the region with most of those.
    #[serde(skip)]
    pub main_cause: Option<(f64, IdleRegion)>,
}

#[derive(Clone, Serialize)]
pub struct IdleRegion {
    #[serde(flatten)]
    pub region: Region,
    pub utilisation: f64,
    /// Without the idle time of callees that are named themselves.
    pub idle: f64,
    pub cause: Idleness,
    /// With OpenMP and uneven work, the number in its team of the thread that has most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busiest_thread: Option<u32>,
}

/// How the threads' busy time differs in one region. Seconds are means over ranks.
pub struct ThreadImbalance {
    pub path: usize,
    pub threads: u32,
    pub min: f64,
    pub mean: f64,
    pub max: f64,
    pub factor: f64,
    /// Maximum minus mean, less what the other threads spent on other work meanwhile.
    pub saving: f64,
    /// With OpenMP, the number in its team of the thread that has `max`.
    pub busiest_thread: Option<u32>,
}

fn load(profile: &Profile, path: usize) -> ThreadLoad {
    ThreadLoad::at(profile.header(), profile.summary(), path)
}

/// For each path that ran on several threads.
pub fn utilisation(profile: &Profile) -> Vec<Option<f64>> {
    let if_threaded = |load: ThreadLoad| load.utilisation().filter(|_| load.threads > 1.0);
    let loads = profile.paths().map(|path| load(profile, path));
    loads.map(if_threaded).collect()
}

/// Every path that ran on several threads, with the largest saving first.
pub fn imbalance(profile: &Profile) -> Vec<ThreadImbalance> {
    let idle = Idle::of(profile);
    let row = |path: usize| {
        let spread = |name| profile.summary().named(profile.header(), path, name);
        let [min, mean, max] =
            [column::BUSY_MIN, column::BUSY_MEAN, column::BUSY_MAX].map(|it| spread(it).mean());
        let threads = spread(column::THREADS).max as u32;
        Some(ThreadImbalance {
            path,
            threads,
            min,
            mean,
            max,
            factor: ratio(max, mean).filter(|_| threads > 1 && max > 0.0)?,
            saving: (max - mean).min(idle.within[path]).max(0.0),
            busiest_thread: openmp::busiest_thread(profile, path),
        })
    };
    let mut rows: Vec<_> = profile.paths().filter_map(row).collect();
    largest_first(&mut rows, |row| row.saving);
    rows
}

impl ThreadUse {
    pub fn new(profile: &Profile) -> Option<Self> {
        let tree = profile.tree();
        let loads = profile.paths().map(|path| (path, load(profile, path)));
        let threaded = loads.filter(|(_, load)| load.threads > 1.0 && load.wall > 0.0);
        let (longest, whole) = threaded.reduce(|a, b| if b.1.wall > a.1.wall { b } else { a })?;
        let idle = Idle::of(profile);
        let mut parts = idle.parts;
        parts.retain(|part| idle.team[part.path] == idle.team[longest]);
        largest_first(&mut parts, |part| part.seconds);

        let sum = |cause| {
            let of_cause = parts.iter().filter(|part| part.cause == cause);
            of_cause.fold(0.0, |sum, part| sum + part.seconds)
        };
        let region = |part: &idle::Part| {
            let load = load(profile, part.path);
            let working = load.threads.max(1.0) / whole.threads;
            IdleRegion {
                region: Region::at(tree, part.path),
                utilisation: load.utilisation().unwrap_or(0.0) * working.min(1.0),
                idle: part.seconds,
                cause: part.cause,
                busiest_thread: openmp::busiest_thread(profile, part.path)
                    .filter(|_| part.cause == Idleness::Uneven),
            }
        };
        let avoidable = || parts.iter().filter(|part| part.cause != Idleness::Mpi);
        let totals = Idleness::AVOIDABLE.map(|cause| (sum(cause), cause));
        let (most, cause) = totals.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let all = whole.wall - whole.busy;
        let notable = avoidable().filter(|part| part.seconds > NOTABLE * all);
        Some(Self {
            utilisation: whole.utilisation()?,
            threads: whole.threads as u32,
            region: Region::at(tree, longest),
            idle: all,
            idle_in_mpi: sum(Idleness::Mpi),
            causes: notable.take(REGIONS).map(region).collect(),
            main_cause: (avoidable().find(|part| part.cause == cause))
                .map(|part| (most, region(part))),
        })
    }
}
