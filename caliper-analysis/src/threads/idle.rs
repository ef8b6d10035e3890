//! Shares out the threads' idle time among the regions, so that the parts add up to the whole.
//!
//! A profile does not tell when a region ran. A thread that has nothing to do in one region may be
//! busy in another beside it, so a region gets only the idle time that its caller is known to have.

use caliper_data::openmp::Directive;
use caliper_data::profile::{ThreadLoad, column};
use serde::Serialize;

use super::openmp::directive;
use crate::efficiency::{Activity, activities};
use crate::profile::Profile;

/// A region is serial if one thread did this share of its work.
const ALONE: f64 = 0.98;
/// Callees that claim this much more idle time than their caller has ran side by side.
const OVERLAP: f64 = 1.05;
/// Waking the threads takes some microseconds, which a parallel loop with less work than this feels...
const SHORT_LOOP: f64 = 100e-6;
/// ...as handing out a job does below this one.
const SHORT_JOB: f64 = 5e-6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Idleness {
    /// One thread works alone.
    Serial,
    /// Some threads get more work than others.
    Uneven,
    /// The jobs or loops are so short that handing them out takes much of the time.
    TinyJobs,
    /// None of those shows, as when each loop waits for another thread's last job.
    Gaps,
    /// Threads of OpenMP wait at barriers, though their totals of work are alike.
    Barriers,
    /// They wait for a lock of OpenMP, or to enter a critical or an ordered section.
    Locks,
    /// One thread is in an MPI call.
    Mpi,
}

impl Idleness {
    /// Those that the threaded code itself can mend.
    pub const AVOIDABLE: [Self; 6] = [
        Self::Serial,
        Self::Uneven,
        Self::TinyJobs,
        Self::Gaps,
        Self::Barriers,
        Self::Locks,
    ];
}

/// Seconds of the average thread.
pub struct Part {
    pub path: usize,
    pub cause: Idleness,
    pub seconds: f64,
}

pub struct Idle {
    /// For each path, the outermost threaded path at or above it.
    pub team: Vec<Option<usize>>,
    /// For each path, with its callees.
    pub within: Vec<f64>,
    pub parts: Vec<Part>,
}

/// One path's figures, with its callees. Seconds are means over ranks.
#[derive(Clone, Copy, Default)]
struct Load {
    /// What the path would have if nothing ran beside it.
    idle: f64,
    /// How much longer the busiest worker is busy than the average one.
    uneven: f64,
    /// The time of threads that are no workers, such as the one that hands out the work.
    outside: f64,
    has_wait: bool,
    is_alone: bool,
    is_short_loop: bool,
    is_short_job: bool,
    directive: Option<Directive>,
}

impl Load {
    /// `workers` is the size of the team, and `caller` is `None` at its top.
    fn at(profile: &Profile, path: usize, workers: f64, caller: Option<Load>) -> Self {
        let mean = |name| profile.summary().named(profile.header(), path, name).mean();
        let load = ThreadLoad::at(profile.header(), profile.summary(), path);
        let (all, most, visits) = (
            mean(column::INCLUSIVE),
            mean(column::BUSY_MAX),
            mean(column::COUNT),
        );
        let is_threaded = load.threads > 1.0;
        let is_outside = !is_threaded && caller.is_some_and(|it| ALONE * all <= it.outside);
        let of_workers = match (is_threaded, is_outside) {
            (true, _) => load.busy * load.threads,
            (false, true) => 0.0,
            (false, false) => all,
        };
        let visit = match mean(column::VISIT_MEAN) {
            0.0 => load.wall / visits,
            seconds => seconds,
        };
        let has_wait = mean(column::WAIT) > 0.0;
        // A long visit with little work waits for something else.
        let is_short = visit.min(all / visits) < SHORT_LOOP && visit < 10.0 * SHORT_LOOP;
        let is_short_loop =
            (has_wait && visits >= 100.0 && is_short) || caller.is_some_and(|it| it.is_short_loop);
        let busiest = if is_threaded { most } else { of_workers };
        let directive = directive(profile, path);
        let (idle, uneven) = match directive {
            // The other threads run other tasks meanwhile, or other code.
            Some(Directive::Task) => (0.0, 0.0),
            _ if is_lock(directive) => (mean(column::WAIT) / workers, 0.0),
            _ => (
                load.wall - of_workers / workers,
                busiest - of_workers / workers,
            ),
        };
        Self {
            directive,
            idle: idle.max(0.0),
            uneven: uneven.max(0.0),
            outside: (all - of_workers).max(0.0),
            has_wait,
            is_alone: !is_short_loop && (!is_threaded || most >= ALONE * of_workers),
            is_short_loop,
            is_short_job: is_threaded && visits >= 1000.0 && visit < SHORT_JOB,
        }
    }
}

fn is_lock(directive: Option<Directive>) -> bool {
    matches!(
        directive,
        Some(Directive::Lock | Directive::Critical | Directive::Ordered)
    )
}

impl Idle {
    pub fn of(profile: &Profile) -> Self {
        let tree = profile.tree();
        let threads = |path| ThreadLoad::at(profile.header(), profile.summary(), path).threads;
        let mut team = vec![None; tree.len()];
        let mut loads = vec![Load::default(); tree.len()];
        let mut callees = vec![Vec::new(); tree.len()];
        let mut within = vec![0.0; tree.len()];
        for path in profile.paths() {
            let caller = tree.parent(path).filter(|&caller| team[caller].is_some());
            team[path] = caller.map_or((threads(path) > 1.0).then_some(path), |it| team[it]);
            // A barrier only shows the idle time of the region around it, and samples are too few
            // to tell a function's threads apart.
            if threads(path) == 0.0 && !is_lock(directive(profile, path)) {
                team[path] = None;
            }
            let Some(top) = team[path] else { continue };
            loads[path] = Load::at(profile, path, threads(top), caller.map(|it| loads[it]));
            match caller {
                Some(caller) => callees[caller].push(path),
                None => within[path] = loads[path].idle,
            }
        }

        let activities = activities(tree);
        let mut parts = Vec::new();
        // Serial time is named by the outermost serial region: its place in `parts`.
        let mut serial_part: Vec<Option<usize>> = vec![None; tree.len()];
        for path in profile.paths().filter(|&path| team[path].is_some()) {
            let own = share_out(path, &callees[path], &loads, &mut within);
            let mut add = |cause, seconds| {
                parts.push(Part {
                    path,
                    cause,
                    seconds,
                });
                parts.len() - 1
            };
            if activities[path] != Activity::Compute {
                add(Idleness::Mpi, own);
            } else if is_lock(loads[path].directive) {
                add(Idleness::Locks, own);
            } else if loads[path].is_alone {
                let outer = tree.parent(path).and_then(|caller| serial_part[caller]);
                let part = outer.unwrap_or_else(|| add(Idleness::Serial, 0.0));
                parts[part].seconds += own;
                serial_part[path] = Some(part);
            } else {
                for (cause, seconds) in explain(own, path, &callees[path], &loads, &within) {
                    add(cause, seconds);
                }
            }
        }
        parts.retain(|part| part.seconds > 0.0);
        Self {
            team,
            within,
            parts,
        }
    }
}

/// The time that threads outside the team spent in `path` itself.
fn own_outside(path: usize, callees: &[usize], loads: &[Load]) -> f64 {
    let in_callees: f64 = callees.iter().map(|&callee| loads[callee].outside).sum();
    (loads[path].outside - in_callees).max(0.0)
}

/// Gives the callees their parts of the idle time within `path`, and returns the rest.
fn share_out(path: usize, callees: &[usize], loads: &[Load], within: &mut [f64]) -> f64 {
    // Without `wait`, the caller's own time may be its wait for the callees.
    let serial = match loads[path].has_wait {
        true => own_outside(path, callees, loads),
        false => 0.0,
    };
    let room = (within[path] - serial).max(0.0);
    let claimed: f64 = callees.iter().map(|&callee| loads[callee].idle).sum();
    let mut own = within[path];
    for &callee in callees {
        let claim = loads[callee].idle;
        within[callee] = match claimed {
            _ if claimed <= room => claim,
            _ if claimed <= OVERLAP * room => claim * room / claimed,
            // The least that it has, wherever the excess arose.
            _ => (claim - (claimed - room)).max(0.0),
        };
        own -= within[callee];
    }
    own.max(0.0)
}

/// Splits the idle time that a threaded region has apart from its callees.
fn explain(
    own: f64,
    path: usize,
    callees: &[usize],
    loads: &[Load],
    within: &[f64],
) -> Vec<(Idleness, f64)> {
    let load = loads[path];
    let of_callee = |&callee: &usize| loads[callee].uneven.min(within[callee]);
    let mut uneven = (load.uneven - callees.iter().map(of_callee).sum::<f64>()).clamp(0.0, own);
    // A thread that runs fewer tasks found none that were ready.
    if (callees.iter()).any(|&callee| loads[callee].directive == Some(Directive::Task)) {
        uneven = 0.0;
    }
    let serial = own_outside(path, callees, loads).min(own - uneven);
    let rest = own - uneven - serial;
    if load.is_short_loop {
        return vec![
            (Idleness::Serial, serial),
            (Idleness::TinyJobs, uneven + rest),
        ];
    }
    let any = |test: fn(&Load) -> bool| callees.iter().any(|&callee| test(&loads[callee]));
    let between_jobs = match load.directive {
        _ if any(|it| it.is_short_job && !is_lock(it.directive)) => Idleness::TinyJobs,
        Some(_) if !any(|it| it.directive == Some(Directive::Task)) => Idleness::Barriers,
        _ => Idleness::Gaps,
    };
    vec![
        (Idleness::Uneven, uneven),
        (Idleness::Serial, serial),
        (between_jobs, rest),
    ]
}
