//! Who waited for whom in a trace, and why. The wait states are those of Scalasca.

mod blame;
pub mod critical_path;
pub mod report;

#[cfg(test)]
mod tests;

use std::ops::Range;

use caliper_data::mpi::Form;

use crate::trace::causality::Needs;
use crate::trace::{CallId, PathId, Reason, Time, Trace, clip};

/// The first part of a call, until the last call that it needed began.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub call: CallId,
    pub time: Range<Time>,
    pub reason: Reason,
    /// The call that was waited for. `None` if the trace ends before it.
    pub late_call: Option<CallId>,
    pub late_rank: u32,
    /// `None` if the trace lacks the rank.
    pub late_thread: Option<usize>,
    pub cause: Cause,
}

/// The work that made a call late. If the late rank had waited itself, it is the cause of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cause {
    pub rank: u32,
    pub region: Option<PathId>,
}

impl Wait {
    pub fn length(&self) -> Time {
        self.time.end - self.time.start
    }
}

/// At most one for each call, in the order of the calls and within the trace's parallel time.
/// `needs` are the observed ones.
pub fn find(trace: &Trace, needs: &Needs) -> Vec<Wait> {
    let covered = trace.parallel_time();
    let wait = |call| {
        let own = trace.call(call);
        let (reason, until, late_call, late_rank, late_thread) = match needs.absence(call) {
            Some(absence) => {
                let thread = trace
                    .rank(absence.rank)
                    .and_then(|rank| trace.leading_thread(rank));
                (absence.reason, absence.until, None, absence.rank, thread)
            }
            None => {
                let need = needs.latest(trace, call)?;
                let (late, rank) = (trace.call(need.call), trace.rank_of(need.call));
                let (until, thread) = (late.start.min(own.end), Some(late.thread as usize));
                (need.reason, until, Some(need.call), rank, thread)
            }
        };
        let time = clip(own.start..until, &covered);
        if time.is_empty() || trace.site(call).meaning.form != Form::Blocking {
            return None;
        }
        let region = match late_call.map(|call| trace.call(call)) {
            Some(late) if late.start == time.end => late.region,
            _ => late_thread.and_then(|late| trace.threads[late].step_at(time.end - 1).path()),
        };
        let cause = Cause {
            rank: late_rank,
            region,
        };
        Some(Wait {
            call,
            time,
            reason,
            late_call,
            late_rank,
            late_thread,
            cause,
        })
    };
    let mut waits: Vec<Wait> = (0..trace.calls.len() as CallId).filter_map(wait).collect();
    blame::find_causes(trace, &mut waits);
    waits
}

/// Where one thread's waits are among all.
fn of_thread(trace: &Trace, waits: &[Wait], thread: usize) -> Range<usize> {
    let position = |call: usize| waits.partition_point(|wait| (wait.call as usize) < call);
    let calls = &trace.threads[thread].calls;
    position(calls.start)..position(calls.end)
}
