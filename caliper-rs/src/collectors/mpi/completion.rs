//! The waits and tests. MPI overwrites the handles that it completes, so they are copied first.

use std::cell::Cell;

use super::call::Call;
use super::ledger;
use super::requests::Cutoff;
use caliper_data::mpi::abi::{SUCCESS, abi};
use caliper_data::mpi::arguments::{Handles, Request, SpareStatus, Statuses, c_int};

#[derive(Default)]
struct Buffers {
    requests: Vec<Request>,
    statuses: Vec<SpareStatus>,
}

thread_local! {
    /// Taken for the length of a call, so that a call from a callback gets buffers of its own.
    static SPARE: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

/// One wait or test, from before the call until after it.
pub struct Completion {
    buffers: Box<Buffers>,
    requests: Handles,
    cutoff: Cutoff,
    /// What to pass to MPI: the program's statuses, or ours if it ignores them.
    pub statuses: Statuses,
}

/// Which requests a call says it has completed.
pub enum Done<'a> {
    None,
    /// With the only status.
    One(c_int),
    /// Each with the status at its own position.
    All,
    /// With statuses in the order of this list.
    Some(&'a [c_int]),
}

impl Completion {
    /// For a call that gives one status.
    ///
    /// # Safety
    /// `requests` is null or holds `count` handles.
    #[inline]
    pub unsafe fn of_any(count: c_int, requests: Handles, status: Statuses) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::new(count, requests, status, status.are_ignored().then_some(1)) }
    }

    /// For a call that gives up to `count` statuses.
    ///
    /// # Safety
    /// `requests` is null or holds `count` handles.
    #[inline]
    pub unsafe fn of_many(count: c_int, requests: Handles, statuses: Statuses) -> Self {
        let own = statuses.are_ignored().then_some(count.max(0) as usize);
        // SAFETY: the caller's promise.
        unsafe { Self::new(count, requests, statuses, own) }
    }

    #[inline]
    unsafe fn new(
        count: c_int,
        requests: Handles,
        statuses: Statuses,
        own_statuses: Option<usize>,
    ) -> Self {
        let spare = SPARE.try_with(Cell::take);
        let mut buffers = spare.ok().flatten().unwrap_or_default();
        buffers.requests.clear();
        // SAFETY: the caller's promise.
        (buffers.requests).extend(unsafe { requests.each(count) });
        let statuses = own_statuses.map_or(statuses, |needed| {
            if buffers.statuses.len() < needed {
                buffers.statuses.resize(needed, SpareStatus::default());
            }
            Statuses::within(&mut buffers.statuses)
        });
        Self {
            buffers,
            requests,
            cutoff: ledger::cutoff(),
            statuses,
        }
    }

    /// `done` reads the call's results, and is asked only if MPI has written them.
    ///
    /// # Safety
    /// The call was given [`statuses`](Self::statuses), and has just returned `code`.
    #[inline]
    pub unsafe fn finish<'a>(self, call: &Call, code: c_int, done: impl FnOnce() -> Done<'a>) {
        let before = &self.buffers.requests;
        let some_failed = code == abi().err_in_status;
        let mut completed_despite_failure = Vec::new();
        let mut complete = |index: c_int, position: usize| {
            // `MPI_UNDEFINED`, for a call with no active request, is negative.
            let Some(&request) = usize::try_from(index).ok().and_then(|at| before.get(at)) else {
                return;
            };
            // SAFETY: MPI has filled a status for each request that it reports.
            let status = unsafe { self.statuses.at(position) };
            if some_failed {
                if status.error() != SUCCESS {
                    return;
                }
                completed_despite_failure.push(index as usize);
            }
            call.completed(request, self.cutoff, status);
        };
        match (code == SUCCESS || some_failed).then(done) {
            None | Some(Done::None) => {}
            Some(Done::One(index)) => complete(index, 0),
            Some(Done::All) => (0..before.len()).for_each(|at| complete(at as c_int, at)),
            Some(Done::Some(indices)) => {
                (indices.iter().enumerate()).for_each(|(at, &index)| complete(index, at));
            }
        }
        if code != SUCCESS {
            // SAFETY: the program's array is still there.
            unsafe { self.forget_failed(call, completed_despite_failure) };
        }
        let _ = SPARE.try_with(|spare| spare.set(Some(self.buffers)));
    }

    /// A request that failed is freed too, which shows in its handle.
    #[cold]
    unsafe fn forget_failed(&self, call: &Call, mut completed: Vec<usize>) {
        let before = &self.buffers.requests;
        // SAFETY: the array has the length that it had before the call.
        let after = unsafe { self.requests.each(before.len() as c_int) };
        completed.sort_unstable();
        for (index, (&before, after)) in before.iter().zip(after).enumerate() {
            if before.number() != after.number() && completed.binary_search(&index).is_err() {
                call.failed(before, self.cutoff);
            }
        }
    }
}

impl Done<'_> {
    /// For the tests, whose other results mean nothing unless the flag is set.
    #[inline]
    pub fn if_set(flag: c_int, done: impl FnOnce() -> Self) -> Self {
        if flag != 0 { done() } else { Self::None }
    }
}
