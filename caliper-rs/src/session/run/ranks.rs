//! A run as one rank of an MPI job. It is gathered once both the session and MPI have ended.
#![cfg_attr(any(not(feature = "mpi"), feature = "off"), allow(dead_code))]

use std::time::Instant;

use caliper_data::error::Error;

use super::{Progress, Run, UNWRITTEN};
use crate::os::reentry::lock;
use crate::os::stderr;
use crate::session::delivery::{Delivery, Subject};
use crate::session::ending::Ending;
use crate::session::gather;
use crate::session::meeting::Meeting;
use crate::session::snapshot::Folders;

impl Run {
    /// MPI has started.
    pub(in crate::session) fn announce_all() {
        Run::unwritten().iter().for_each(|run| run.announce());
    }

    /// Fixes this rank's figures, lets `finalize` end MPI, and gathers the sessions that have ended.
    pub(in crate::session) fn around_finalize<R>(finalize: impl FnOnce() -> R) -> R {
        let mut runs = Run::unwritten();
        // One that only keeps raw samples needs no gather, and goes on. MPI's end may be a kill.
        runs.retain(|run| {
            let progress = &mut *lock(&run.progress);
            let goes_on = progress.deliveries.is_empty() && !progress.has_stopped;
            if goes_on {
                run.save(progress);
            }
            !goes_on
        });
        for run in &runs {
            run.freeze(Ending::of_this_thread());
        }
        let (ended, open): (Vec<_>, Vec<_>) =
            (runs.iter()).partition(|run| lock(&run.progress).has_stopped);
        let meetings: Vec<_> = ended.iter().map(|run| run.hand_in()).collect();
        let status = finalize();
        for run in open {
            let visits = run.collect().visits();
            lock(&run.progress).visits_at_finalize = Some(visits);
        }
        let mut since = Instant::now();
        for (run, meetings) in ended.into_iter().zip(meetings) {
            let _ = run.gather(meetings, &mut since);
        }
        status
    }

    /// Whether MPI has ended before the session, and left the gather to the session's end.
    pub(super) fn awaits_gather(&self) -> bool {
        let progress = lock(&self.progress);
        progress.visits_at_finalize.is_some() && progress.outcome.is_none()
    }

    /// The figures stay as they were before MPI's shutdown, unless a region was entered after it.
    pub(super) fn take_in_late_regions(&self) {
        let visits = lock(&self.progress).visits_at_finalize;
        if visits.is_some_and(|visits| self.collect().visits() > visits) {
            lock(&self.progress).frozen = None;
            self.trace.get().inspect(|trace| trace.forget_end());
        }
    }

    /// Tells the other ranks that this one records. Their sessions pair up in the order of starting.
    pub(super) fn announce(&self) {
        let session = (lock(&UNWRITTEN).iter()).position(|run| std::ptr::eq(&**run, self));
        for delivery in &mut lock(&self.progress).deliveries {
            session.inspect(|&session| delivery.announce(session));
        }
    }

    /// Gives the gather this rank's profiles, which are fixed by now.
    pub(super) fn hand_in(&self) -> Vec<(Subject, Meeting, Folders)> {
        let progress = &mut *lock(&self.progress);
        let hand_in = |delivery: &mut Delivery| {
            let subject = delivery.subject;
            delivery.hand_in(|| self.data_of(progress.frozen.as_ref(), subject))
        };
        progress.deliveries.iter_mut().filter_map(hand_in).collect()
    }

    pub(in crate::session) fn are_other_ranks_running(&self) -> bool {
        (lock(&self.progress).deliveries.iter()).any(Delivery::are_others_running)
    }

    /// Writes the outputs, or sees that another rank does, and tells of any failure.
    pub(super) fn gather(
        &self,
        meetings: Vec<(Subject, Meeting, Folders)>,
        since: &mut Instant,
    ) -> Result<(), Error> {
        let outcomes = gather::attend(meetings, since);
        let outcome = |subject| outcomes.iter().find(|it| it.0 == subject).map(|it| &it.1);
        self.conclude(|progress: &mut Progress| {
            let traced = self.close_own_files(progress);
            let write = |it: &mut Delivery, data| it.after_gather(data, outcome(it.subject));
            self.deliver(progress, write)
                .and(traced.inspect_err(|cause| stderr::tell(cause)))
        })
    }
}
