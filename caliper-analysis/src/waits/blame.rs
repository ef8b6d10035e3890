//! Finds the work behind each wait, after the delay analysis of Böhme, Geimer, Wolf and Arnold.
//!
//! Since two threads last met, the late one has spent exactly the wait's length more than the
//! other. The cause is the region with the largest part of that excess. If most of the excess is
//! waiting, the delay was only passed on, and the cause is that of the late thread's longest wait.

use std::cell::Cell;
use std::ops::Range;

use foldhash::HashMap;

use super::{Cause, Wait, of_thread};
use crate::trace::{CallId, PathId, Reason, Thread, Time, Trace};

/// Each wait may look at this many moments, and at a share of the rest by its length. That keeps
/// the whole linear, however many waits look back over the same time.
const MOMENTS_PER_WAIT: usize = 32;
const MOMENTS_PER_EVENT: usize = 4;
const SPARE_MOMENTS: usize = 1 << 22;

#[derive(Clone, Copy)]
enum Doing {
    Working(Option<PathId>),
    Waiting(u32),
}

/// What a thread does from each time on.
struct Diary {
    /// The first is from the beginning of time.
    entries: Vec<(Time, Doing)>,
    last_read: Cell<usize>,
}

pub fn find_causes(trace: &Trace, waits: &mut [Wait]) {
    let mut is_late = vec![false; trace.threads.len()];
    for thread in waits.iter().filter_map(|wait| wait.late_thread) {
        is_late[thread] = true;
    }
    let diary = |(index, thread)| {
        Diary::new(
            thread,
            is_late[index],
            waits,
            of_thread(trace, waits, index),
        )
    };
    let diaries: Vec<Diary> = trace.threads.iter().enumerate().map(diary).collect();
    let all_waiting: f64 = waits.iter().map(|wait| wait.length() as f64).sum();
    let moments_per_time =
        (SPARE_MOMENTS + MOMENTS_PER_EVENT * trace.events()) as f64 / all_waiting;
    let mut order: Vec<(Time, usize)> = waits.iter().map(|wait| wait.time.end).zip(0..).collect();
    order.sort_unstable();
    let mut meetings = Meetings::new(trace);
    let mut excess = Excess::new(trace.tree.len());
    let mut passed_on = HashMap::default();
    for together in order.chunk_by(|a, b| a.0 == b.0) {
        for &(_, index) in together {
            let wait = &waits[index];
            let Some([own, late]) = threads_of(trace, wait) else {
                continue;
            };
            let since = meetings.last(own, late).min(wait.time.start);
            let moments = MOMENTS_PER_WAIT + (wait.length() as f64 * moments_per_time) as usize;
            let (mut waiting, mut longest) = (0, None);
            // A rank that has died does nothing more.
            let death = trace.rank(wait.late_rank).map(|rank| rank.time.end);
            let until = wait.time.end.min(death.unwrap_or(Time::MAX)).max(since);
            diaries[late].read(since..until, moments, |doing, time| match doing {
                Doing::Working(region) => excess.add(region, time),
                Doing::Waiting(other) => {
                    waiting += time;
                    longest = longest.max(Some((waits[other as usize].length(), other)));
                }
            });
            diaries[own].read(since..wait.time.start, moments, |doing, time| match doing {
                Doing::Working(region) => excess.add(region, -time),
                Doing::Waiting(_) => waiting -= time,
            });
            let (rank, region) = (wait.cause.rank, excess.take_largest());
            waits[index].cause = match longest.filter(|_| waiting > wait.length() / 2) {
                Some((_, other)) => {
                    let other = other as usize;
                    if waits[other].time.end >= wait.time.end {
                        passed_on.insert(index, other);
                    }
                    waits[other].cause
                }
                None => region.map_or(wait.cause, |region| Cause { rank, region }),
            };
        }
        // Afterwards, so that the waits of one collective do not count as each other's last meeting.
        for &(_, index) in together {
            if let Some(threads) = threads_of(trace, &waits[index]) {
                meetings.add(threads, &waits[index]);
            }
        }
    }
    follow_chains(passed_on, waits);
}

/// Where a trace ends, a wait may be for a thread that is still waiting, and whose cause was not
/// known yet. `passed_on` leads from the one to the other, and in a deadlock round in a circle.
fn follow_chains(mut passed_on: HashMap<usize, usize>, waits: &mut [Wait]) {
    let mut starts: Vec<usize> = passed_on.keys().copied().collect();
    starts.sort_unstable();
    for start in starts {
        let chain: Vec<usize> =
            std::iter::successors(Some(start), |at| passed_on.remove(at)).collect();
        let origin = waits[chain[chain.len() - 1]].cause;
        chain.iter().for_each(|&wait| waits[wait].cause = origin);
    }
}

fn threads_of(trace: &Trace, wait: &Wait) -> Option<[usize; 2]> {
    Some([trace.call(wait.call).thread as usize, wait.late_thread?])
}

impl Diary {
    fn new(thread: &Thread, is_late: bool, waits: &[Wait], own: Range<usize>) -> Self {
        let mut entries = vec![(Time::MIN, Doing::Working(None))];
        // No other diary is ever read.
        let steps = if own.is_empty() && !is_late {
            &[]
        } else {
            &thread.steps[..]
        };
        let (mut steps, mut region) = (steps.iter().peekable(), None);
        for index in own {
            let Range { start, end } = waits[index].time;
            while let Some(step) = steps.next_if(|step| step.time <= end) {
                region = step.path();
                entries.extend((step.time < start).then_some((step.time, Doing::Working(region))));
            }
            entries.extend([
                (start, Doing::Waiting(index as u32)),
                (end, Doing::Working(region)),
            ]);
        }
        entries.extend(steps.map(|step| (step.time, Doing::Working(step.path()))));
        let last_read = Cell::new(0);
        Self { entries, last_read }
    }

    /// Entries that cover `during`. Reads follow one another in time, so it looks outwards from
    /// the last one: a search of the whole would miss the cache at every step.
    fn around(&self, during: &Range<Time>) -> &[(Time, Doing)] {
        let (entries, from) = (&self.entries, self.last_read.get());
        let mut reaches = (0..usize::BITS).map(|power| 1 << power);
        let mut starts = reaches.clone().map(|reach| from.saturating_sub(reach));
        let start = starts
            .find(|&start| entries[start].0 <= during.start)
            .unwrap_or(0);
        let is_past = |reach: &usize| {
            entries
                .get(from + reach)
                .is_none_or(|entry| entry.0 > during.end)
        };
        let end = entries.len().min(from + reaches.find(is_past).unwrap_or(0));
        let entries = &entries[start..end];
        self.last_read
            .set(start + entries.partition_point(|entry| entry.0 <= during.end) - 1);
        entries
    }

    /// Exact if `during` has at most `moments` entries; otherwise from so many even samples.
    fn read(&self, during: Range<Time>, moments: usize, mut add: impl FnMut(Doing, Time)) {
        let until =
            |entries: &[(Time, Doing)], time| entries.partition_point(|entry| entry.0 <= time);
        let entries = self.around(&during);
        let entries = &entries[until(entries, during.start) - 1..];
        let entries = &entries[..until(entries, during.end)];
        if entries.len() <= moments {
            let ends = entries[1..].iter().map(|entry| entry.0).chain([during.end]);
            for (&(start, doing), end) in entries.iter().zip(ends) {
                add(doing, end - start.max(during.start));
            }
            return;
        }
        let stride = (during.end - during.start) / moments as Time;
        for moment in 0..moments as Time {
            let time = during.start + moment * stride + stride / 2;
            add(entries[until(entries, time) - 1].1, stride);
        }
    }
}

/// When threads were last known to be at the same point of the program.
struct Meetings {
    starts: Vec<Time>,
    pairs: HashMap<(usize, usize), Time>,
    /// For each thread, the last call to arrive at its latest collective of all with all.
    collectives: Vec<Option<(CallId, Time)>>,
}

impl Meetings {
    fn new(trace: &Trace) -> Self {
        let ranks = trace.ranks.iter();
        let starts = ranks.flat_map(|rank| rank.threads.clone().map(|_| rank.parallel.start));
        Self {
            starts: starts.collect(),
            pairs: HashMap::default(),
            collectives: vec![None; trace.threads.len()],
        }
    }

    fn last(&self, a: usize, b: usize) -> Time {
        let shared = self.collectives[a].filter(|_| self.collectives[a] == self.collectives[b]);
        let pair = self.pairs.get(&(a.min(b), a.max(b))).copied();
        let meetings = pair.into_iter().chain(shared.map(|(_, time)| time));
        meetings.fold(self.starts[a].max(self.starts[b]), Time::max)
    }

    fn add(&mut self, [a, b]: [usize; 2], wait: &Wait) {
        self.pairs.insert((a.min(b), a.max(b)), wait.time.end);
        if wait.reason == Reason::Everyone {
            let meeting = wait.late_call.map(|call| (call, wait.time.end));
            (self.collectives[a], self.collectives[b]) = (meeting, meeting);
        }
    }
}

/// Time by region, cleared at the cost of what was added.
struct Excess {
    /// The first is for the time outside all regions.
    times: Vec<Time>,
    touched: Vec<Option<PathId>>,
}

impl Excess {
    fn new(paths: usize) -> Self {
        Self {
            times: vec![0; paths + 1],
            touched: Vec::new(),
        }
    }

    fn slot(&mut self, region: Option<PathId>) -> &mut Time {
        &mut self.times[region.map_or(0, |path| path as usize + 1)]
    }

    fn add(&mut self, region: Option<PathId>, time: Time) {
        if *self.slot(region) == 0 {
            self.touched.push(region);
        }
        *self.slot(region) += time;
    }

    /// `None` if no region is above 0.
    fn take_largest(&mut self) -> Option<Option<PathId>> {
        let mut largest = (0, None);
        while let Some(region) = self.touched.pop() {
            let time = std::mem::take(self.slot(region));
            if time > largest.0 {
                largest = (time, Some(region));
            }
        }
        largest.1
    }
}
