//! Pairs requests with their completions, sends with receives, and ranks' parts in collectives.

mod collectives;
mod halves;
mod loose_ends;
mod messages;
mod rank;

use caliper_data::mpi::Function;
use caliper_data::trace::Operation;

use super::communicators::{Communicators, Handles};
use super::{Call, CallId, Trace};
use halves::Halves;
use loose_ends::LooseEnds;
use rank::RankMatcher;

#[derive(Default)]
pub struct Matcher {
    pub communicators: Communicators,
    halves: Halves,
}

impl Matcher {
    /// `unfinished` are the calls that did not return, and `meanings` has one for each site.
    pub fn add_rank(
        &mut self,
        rank: u32,
        operations: Vec<(CallId, Operation)>,
        unfinished: &[CallId],
        handles: &Handles,
        meanings: &[Function],
        calls: &mut [Call],
    ) {
        let (all, communicators) = (&mut self.halves, &self.communicators);
        RankMatcher::new(all, communicators, handles, meanings, calls, rank)
            .run(operations, unfinished);
    }

    pub fn finish(mut self, trace: &mut Trace) {
        trace.communicators = self.communicators.all;
        let mut loose_ends = LooseEnds::new(trace);
        messages::pair(&mut self.halves, trace, &mut loose_ends);
        trace.unmatched.collectives = self.halves.stray_parts;
        collectives::join(self.halves.collectives, trace, &mut loose_ends);
        trace.loose_ends = loose_ends.finish(trace);
    }
}
