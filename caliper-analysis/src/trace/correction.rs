//! Makes sure that nothing arrives before it was sent.

use super::causality::{Needs, Point, sweep};
use super::{Time, Trace, seconds};

/// A corrected clock gives back one part in this many of the time that follows.
const RECOVERY: Time = 10_000;

/// From `at` on, a rank's events move later by `by`, less what has been given back since.
#[derive(Clone, Copy)]
struct Jump {
    at: Time,
    by: Time,
}

impl Jump {
    fn apply(last: Option<&Jump>, time: Time) -> Time {
        time + last.map_or(0, |jump| (jump.by - (time - jump.at) / RECOVERY).max(0))
    }
}

/// The forward pass of Rabenseifner's controlled logical clock. A rank's threads move together.
pub fn correct(trace: &mut Trace) {
    let needs = Needs::certain(trace);
    let lanes = Point::by_rank(trace);
    let mut jumps = vec![Vec::new(); lanes.len()];
    let mut alignment = trace.alignment;
    sweep(trace, &needs, &lanes, |lane, point, earliest| {
        let at = point.time(trace);
        let time = Jump::apply(jumps[lane].last(), at);
        let Some(earliest) = earliest.filter(|&earliest| earliest > time) else {
            return time;
        };
        let by = earliest - at;
        jumps[lane].push(Jump { at, by });
        alignment.corrected += 1;
        alignment.largest_correction = alignment.largest_correction.max(seconds(by));
        earliest
    });
    if let Some(error) = &mut alignment.residual_error {
        *error = error.max(alignment.largest_correction);
    }
    trace.alignment = alignment;
    for (rank, jumps) in jumps
        .iter()
        .enumerate()
        .filter(|(_, jumps)| !jumps.is_empty())
    {
        trace.shift_rank(rank, |time| {
            let earlier = &jumps[..jumps.partition_point(|jump| jump.at <= time)];
            Jump::apply(earlier.last(), time)
        });
    }
}

impl Trace {
    /// `shift` must keep the order of times.
    pub(super) fn shift_rank(&mut self, rank: usize, shift: impl Fn(Time) -> Time) {
        let rank = &mut self.ranks[rank];
        for range in [&mut rank.time, &mut rank.parallel] {
            *range = shift(range.start)..shift(range.end);
        }
        rank.known_until = rank.known_until.map(&shift);
        rank.tasks.shift(&shift);
        for thread in &mut self.threads[rank.threads.clone()] {
            for step in &mut thread.steps {
                step.time = shift(step.time);
            }
            for call in &mut self.calls[thread.calls.clone()] {
                (call.start, call.end) = (shift(call.start), shift(call.end));
            }
        }
    }
}
