//! Which calls could not end before which others began, and a walk in that order.

use super::{CallId, Collective, Message, Pattern, Rank, Time, Trace};

/// Every MPI sends up to this many bytes at once, without the receiver.
const ALWAYS_EAGER: u64 = 256;
/// From here on, MPIs hold a message back until it is asked for.
const NEVER_EAGER: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reason {
    Sender,
    Receiver,
    /// The ranks of a barrier, or of an operation from all to all.
    Everyone,
    Root,
    /// The ranks whose data a reduction, a gather or a scan needs.
    Contributors,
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
}

struct Collector<'a> {
    trace: &'a Trace,
    /// Whether times can be trusted to show what was needed.
    trusts_clocks: bool,
    found: Vec<(CallId, Need)>,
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

    fn collect(trace: &Trace, trusts_clocks: bool) -> Self {
        let mut collector = Collector {
            trace,
            trusts_clocks,
            found: Vec::new(),
        };
        for message in &trace.messages {
            collector.message(message);
        }
        for (index, collective) in (0..).zip(&trace.collectives) {
            collector.collective(index, collective);
        }
        let mut found = collector.found;
        found.sort_unstable_by_key(|&(call, _)| call);
        let mut starts = vec![0; trace.calls.len() + 1];
        for &(call, _) in &found {
            starts[call as usize + 1] += 1;
        }
        for call in 1..starts.len() {
            starts[call] += starts[call - 1];
        }
        let needs = found.into_iter().map(|(_, need)| need).collect();
        Self { starts, needs }
    }
}

impl Collector<'_> {
    fn add(&mut self, call: CallId, is_certain: bool, need: Need) {
        let counts = match self.trusts_clocks {
            true => self.trace.call(need.call).start <= self.trace.call(call).end,
            false => is_certain,
        };
        if counts {
            self.found.push((call, need));
        }
    }

    fn message(&mut self, message: &Message) {
        let trace = self.trace;
        let need = |reason, call| Need {
            reason,
            call,
            all_of: None,
        };
        for call in message.probe.into_iter().chain([message.receive]) {
            self.add(call, true, need(Reason::Sender, message.send));
        }
        let Some(end) = message.send_end else { return };
        let needs_receiver = match trace.site(message.send).function.as_str() {
            "MPI_Ssend" | "MPI_Issend" => true,
            "MPI_Bsend" | "MPI_Ibsend" => false,
            _ if message.bytes >= NEVER_EAGER => true,
            _ => {
                message.bytes > ALWAYS_EAGER
                    && trace.call(message.post).start > trace.call(end).start
            }
        };
        if needs_receiver {
            self.add(end, false, need(Reason::Receiver, message.post));
        }
    }

    fn collective(&mut self, index: u32, collective: &Collective) {
        let trace = self.trace;
        let calls = || collective.parts.iter().map(|part| part.call);
        let Some(last) = calls().max_by_key(|&call| trace.call(call).start) else {
            return;
        };
        let root = calls().find(|&call| Some(trace.rank_of(call)) == collective.root);
        // With counts that differ by rank, a rank need not hear from all.
        let is_uniform = !trace.site(last).function.ends_with(['v', 'w']);
        let mut latest_before = None;
        for part in &collective.parts {
            let own = trace.call(part.call);
            let (hears, is_root) = (own.received > 0, Some(part.call) == root);
            let (reason, is_certain, call) = match collective.pattern {
                Pattern::Barrier => (Reason::Everyone, true, Some(last)),
                Pattern::AllToAll => (Reason::Everyone, hears && is_uniform, Some(last)),
                Pattern::Other => (Reason::Everyone, false, Some(last)),
                Pattern::OneToAll => (Reason::Root, hears, root.filter(|_| !is_root)),
                Pattern::AllToOne => (
                    Reason::Contributors,
                    hears && is_uniform,
                    is_root.then_some(last),
                ),
                Pattern::Scan => (Reason::Contributors, false, latest_before),
            };
            if let (Some(end), Some(call)) = (part.end, call) {
                let is_one = matches!(collective.pattern, Pattern::OneToAll | Pattern::Scan);
                let all_of = (!is_one).then_some(index);
                self.add(
                    end,
                    is_certain,
                    Need {
                        reason,
                        call,
                        all_of,
                    },
                );
            }
            if latest_before.is_none_or(|call| trace.call(call).start < own.start) {
                latest_before = Some(part.call);
            }
        }
    }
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
    let mut blocked: foldhash::HashMap<CallId, Vec<usize>> = Default::default();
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
