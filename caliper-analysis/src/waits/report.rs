//! The figures of `cali waits`. All times are seconds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use caliper_data::unit::ratio;
use foldhash::HashMap;
use serde::Serialize;

use super::critical_path::{Leg, legs};
use super::{Cause, Wait, find, of_thread};
use crate::cores::SharedCores;
use crate::paths::{JSON_VERSION, Region, largest_first};
use crate::replay::{self, Speedups};
use crate::trace::causality::Needs;
use crate::trace::{
    Alignment, CallId, Exit, Part, PathId, Reason, Selection, Thread, Time, Trace, Unmatched, clip,
    seconds,
};

#[derive(Serialize)]
pub struct WaitReport {
    format_version: u32,
    file: String,
    pub ranks: usize,
    /// Where the analysed time begins: at the end of `MPI_Init`, or later in a window.
    pub start: f64,
    /// Up to the start of `MPI_Finalize`, the end of the window, or where a rank's events end early.
    pub elapsed: f64,
    pub messages: usize,
    pub collectives: usize,
    pub unmatched: Unmatched,
    pub clock: Alignment,
    pub shared_cores: Option<SharedCores>,
    pub efficiency: Option<Efficiency>,
    /// Summed over the ranks that were asked for, like all waiting below.
    pub waiting: f64,
    /// The threads of those ranks that call MPI; at least one of each.
    pub threads: usize,
    /// Of those threads' time.
    pub waiting_share: f64,
    pub kinds: BTreeMap<Kind, f64>,
    /// The rank that causes most waiting, and the innermost region that holds most of that.
    pub main_cause: Option<CauseRow>,
    pub causes: Vec<CauseRow>,
    pub waits: Vec<WaitRow>,
    pub critical_path: Vec<PathRow>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub found: Found,
}

/// What the figures are sums of, on all ranks.
#[derive(Default)]
pub struct Found {
    /// In the order of their calls.
    pub waits: Vec<Wait>,
    pub legs: Vec<Leg>,
}

/// POP's multiplicative MPI factors. Useful time is the time outside MPI.
#[derive(Debug, Serialize)]
pub struct Efficiency {
    pub parallel: f64,
    pub load_balance: f64,
    pub communication: f64,
    pub serialisation: f64,
    pub transfer: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    LateSender,
    LateReceiver,
    Collective,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::LateSender, Self::LateReceiver, Self::Collective];

    pub fn of(reason: Reason) -> Self {
        match reason {
            Reason::Sender => Self::LateSender,
            Reason::Receiver => Self::LateReceiver,
            Reason::Everyone | Reason::Root | Reason::Contributors => Self::Collective,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::LateSender => "late sender",
            Self::LateReceiver => "late receiver",
            Self::Collective => "collective",
        }
    }
}

/// The waiting that one region of one rank caused.
#[derive(Serialize)]
pub struct CauseRow {
    pub rank: u32,
    #[serde(flatten)]
    pub region: Region,
    pub time: f64,
}

/// One rank's waits at one line, for one cause.
#[derive(Clone, Serialize)]
pub struct WaitRow {
    pub kind: Kind,
    pub rank: u32,
    pub function: String,
    /// `FILE:LINE` of the call.
    pub source: Option<String>,
    /// The program's function that made the call, if its binary names it.
    pub called_by: Option<String>,
    /// The region that made the call.
    #[serde(flatten)]
    pub region: Region,
    pub time: f64,
    pub count: u64,
    /// False for calls in which the rank was stuck when it was killed.
    pub returned: bool,
    pub cause: Culprit,
}

#[derive(Clone, Serialize)]
pub struct Culprit {
    pub rank: u32,
    #[serde(flatten)]
    pub region: Region,
}

#[derive(Serialize)]
pub struct PathRow {
    #[serde(flatten)]
    pub region: Region,
    /// Exclusive time on the critical path.
    pub time: f64,
    /// By how much that exceeds the ranks' mean time there, without waiting.
    pub imbalance: f64,
    /// The ranks on which the path runs through the region.
    pub ranks: Vec<u32>,
}

impl WaitReport {
    /// The report, and the trace cut to the selected time. Only the waiting of the selected ranks
    /// is listed, whichever rank caused it.
    pub fn of_selection(whole: Trace, selection: &Selection) -> Result<(Self, Trace)> {
        selection.check_ranks(&whole)?;
        let all_ranks = Selection {
            ranks: Vec::new(),
            ..selection.clone()
        };
        let mut report = Self::within(&whole, &all_ranks.window(&whole)?, |rank| {
            selection.has_rank(rank)
        });
        if all_ranks.is_everything() {
            return Ok((report, whole));
        }
        let (part, renumbered) = all_ranks.cut(whole)?;
        let new = |call: CallId| renumbered[call as usize];
        report.found.waits.retain_mut(|wait| {
            wait.late_call = wait.late_call.and_then(new);
            new(wait.call).map(|call| wait.call = call).is_some()
        });
        (report.messages, report.collectives) = (part.messages.len(), collectives(&part));
        report.notes.clone_from(&part.notes);
        Ok((report, part))
    }

    /// Waits and the critical path are found in the whole trace and then clipped, since what ends
    /// a wait may lie outside the window.
    pub fn within(trace: &Trace, window: &Range<Time>, is_asked_for: impl Fn(u32) -> bool) -> Self {
        let needs = Needs::observed(trace);
        let mut waits = find(trace, &needs);
        let mut legs = legs(trace, &waits);
        legs.retain_mut(|leg| {
            leg.time = clip(leg.time.clone(), window);
            !leg.time.is_empty()
        });
        waits.retain_mut(|wait| {
            wait.time = clip(wait.time.clone(), window);
            !wait.time.is_empty()
        });
        let listed = || {
            waits
                .iter()
                .filter(|wait| is_asked_for(trace.rank_of(wait.call)))
        };
        let mut kinds: BTreeMap<Kind, f64> = Kind::ALL.map(|kind| (kind, 0.0)).into();
        let rows = wait_rows(trace, listed());
        for row in &rows {
            *kinds.entry(row.kind).or_default() += row.time;
        }
        let mut causes: BTreeMap<Cause, f64> = BTreeMap::new();
        for wait in listed() {
            *causes.entry(wait.cause).or_default() += seconds(wait.length());
        }
        let time = clip(trace.parallel_time(), window);
        let (threads, available) = thread_time(trace, &time, &is_asked_for);
        let waited: f64 = listed().map(|wait| wait.length() as f64).sum();
        Self {
            format_version: JSON_VERSION,
            file: trace.label.clone(),
            ranks: trace.ranks.len(),
            start: seconds(time.start),
            elapsed: seconds(time.end - time.start),
            messages: trace.messages.len(),
            collectives: collectives(trace),
            unmatched: trace.unmatched,
            clock: trace.alignment,
            shared_cores: SharedCores::of(&trace.cores),
            efficiency: Efficiency::new(trace, &needs, window),
            waiting: kinds.values().sum(),
            threads,
            waiting_share: ratio(waited, available).unwrap_or(0.0),
            kinds,
            main_cause: main_cause(trace, &causes),
            causes: cause_rows(trace, &causes),
            waits: rows,
            critical_path: path_rows(trace, &legs, &working_time(trace, &waits, window)),
            notes: trace.notes.clone(),
            found: Found { waits, legs },
        }
    }
}

/// Without those in which every rank is stuck.
fn collectives(trace: &Trace) -> usize {
    let has_ended = |part: &Part| trace.call(part.call).has_returned();
    let all = trace.collectives.iter();
    all.filter(|it| it.parts.iter().any(has_ended)).count()
}

/// How many threads could have waited, and their nanoseconds in `time`. One counts in full for
/// each rank, and the others that call MPI from their first event to their last.
fn thread_time(
    trace: &Trace,
    time: &Range<Time>,
    is_asked_for: impl Fn(u32) -> bool,
) -> (usize, f64) {
    let life = |thread: &Thread| {
        let calls = &trace.calls[thread.calls.clone()];
        let (start, end) = (calls.first()?.start, calls.last()?.end);
        let start = thread
            .steps
            .first()
            .map_or(start, |step| step.time.min(start));
        let end = thread.steps.last().map_or(end, |step| step.time.max(end));
        Some(clip(start..end, time)).filter(|life| !life.is_empty())
    };
    let ranks = trace.ranks.iter().filter(|rank| is_asked_for(rank.rank));
    let lives = ranks.flat_map(|rank| {
        let others = (rank.threads.clone()).filter(|&it| Some(it) != trace.leading_thread(rank));
        others
            .filter_map(|thread| life(&trace.threads[thread]))
            .chain([time.clone()])
    });
    lives.fold((0, 0.0), |(threads, sum), life| {
        (threads + 1, sum + (life.end - life.start) as f64)
    })
}

impl Efficiency {
    fn new(trace: &Trace, needs: &Needs, window: &Range<Time>) -> Option<Self> {
        if !(trace.calls.iter()).any(|call| call.start < window.end && call.end > window.start) {
            return None;
        }
        let ideal = replay::within(trace, needs, &Speedups::free_network(trace), window);
        let time = clip(trace.parallel_time(), window);
        let elapsed = seconds(time.end - time.start);
        let longest = ideal.useful.iter().copied().fold(0.0, f64::max);
        let mean = ideal.useful.iter().sum::<f64>() / ideal.useful.len() as f64;
        Some(Self {
            parallel: ratio(mean, elapsed)?,
            load_balance: ratio(mean, longest)?,
            communication: ratio(longest, elapsed)?,
            serialisation: ratio(longest, ideal.elapsed)?,
            transfer: ratio(ideal.elapsed, elapsed)?,
        })
    }
}

fn region(trace: &Trace, path: Option<PathId>) -> Region {
    const OUTSIDE: &str = "<outside regions>";
    match path {
        Some(path) => Region::at(&trace.tree, path as usize),
        None => Region {
            name: OUTSIDE.to_owned(),
            path: OUTSIDE.to_owned(),
            caller: String::new(),
            kind: Default::default(),
        },
    }
}

fn main_cause(trace: &Trace, causes: &BTreeMap<Cause, f64>) -> Option<CauseRow> {
    const MOST: f64 = 0.75;
    let mut by_rank: BTreeMap<u32, f64> = BTreeMap::new();
    for (cause, time) in causes {
        *by_rank.entry(cause.rank).or_default() += time;
    }
    let (rank, all) = by_rank.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let own = |path| {
        causes.get(&Cause {
            rank,
            region: Some(path as PathId),
        })
    };
    let mut within: Vec<f64> = (0..trace.tree.len())
        .map(|path| *own(path).unwrap_or(&0.0))
        .collect();
    trace.tree.accumulate(&mut within);
    // The paths that hold most lie on one line of ancestors, and children come after parents.
    let path = within.iter().rposition(|&time| time >= MOST * all)?;
    Some(CauseRow {
        rank,
        region: region(trace, Some(path as PathId)),
        time: within[path],
    })
}

fn cause_rows(trace: &Trace, causes: &BTreeMap<Cause, f64>) -> Vec<CauseRow> {
    let row = |(cause, &time): (&Cause, &f64)| CauseRow {
        rank: cause.rank,
        region: region(trace, cause.region),
        time,
    };
    let mut rows: Vec<_> = causes.iter().map(row).collect();
    largest_first(&mut rows, |row| row.time);
    rows
}

fn wait_rows<'a>(trace: &Trace, waits: impl Iterator<Item = &'a Wait>) -> Vec<WaitRow> {
    let mut first_at_line = HashMap::default();
    let same_line: Vec<usize> = (trace.sites.iter().enumerate())
        .map(|(index, site)| {
            *first_at_line
                .entry((
                    &site.function,
                    site.line(),
                    site.caller().map(|it| &it.function),
                ))
                .or_insert(index)
        })
        .collect();
    let mut sums: HashMap<_, (f64, u64)> = HashMap::default();
    for wait in waits {
        let (call, kind) = (trace.call(wait.call), Kind::of(wait.reason));
        let place = (
            same_line[call.site as usize],
            call.region,
            call.exit != Exit::Never,
        );
        let (time, count) = sums
            .entry((trace.rank_of(wait.call), kind, place, wait.cause))
            .or_default();
        (*time, *count) = (*time + seconds(wait.length()), *count + 1);
    }
    let sums: BTreeMap<_, _> = sums.into_iter().collect();
    let mut rows = Vec::with_capacity(sums.len());
    for ((rank, kind, (site, path, returned), cause), (time, count)) in sums {
        rows.push(WaitRow {
            kind,
            rank,
            function: trace.sites[site].function.clone(),
            source: trace.sites[site].line(),
            called_by: (trace.sites[site].caller().map(|it| it.function.clone()))
                .filter(|name| !name.is_empty()),
            region: region(trace, path),
            time,
            count,
            returned,
            cause: Culprit {
                rank: cause.rank,
                region: region(trace, cause.region),
            },
        });
    }
    largest_first(&mut rows, |row| row.time);
    rows
}

fn path_rows(trace: &Trace, legs: &[Leg], working: &HashMap<Option<PathId>, f64>) -> Vec<PathRow> {
    let mut on_path: BTreeMap<Option<PathId>, (Time, BTreeSet<u32>)> = BTreeMap::new();
    for leg in legs {
        let thread = &trace.threads[leg.thread];
        for (step, length) in thread
            .stretches(leg.time.clone())
            .filter(|&(_, length)| length > 0)
        {
            let (time, ranks) = on_path.entry(step.path()).or_default();
            *time += length;
            ranks.insert(thread.rank);
        }
    }
    let row = |(path, (time, ranks)): (_, (Time, BTreeSet<u32>))| {
        let mean = working.get(&path).unwrap_or(&0.0) / trace.ranks.len() as f64;
        PathRow {
            region: region(trace, path),
            time: seconds(time),
            imbalance: seconds(time.saturating_sub((mean * 1e9).round() as Time)),
            ranks: ranks.into_iter().collect(),
        }
    };
    let mut rows: Vec<_> = on_path.into_iter().map(row).collect();
    largest_first(&mut rows, |row| row.time);
    rows
}

/// By region, over the leading threads of all ranks.
fn working_time(
    trace: &Trace,
    waits: &[Wait],
    window: &Range<Time>,
) -> HashMap<Option<PathId>, f64> {
    let mut working: HashMap<_, f64> = HashMap::default();
    for rank in &trace.ranks {
        let Some(index) = trace.leading_thread(rank) else {
            continue;
        };
        let thread = &trace.threads[index];
        for (step, length) in thread.stretches(clip(rank.parallel.clone(), window)) {
            *working.entry(step.path()).or_default() += seconds(length);
        }
        for wait in &waits[of_thread(trace, waits, index)] {
            *working
                .entry(thread.step_at(wait.time.start).path())
                .or_default() -= seconds(wait.length());
        }
    }
    working
}
