//! Who waited for whom in a trace, and why. The wait states are those of Scalasca.

mod blame;
pub mod critical_path;
pub mod report;

#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::trace::causality::{Needs, Reason};
use crate::trace::{CallId, PathId, Time, Trace};

/// The first part of a call, until the last call that it needed began.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub call: CallId,
    pub time: Range<Time>,
    pub reason: Reason,
    /// The call that was waited for.
    pub late_call: CallId,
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

/// At most one for each call, in the order of the calls. `needs` are the observed ones.
pub fn find(trace: &Trace, needs: &Needs) -> Vec<Wait> {
    let polls = |function: &str| function.starts_with("MPI_Test") || function.starts_with("MPI_I");
    let polls: Vec<bool> = trace
        .sites
        .iter()
        .map(|site| polls(&site.function))
        .collect();
    let wait = |call| {
        let (own, need) = (trace.call(call), needs.latest(trace, call)?);
        let late = trace.call(need.call);
        (late.start > own.start && !polls[own.site as usize]).then(|| Wait {
            call,
            time: own.start..late.start,
            reason: need.reason,
            late_call: need.call,
            cause: Cause {
                rank: trace.rank_of(need.call),
                region: late.region,
            },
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
