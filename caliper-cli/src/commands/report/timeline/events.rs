//! The long tables of a timeline.

use std::cmp::Reverse;
use std::ops::Range;

use caliper_analysis::trace::{CallId, Message, Rank, Selection, StepKind, Thread, Time, Trace};
use caliper_analysis::waits::Wait;
use caliper_analysis::waits::report::{Found, Kind};
use caliper_data::text::printable;
use serde::Serialize;

use crate::commands::report::columns::{Columns, position};

#[derive(Serialize)]
pub struct Events {
    threads: Vec<Row>,
    /// By thread, then by time: the MPI calls, and with no site the application between them.
    states: Columns<8>,
    /// The states of calls whose return is not in the trace.
    unreturned: Vec<usize>,
    /// By thread, then by time: each change of the innermost region.
    steps: Columns<3>,
    /// Those whose calls took longest come first, which is the order that thinning keeps.
    messages: Columns<6>,
    waits: Columns<6>,
    wait_kinds: [&'static str; Kind::ALL.len()],
    /// The critical path, on the threads that are shown.
    legs: Columns<3>,
}

#[derive(Serialize)]
struct Row {
    rank: u32,
    number: u32,
    host: String,
    /// Whether it stands for its rank.
    leads: bool,
    states: [usize; 2],
    steps: [usize; 2],
}

/// What became of the trace's calls and threads.
struct Positions {
    states: Vec<Option<u32>>,
    rows: Vec<Option<u32>>,
    /// How many messages each call sent and received.
    traffic: Vec<[u32; 2]>,
}

impl Events {
    pub fn new(trace: &Trace, selection: &Selection, found: &Found) -> Self {
        let mut events = Self {
            threads: Vec::new(),
            states: Columns::new([
                "start", "end", "site", "region", "sent", "received", "sends", "receives",
            ]),
            unreturned: Vec::new(),
            steps: Columns::new(["start", "region", "blocked"]),
            messages: Columns::new(["send", "receive", "communicator", "tag", "bytes", "waited"]),
            waits: Columns::new([
                "state",
                "length",
                "kind",
                "lateRank",
                "causeRank",
                "causeRegion",
            ]),
            wait_kinds: Kind::ALL.map(Kind::words),
            legs: Columns::new(["thread", "start", "end"]),
        };
        let mut positions = Positions {
            states: vec![None; trace.calls.len()],
            rows: vec![None; trace.threads.len()],
            traffic: vec![[0; 2]; trace.calls.len()],
        };
        for message in &trace.messages {
            positions.traffic[message.send as usize][0] += 1;
            positions.traffic[message.receive as usize][1] += 1;
        }
        for rank in &trace.ranks {
            for thread in rank.threads.clone() {
                if selection.has_rank(rank.rank) {
                    events.add_thread(trace, rank, thread, &mut positions);
                }
            }
        }
        events.add_messages(trace, &found.waits, &positions);
        events.add_waits(found, &positions);
        events
    }

    fn add_thread(&mut self, trace: &Trace, rank: &Rank, index: usize, positions: &mut Positions) {
        let thread = &trace.threads[index];
        let leads = trace.leading_thread(rank) == Some(index);
        let (first_state, first_step) = (self.states.rows(), self.steps.rows());
        let mut now = rank.time.start;
        for id in thread.calls.clone() {
            let call = &trace.calls[id];
            self.add_application(thread, leads, now..call.start);
            positions.states[id] = Some(self.states.rows() as u32);
            if !call.has_returned() {
                self.unreturned.push(self.states.rows());
            }
            let [sends, receives] = positions.traffic[id].map(i64::from);
            self.states.push([
                call.start,
                call.end,
                call.site.into(),
                position(call.region),
                call.sent as i64,
                call.received as i64,
                sends,
                receives,
            ]);
            now = call.end;
        }
        self.add_application(thread, leads, now..rank.time.end);
        for step in &thread.steps {
            let blocked = step.kind == StepKind::Wait;
            self.steps
                .push([step.time, position(step.path()), blocked.into()]);
        }
        positions.rows[index] = Some(self.threads.len() as u32);
        self.threads.push(Row {
            rank: rank.rank,
            number: thread.number,
            host: printable(&rank.host),
            leads,
            states: [first_state, self.states.rows()],
            steps: [first_step, self.steps.rows()],
        });
    }

    /// Of a worker thread, nothing is known outside regions.
    fn add_application(&mut self, thread: &Thread, leads: bool, gap: Range<Time>) {
        let mut add = |time: Range<Time>| {
            if !time.is_empty() {
                self.states.push([time.start, time.end, -1, -1, 0, 0, 0, 0]);
            }
        };
        if leads {
            return add(gap);
        }
        let mut busy = gap.start..gap.start;
        for (step, length) in thread.stretches(gap) {
            let end = busy.end + length;
            match step.path() {
                Some(_) => busy.end = end,
                None => add(std::mem::replace(&mut busy, end..end)),
            }
        }
        add(busy);
    }

    fn add_messages(&mut self, trace: &Trace, waits: &[Wait], positions: &Positions) {
        let length = |call| trace.call(call).end - trace.call(call).start;
        let waited = |call: Option<CallId>, late_call: CallId| {
            let found = call.and_then(|call| waits.binary_search_by_key(&call, |w| w.call).ok());
            let wait = found.map(|found| &waits[found]);
            wait.filter(|wait| wait.late_call == Some(late_call))
                .map_or(0, Wait::length)
        };
        let mut messages: Vec<&Message> = trace.messages.iter().collect();
        messages
            .sort_by_cached_key(|message| Reverse(length(message.send) + length(message.receive)));
        for message in messages {
            let ends = [message.send, message.receive].map(|call| positions.states[call as usize]);
            if let [Some(send), Some(receive)] = ends {
                self.messages.push([
                    send.into(),
                    receive.into(),
                    message.communicator.into(),
                    message.tag.into(),
                    message.bytes as i64,
                    waited(message.probe, message.send)
                        + waited(Some(message.receive), message.send)
                        + waited(message.send_end, message.post),
                ]);
            }
        }
    }

    fn add_waits(&mut self, found: &Found, positions: &Positions) {
        for wait in &found.waits {
            if let Some(state) = positions.states[wait.call as usize] {
                self.waits.push([
                    state.into(),
                    wait.length(),
                    Kind::of(wait.reason) as i64,
                    wait.late_rank.into(),
                    wait.cause.rank.into(),
                    position(wait.cause.region),
                ]);
            }
        }
        for leg in &found.legs {
            if let Some(row) = positions.rows[leg.thread] {
                self.legs.push([row.into(), leg.time.start, leg.time.end]);
            }
        }
    }
}
