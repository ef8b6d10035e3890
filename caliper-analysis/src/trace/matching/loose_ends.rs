//! Whom calls waited for, where a trace ends before a message or a collective is whole.

use std::collections::BTreeSet;

use caliper_data::mpi::{Action, Form};
use foldhash::{HashMap, HashSet};

use crate::trace::communicators::View;
use crate::trace::{CallId, LooseEnd, Partner, Reason, Time, Trace};

pub struct LooseEnds {
    found: Vec<LooseEnd>,
    /// The calls that did not return, until it is known whom they needed.
    unexplained: BTreeSet<CallId>,
    /// The ranks that have such calls.
    held_up: HashSet<u32>,
    /// Where the events of a rank end early. Ascending.
    breaks: Vec<Time>,
    suspects_of_group: HashMap<View, [Option<u32>; 2]>,
}

impl LooseEnds {
    pub fn new(trace: &Trace) -> Self {
        let last_calls = trace
            .threads
            .iter()
            .filter_map(|it| it.calls.clone().last());
        let unfinished = last_calls.filter(|&call| !trace.calls[call].has_returned());
        let unexplained: BTreeSet<CallId> = unfinished.map(|call| call as CallId).collect();
        let mut breaks: Vec<Time> = trace.ranks.iter().filter_map(|it| it.known_until).collect();
        breaks.sort_unstable();
        Self {
            found: Vec::new(),
            held_up: unexplained
                .iter()
                .map(|&call| trace.rank_of(call))
                .collect(),
            unexplained,
            breaks,
            suspects_of_group: HashMap::default(),
        }
    }

    /// A message or a collective tells whom the call needed.
    pub fn explain(&mut self, call: Option<CallId>) {
        if let Some(call) = call {
            self.unexplained.remove(&call);
        }
    }

    /// Whether the call did not return, or was under way where another rank's events end.
    pub fn may_lack_partner(&self, trace: &Trace, call: CallId) -> bool {
        let call = trace.call(call);
        let next = self
            .breaks
            .get(self.breaks.partition_point(|&time| time < call.start));
        !call.has_returned() || next.is_some_and(|&time| time < call.end)
    }

    pub fn add(&mut self, trace: &Trace, call: CallId, reason: Reason, partner: Partner) {
        if matches!(partner, Partner::Began(_)) || self.may_lack_partner(trace, call) {
            self.explain(Some(call));
            self.found.push(LooseEnd {
                call,
                reason,
                partner,
            });
        }
    }

    pub fn add_absent(&mut self, trace: &Trace, call: CallId, reason: Reason, rank: Option<u32>) {
        if let Some(rank) = rank {
            self.add(trace, call, reason, Partner::Absent(rank));
        }
    }

    /// Of ranks that all failed to come, the two that are most to blame: those that were not held
    /// up themselves, and of them the first to stop.
    pub fn suspects(&self, trace: &Trace, ranks: impl Iterator<Item = u32>) -> [Option<u32>; 2] {
        let excuse = |rank: u32| {
            let end = trace.rank(rank).map_or(Time::MIN, |known| known.time.end);
            (self.held_up.contains(&rank), end, rank)
        };
        let mut all: Vec<_> = ranks.map(excuse).collect();
        all.sort_unstable();
        [0, 1].map(|place| all.get(place).map(|&(.., rank)| rank))
    }

    /// For a receive from any source.
    pub fn suspect_among_peers(&mut self, trace: &Trace, view: View, own: u32) -> Option<u32> {
        if !self.suspects_of_group.contains_key(&view) {
            let communicator = &trace.communicators[view.communicator as usize];
            let suspects = self.suspects(trace, communicator.members(view.peers, trace.world_size));
            self.suspects_of_group.insert(view, suspects);
        }
        other_than(own, self.suspects_of_group[&view])
    }

    /// By call, a sender before a receiver. A call that still has no partner, as in an older trace
    /// or in collectives that do not agree, waited for some other rank.
    pub fn finish(mut self, trace: &Trace) -> Vec<LooseEnd> {
        let suspects = self.suspects(trace, trace.ranks.iter().map(|rank| rank.rank));
        for call in std::mem::take(&mut self.unexplained) {
            let meaning = trace.site(call).meaning;
            let reason = match meaning.action {
                _ if meaning.form != Form::Blocking => continue,
                Action::Receive | Action::SendReceive | Action::Probe | Action::Complete => {
                    Reason::Sender
                }
                Action::Send(_) => Reason::Receiver,
                Action::Collective(_) => Reason::Everyone,
                _ => continue,
            };
            self.add_absent(
                trace,
                call,
                reason,
                other_than(trace.rank_of(call), suspects),
            );
        }
        self.found.sort_by_key(|end| (end.call, end.reason));
        self.found
    }
}

/// `own` only if there is no other.
fn other_than(own: u32, [first, second]: [Option<u32>; 2]) -> Option<u32> {
    first.filter(|&rank| rank != own).or(second).or(first)
}
