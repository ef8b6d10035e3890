//! The chain of work, without waiting, that decides how long the run takes.

use std::ops::Range;

use super::{Wait, of_thread};
use crate::trace::{Time, Trace};

#[derive(Clone, Debug, PartialEq)]
pub struct Leg {
    pub thread: usize,
    pub time: Range<Time>,
}

/// Walks back from the last rank to finish, and at each wait over to the thread that was late.
/// The legs are in order of time, with no gap.
pub fn legs(trace: &Trace, waits: &[Wait]) -> Vec<Leg> {
    let finishers = trace.ranks.iter();
    let finishers =
        finishers.filter_map(|rank| Some((rank.parallel.end, trace.leading_thread(rank)?)));
    let Some((mut end, mut thread)) = finishers.max() else {
        return Vec::new();
    };
    let beginning = trace.parallel_time().start;
    let mut unseen: Vec<_> = (0..trace.threads.len())
        .map(|thread| of_thread(trace, waits, thread))
        .collect();
    let mut legs = Vec::new();
    loop {
        let wait = unseen[thread].rfind(|&wait| waits[wait].time.end <= end);
        let wait = wait
            .map(|wait| &waits[wait])
            .filter(|wait| wait.time.end > beginning);
        let start = wait.map_or(beginning.min(end), |wait| wait.time.end);
        legs.push(Leg {
            thread,
            time: start..end,
        });
        let Some(wait) = wait else { break };
        (thread, end) = (wait.late_thread.unwrap_or(thread), start);
    }
    legs.reverse();
    legs
}
