//! What the summary takes from a trace. The figures are those of `cali waits`.

use std::collections::BTreeMap;

use caliper_data::unit::ratio;

use crate::paths::Region;
use crate::trace::{CallId, Selection, Trace, clip};
use crate::waits::report::{Kind, WaitReport};

/// From about this size on, a message's time depends more on its bytes than on the latency.
pub const LARGE_BYTES: u64 = 64 << 10;

pub struct TraceFacts {
    /// POP's load balance, serialisation and transfer.
    pub factors: Option<[f64; 3]>,
    /// Of the ranks' time.
    pub waiting_share: f64,
    /// Of most of the waiting.
    pub main_kind: Kind,
    /// The rank that causes most waiting.
    pub main_cause: Option<Culprit>,
    /// The region that causes most waiting, on whichever ranks.
    pub main_region: Option<Culprit>,
    pub main_calls: Option<MainCalls>,
    pub notes: Vec<String>,
}

pub struct Culprit {
    pub region: Region,
    /// Ascending, and never empty.
    pub ranks: Vec<u32>,
    /// Of all waiting.
    pub share: f64,
}

impl TraceFacts {
    pub fn of(trace: &Trace) -> anyhow::Result<Self> {
        let window = Selection::default().window(trace)?;
        Ok(Self::new(
            trace,
            &WaitReport::within(trace, &window, |_| true),
        ))
    }

    /// `report` is of the whole of `trace`.
    pub fn new(trace: &Trace, report: &WaitReport) -> Self {
        let of_waiting = |seconds| ratio(seconds, report.waiting).unwrap_or(0.0).min(1.0);
        let mut by_region: BTreeMap<&str, Culprit> = BTreeMap::new();
        for row in &report.causes {
            let culprit = by_region.entry(&row.region.path).or_insert(Culprit {
                region: row.region.clone(),
                ranks: Vec::new(),
                share: 0.0,
            });
            culprit.ranks.push(row.rank);
            culprit.share += of_waiting(row.time);
        }
        let mut main_region = (by_region.into_values()).max_by(|a, b| a.share.total_cmp(&b.share));
        main_region
            .iter_mut()
            .for_each(|it| it.ranks.sort_unstable());
        let most = report.kinds.iter().max_by(|a, b| a.1.total_cmp(b.1));
        Self {
            factors: (report.efficiency.as_ref())
                .map(|pop| [pop.load_balance, pop.serialisation, pop.transfer]),
            waiting_share: report.waiting_share,
            main_kind: most.map_or(Kind::Collective, |(kind, _)| *kind),
            main_cause: report.main_cause.as_ref().map(|cause| Culprit {
                region: cause.region.clone(),
                ranks: vec![cause.rank],
                share: of_waiting(cause.time),
            }),
            main_region,
            main_calls: main_calls(trace),
            notes: report.notes.clone(),
        }
    }
}

/// What an MPI call moved, in ascending order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moved {
    /// As a test that finds nothing, or a call for files or communicators.
    Nothing,
    Little,
    Much,
}

/// The calls that moved the same, and hold most of the time in MPI.
pub struct MainCalls {
    pub moved: Moved,
    /// Of the time in MPI calls.
    pub share: f64,
    /// The one with most of that.
    pub function: String,
}

fn moved_by_calls(trace: &Trace) -> Vec<Moved> {
    let mut moved = vec![Moved::Nothing; trace.calls.len()];
    let mut mark = |call: CallId, bytes: u64| {
        let size = if bytes >= LARGE_BYTES {
            Moved::Much
        } else {
            Moved::Little
        };
        moved[call as usize] = size.max(moved[call as usize]);
    };
    for message in &trace.messages {
        let calls = [message.send, message.post, message.receive].into_iter();
        (calls.chain(message.send_end)).for_each(|call| mark(call, message.bytes));
    }
    for part in trace.collectives.iter().flat_map(|it| &it.parts) {
        let start = trace.call(part.call);
        let calls = [part.call].into_iter().chain(part.end);
        calls.for_each(|call| mark(call, start.sent.max(start.received)));
    }
    moved
}

fn main_calls(trace: &Trace) -> Option<MainCalls> {
    let parallel = trace.parallel_time();
    let mut by_site = vec![[0.0; 3]; trace.sites.len()];
    for (call, moved) in trace.calls.iter().zip(moved_by_calls(trace)) {
        let time = clip(call.start..call.end, &parallel);
        by_site[call.site as usize][moved as usize] += (time.end - time.start) as f64;
    }
    let sum = |moved: Moved| by_site.iter().map(|site| site[moved as usize]).sum::<f64>();
    let sums = [Moved::Nothing, Moved::Little, Moved::Much].map(|moved| (moved, sum(moved)));
    let (moved, most) = sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let mut by_function: BTreeMap<&str, f64> = BTreeMap::new();
    for (site, times) in trace.sites.iter().zip(&by_site) {
        *by_function.entry(&site.function).or_default() += times[moved as usize];
    }
    let (function, _) = by_function.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(MainCalls {
        moved,
        share: ratio(most, sums.iter().map(|(_, time)| time).sum())?,
        function: function.to_owned(),
    })
}
