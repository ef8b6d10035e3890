//! Runs a trace again with some of its work shortened, keeping what each call had to wait for.
//!
//! Each rank keeps the recorded order of its calls. A call ends as long after the last of its needs
//! as it did in the trace.

mod pace;

#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::{Result, ensure};
use caliper_data::text::split_path;

use crate::trace::causality::{Needs, Point, sweep};
use crate::trace::{Rank, Time, Trace, clip, seconds};
use pace::Pace;

/// What is left of each duration: 0.5 where something runs twice as fast.
pub struct Speedups {
    /// For each path.
    regions: Vec<f64>,
    /// For each site: the part of a call that is not waiting.
    transfers: Vec<f64>,
}

impl Speedups {
    pub fn none(trace: &Trace) -> Self {
        Self {
            regions: vec![1.0; trace.tree.len()],
            transfers: vec![1.0; trace.sites.len()],
        }
    }

    pub fn free_network(trace: &Trace) -> Self {
        let mut speedups = Self::none(trace);
        speedups.transfers.fill(0.0);
        speedups
    }

    /// `region` is an MPI function, a region's name, or the end of its path, such as `solve/halo`.
    /// The regions inside it speed up with it, but not its MPI calls.
    pub fn add(&mut self, trace: &Trace, region: &str, factor: f64) -> Result<()> {
        let (tree, ending) = (&trace.tree, split_path(region));
        let mut is_inside: Vec<bool> = Vec::with_capacity(tree.len());
        for path in 0..tree.len() {
            let names = tree.ancestors(path).map(|path| tree.name(path));
            let is_named =
                tree.is_called(path, region) || names.take(ending.len()).eq(ending.iter().rev());
            let is_mpi = tree.is_mpi_call(path);
            is_inside.push(
                !is_mpi && (is_named || tree.parent(path).is_some_and(|parent| is_inside[parent])),
            );
        }
        let is_function = trace.sites.iter().map(|site| site.function == region);
        let all = (self.regions.iter_mut().zip(is_inside))
            .chain(self.transfers.iter_mut().zip(is_function));
        let mut is_found = false;
        for (left, _) in all.filter(|(_, is_chosen)| *is_chosen) {
            *left /= factor;
            is_found = true;
        }
        let nearest = || {
            let names = (0..tree.len()).map(|path| tree.name(path));
            let nearest = names.min_by_key(|name| strsim::osa_distance(name, region));
            nearest
                .map(|name| format!("did you mean {name}? "))
                .unwrap_or_default()
        };
        ensure!(
            is_found,
            "{} has no region {region}; {}cali tree lists them all",
            trace.label,
            nearest()
        );
        Ok(())
    }
}

/// Seconds, from the end of `MPI_Init` to the start of `MPI_Finalize`.
pub struct Replayed {
    pub elapsed: f64,
    /// Each rank's time outside MPI.
    pub useful: Vec<f64>,
    /// By how much the speed-ups shortened the ranks' work, in sum.
    pub saved: f64,
}

/// One rank's place in the recorded run and in the new one.
struct Progress {
    pace: Pace,
    recorded: Time,
    replayed: f64,
    useful: f64,
    /// Where its recorded time ends.
    end: Time,
    /// From here to `end` it waits for a call that comes later still, or never.
    idle_since: Time,
}

impl Progress {
    fn work_until(&mut self, time: Time) -> f64 {
        let length = self.pace.duration(self.recorded..time);
        (self.useful, self.replayed) = (self.useful + length, self.replayed + length);
        (time - std::mem::replace(&mut self.recorded, time)) as f64 - length
    }
}

/// `needs` are the observed ones.
pub fn run(trace: &Trace, needs: &Needs, speedups: &Speedups) -> Replayed {
    within(trace, needs, speedups, &trace.parallel_time())
}

/// Replays only `window`. What came before it stays as it was recorded.
pub fn within(trace: &Trace, needs: &Needs, speedups: &Speedups, window: &Range<Time>) -> Replayed {
    let start = |rank: &Rank| {
        let Range { start, end } = clip(rank.parallel.clone(), window);
        Progress {
            pace: Pace::new(trace, rank, &speedups.regions),
            recorded: start,
            replayed: start as f64,
            useful: 0.0,
            end,
            idle_since: end,
        }
    };
    let mut ranks: Vec<Progress> = trace.ranks.iter().map(start).collect();
    let mut saved = 0.0;
    sweep(
        trace,
        needs,
        &Point::by_rank(trace),
        |lane, point, needs_met| {
            let (rank, call) = (&mut ranks[lane], trace.call(point.call));
            let time = point.time(trace).clamp(rank.recorded, rank.end);
            if !point.is_end || call.end <= window.start || call.start >= rank.end {
                saved += rank.work_until(time);
                return rank.replayed.round() as Time;
            }
            let latest = needs.latest(trace, point.call);
            let needed = latest.map(|need| trace.call(need.call).start);
            let needed = needed.max(needs.absence(point.call).map(|absence| absence.until));
            let needed = needed.unwrap_or(Time::MIN).clamp(rank.recorded, time);
            if needed == rank.end {
                rank.idle_since = rank.idle_since.min(rank.recorded);
            }
            let transfer = (time - needed) as f64;
            let left = speedups.transfers[call.site as usize];
            saved += transfer * (1.0 - left);
            rank.recorded = time;
            rank.replayed =
                rank.replayed.max(needs_met.unwrap_or(Time::MIN) as f64) + transfer * left;
            rank.replayed.round() as Time
        },
    );
    for rank in &mut ranks {
        saved += rank.work_until(rank.end);
    }
    let time = clip(trace.parallel_time(), window);
    let end = ranks.iter().map(|rank| rank.replayed).fold(0.0, f64::max);
    // No speed-up shortens a deadlock.
    let last_active = ranks.iter().map(|rank| rank.idle_since).max();
    let hung = time.end - last_active.unwrap_or(time.end);
    Replayed {
        elapsed: end / 1e9 - seconds(time.start - hung),
        useful: ranks.iter().map(|rank| rank.useful / 1e9).collect(),
        saved: saved / 1e9,
    }
}
