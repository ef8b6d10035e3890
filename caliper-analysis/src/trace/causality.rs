//! Which calls could not end before which others began, and a walk in that order.

use caliper_data::mpi::{Mode, Pattern};
use foldhash::HashMap;

use super::{CallId, Collective, LooseEnd, Message, Part, Partner, Rank, Reason, Time, Trace};

/// Every MPI sends up to this many bytes at once, without the receiver.
const ALWAYS_EAGER: u64 = 256;
/// From here on, MPIs hold a message back until it is asked for.
const NEVER_EAGER: u64 = 1 << 16;

/// Whether a send of so many bytes may have to wait for its receive.
pub(super) fn may_need_receiver(mode: Mode, bytes: u64) -> bool {
    mode == Mode::Synchronous || (mode == Mode::Standard && bytes > ALWAYS_EAGER)
}

/// A need that was not met as far as the trace goes.
#[derive(Clone, Copy, Debug)]
pub struct Absence {
    pub reason: Reason,
    /// The world rank whose call is missing.
    pub rank: u32,
    /// The call is known to have waited so long.
    pub until: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub reason: Reason,
    /// The call that had to begin. In a collective, the one that began last.
    pub call: CallId,
    /// All calls of this collective had to begin.
    all_of: Option<u32>,
}

/// The needs of every call.
pub struct Needs {
    /// Where each call's needs start, and then their end.
    starts: Vec<u32>,
    needs: Vec<Need>,
    absences: HashMap<CallId, Absence>,
}

struct Collector<'a> {
    trace: &'a Trace,
    /// Whether times can be trusted to show what was needed.
    trusts_clocks: bool,
    found: Vec<(CallId, Need)>,
    absences: HashMap<CallId, Absence>,
}

impl Needs {
    /// Those that hold in every MPI, because data flows. They take no clock's word.
    pub fn certain(trace: &Trace) -> Self {
        Self::collect(trace, false)
    }

    /// Also those that depend on the MPI's protocol, where the recorded times agree with them.
    pub fn observed(trace: &Trace) -> Self {
        Self::collect(trace, true)
    }

    pub fn of(&self, call: CallId) -> &[Need] {
        let call = call as usize;
        &self.needs[self.starts[call] as usize..self.starts[call + 1] as usize]
    }

    /// The need that was met last. Of equals, a sender comes before a receiver.
    pub fn latest(&self, trace: &Trace, call: CallId) -> Option<Need> {
        let lateness = |need: &Need| (trace.call(need.call).start, std::cmp::Reverse(need.reason));
        self.of(call).iter().copied().max_by_key(lateness)
    }

    /// It outlasts all of the call's other needs.
    pub fn absence(&self, call: CallId) -> Option<Absence> {
        self.absences.get(&call).copied()
    }

    fn collect(trace: &Trace, trusts_clocks: bool) -> Self {
        let mut collector = Collector {
            trace,
            trusts_clocks,
            found: Vec::new(),
            absences: HashMap::default(),
        };
        for message in &trace.messages {
            collector.message(message);
        }
        for (index, collective) in (0..).zip(&trace.collectives) {
            collector.collective(index, collective);
        }
        for end in &trace.loose_ends {
            collector.loose_end(end);
        }
        let (mut found, absences) = (collector.found, collector.absences);
        found.sort_unstable_by_key(|&(call, _)| call);
        let mut starts = vec![0; trace.calls.len() + 1];
        for &(call, _) in &found {
            starts[call as usize + 1] += 1;
        }
        for call in 1..starts.len() {
            starts[call] += starts[call - 1];
        }
        let needs = found.into_iter().map(|(_, need)| need).collect();
        Self {
            starts,
            needs,
            absences,
        }
    }
}

impl Need {
    fn on(call: CallId, reason: Reason) -> Self {
        Self {
            reason,
            call,
            all_of: None,
        }
    }
}

impl Collector<'_> {
    fn add(&mut self, call: CallId, is_certain: bool, need: Need) {
        let own = self.trace.call(call);
        let counts = match self.trusts_clocks {
            true => self.trace.call(need.call).start <= own.end || !own.has_returned(),
            false => is_certain && own.has_returned(),
        };
        if counts {
            self.found.push((call, need));
        }
    }

    fn message(&mut self, message: &Message) {
        let trace = self.trace;
        for call in message.probe.into_iter().chain([message.receive]) {
            self.add(call, true, Need::on(message.send, Reason::Sender));
        }
        let Some(end) = message.send_end else { return };
        let needs_receiver = may_need_receiver(message.mode, message.bytes)
            && (message.mode == Mode::Synchronous
                || message.bytes >= NEVER_EAGER
                || trace.call(message.post).start > trace.call(end).start);
        if needs_receiver {
            self.add(end, false, Need::on(message.post, Reason::Receiver));
        }
    }

    fn loose_end(
        &mut self,
        &LooseEnd {
            call,
            reason,
            partner,
        }: &LooseEnd,
    ) {
        let rank = match partner {
            Partner::Began(other) => return self.add(call, false, Need::on(other, reason)),
            Partner::Absent(rank) => rank,
        };
        // A call that returned had its partner, which came after the partner's events end.
        let own = self.trace.call(call);
        let lost_since = self.trace.rank(rank).and_then(|rank| rank.known_until);
        let until = match own.has_returned() {
            true => lost_since.filter(|time| (own.start..own.end).contains(time)),
            false => Some(own.end),
        };
        if let Some(until) = until {
            let absence = Absence {
                reason,
                rank,
                until,
            };
            self.absences.entry(call).or_insert(absence);
        }
    }

    fn collective(&mut self, index: u32, collective: &Collective) {
        match collective.pattern {
            Pattern::OneToAll => self.one_to_all(collective),
            Pattern::Scan => self.scan(collective),
            _ => self.hear_from_all(index, collective),
        }
    }

    fn one_to_all(&mut self, collective: &Collective) {
        let trace = self.trace;
        let is_root = |part: &&Part| Some(trace.rank_of(part.call)) == collective.root;
        let Some(root) = collective.parts.iter().find(is_root) else {
            return;
        };
        for part in collective.parts.iter().filter(|part| !is_root(part)) {
            if let Some(end) = part.end
                && faces(trace, collective, part.call, root.call)
            {
                let hears = trace.call(part.call).received > 0;
                self.add(end, hears, Need::on(root.call, Reason::Root));
            }
        }
    }

    fn scan(&mut self, collective: &Collective) {
        let trace = self.trace;
        let communicator = &trace.communicators[collective.communicator as usize];
        let mut parts = collective.parts.clone();
        parts.sort_by_cached_key(|part| communicator.place(trace.rank_of(part.call)));
        let mut latest_before: Option<CallId> = None;
        for part in parts {
            if let (Some(end), Some(call)) = (part.end, latest_before) {
                self.add(end, false, Need::on(call, Reason::Contributors));
            }
            let calls = latest_before.into_iter().chain([part.call]);
            latest_before = calls.max_by_key(|&call| trace.call(call).start);
        }
    }

    /// All ranks, or only the root, need the others.
    fn hear_from_all(&mut self, index: u32, collective: &Collective) {
        let (trace, pattern) = (self.trace, collective.pattern);
        let start = |call: &CallId| trace.call(*call).start;
        let calls = || collective.parts.iter().map(|part| part.call);
        let Some(last) = calls().max_by_key(start) else {
            return;
        };
        let operation = trace.site(last).meaning.collective();
        let may_skip = operation.is_none_or(|operation| operation.may_skip_ranks());
        let is_inter = trace.communicators[collective.communicator as usize].is_inter();
        let mut in_order = Vec::new();
        let opposite_last = (calls()
            .filter(|&call| is_inter && faces(trace, collective, last, call)))
        .max_by_key(start);
        for part in &collective.parts {
            let is_root = Some(trace.rank_of(part.call)) == collective.root;
            let (reason, end) = match (pattern, part.end) {
                (Pattern::AllToOne, Some(end)) if is_root => (Reason::Contributors, end),
                (Pattern::AllToOne, _) | (_, None) => continue,
                (_, Some(end)) => (Reason::Everyone, end),
            };
            let hears = trace.call(part.call).received > 0 && !may_skip;
            let is_certain = pattern == Pattern::Barrier || hears;
            // Between two groups only the other one must have begun, though an MPI may wait for both.
            if is_inter {
                let facing = Some(last).filter(|&last| faces(trace, collective, part.call, last));
                if let Some(call) = facing.or(opposite_last) {
                    self.add(end, is_certain, Need::on(call, reason));
                }
                if pattern == Pattern::AllToOne {
                    continue;
                }
            }
            let all_of = Some(index);
            self.add(
                end,
                is_certain && !is_inter,
                Need {
                    reason,
                    call: last,
                    all_of,
                },
            );
            // A call that ended before the last rank came did not need it, but may have needed others.
            let ended = trace.call(end).end;
            if may_skip && self.trusts_clocks && start(&last) > ended {
                if in_order.is_empty() {
                    in_order.extend(calls());
                    in_order.sort_by_key(start);
                }
                let in_time = &in_order[..in_order.partition_point(|call| start(call) <= ended)];
                if let Some(&call) = in_time.last() {
                    self.add(end, false, Need::on(call, reason));
                }
            }
        }
    }
}

/// Whether data can flow between two calls: in an intercommunicator, only from group to group.
fn faces(trace: &Trace, collective: &Collective, one: CallId, other: CallId) -> bool {
    let communicator = &trace.communicators[collective.communicator as usize];
    let group = |call| communicator.group_of(trace.rank_of(call));
    !communicator.is_inter() || group(one) != group(other)
}

/// The start or the end of a call.
#[derive(Clone, Copy)]
pub struct Point {
    pub call: CallId,
    pub is_end: bool,
}

impl Point {
    /// Each rank's points, in order of time.
    pub fn by_rank(trace: &Trace) -> Vec<Vec<Point>> {
        let both = |call| {
            [false, true].map(|is_end| Point {
                call: call as CallId,
                is_end,
            })
        };
        let of_rank = |rank: &Rank| {
            let threads = trace.threads[rank.threads.clone()].iter();
            let calls = threads.flat_map(|thread| thread.calls.clone());
            let mut points: Vec<Point> = calls.flat_map(both).collect();
            points.sort_by_key(|point| point.time(trace));
            points
        };
        trace.ranks.iter().map(of_rank).collect()
    }

    pub fn time(self, trace: &Trace) -> Time {
        let call = trace.call(self.call);
        if self.is_end { call.end } else { call.start }
    }
}

/// Gives every point a new time: each lane's points in order, and an end after all that it needs.
///
/// `retime` gets the lane, the point, and for an end the latest new start among its needs.
pub fn sweep(
    trace: &Trace,
    needs: &Needs,
    lanes: &[Vec<Point>],
    mut retime: impl FnMut(usize, Point, Option<Time>) -> Time,
) {
    let mut state = Sweep {
        trace,
        starts: vec![None; trace.calls.len()],
        gathered: vec![(0, Time::MIN); trace.collectives.len()],
    };
    let mut blocked: HashMap<CallId, Vec<usize>> = Default::default();
    let mut is_awaited = vec![false; trace.calls.len()];
    // For each lane: its next point, how many of that one's needs are met, and their latest start.
    let mut progress = vec![(0, 0, None); lanes.len()];
    let mut ready: Vec<usize> = (0..lanes.len()).rev().collect();
    let mut first_unfinished = 0;
    loop {
        while let Some(lane) = ready.pop() {
            let (next, met, latest) = &mut progress[lane];
            'lane: while let Some(&point) = lanes[lane].get(*next) {
                let own = if point.is_end {
                    needs.of(point.call)
                } else {
                    &[]
                };
                while let Some(need) = own.get(*met) {
                    match state.start_of(need) {
                        Ok(start) => (*met, *latest) = (*met + 1, (*latest).max(Some(start))),
                        Err(missing) => {
                            is_awaited[missing as usize] = true;
                            blocked.entry(missing).or_default().push(lane);
                            break 'lane;
                        }
                    }
                }
                let time = retime(lane, point, latest.take());
                (*next, *met) = (*next + 1, 0);
                if !point.is_end {
                    state.starts[point.call as usize] = Some(time);
                    if is_awaited[point.call as usize] {
                        ready.extend(blocked.remove(&point.call).unwrap_or_default());
                    }
                }
            }
        }
        // Only wrong matches can make lanes wait in a circle. Giving up one need breaks it.
        let is_unfinished = |&lane: &usize| progress[lane].0 < lanes[lane].len();
        let Some(lane) = (first_unfinished..lanes.len()).find(is_unfinished) else {
            return;
        };
        first_unfinished = lane;
        progress[lane].1 += 1;
        ready.push(lane);
    }
}

struct Sweep<'a> {
    trace: &'a Trace,
    starts: Vec<Option<Time>>,
    /// For each collective: how many of its first parts have begun, and their latest start.
    gathered: Vec<(usize, Time)>,
}

impl Sweep<'_> {
    /// The new time at which the need is met, or a call that has none yet.
    fn start_of(&mut self, need: &Need) -> Result<Time, CallId> {
        let start = |call: CallId| self.starts[call as usize].ok_or(call);
        let Some(collective) = need.all_of else {
            return start(need.call);
        };
        let parts = &self.trace.collectives[collective as usize].parts;
        let (begun, latest) = &mut self.gathered[collective as usize];
        while let Some(part) = parts.get(*begun) {
            *latest = start(part.call)?.max(*latest);
            *begun += 1;
        }
        Ok(*latest)
    }
}
