//! Keeps the overhead within a budget: regions too hot to time are switched to counting, and
//! samples of each thread's position share out their time.

use std::time::Duration;

use foldhash::HashMap;

use crate::clock;
use crate::cost::Cost;
use crate::recorder::registry::{self, Running};
use crate::recorder::{Mode, Node, Record};

pub const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);
const SAMPLES_PER_WINDOW: u64 = 4;
/// Timing may use this much of the budget; the rest is for counting and sampling.
const TIMING_SHARE: f64 = 0.5;
/// A region with fewer visits in a window is never the problem, and is worth its exact time.
const MIN_VISITS: u64 = 16;

pub struct Budget {
    share: f64,
    samples: u64,
    window_start: u64,
    threads: HashMap<u32, Watch>,
}

/// A thread at the start of the window.
struct Watch {
    transitions: u64,
    /// Kept only while the thread is over budget, since a tree may be large.
    visits: Vec<(&'static Node, u64)>,
}

impl Budget {
    pub fn new(share: f64) -> Self {
        Self {
            share,
            samples: 0,
            window_start: clock::now(),
            threads: HashMap::default(),
        }
    }

    pub fn sample(&mut self) {
        self.samples += 1;
        let cost = Cost::measured();
        registry::with_running(|threads| {
            threads.iter_mut().for_each(sample);
            if self.samples.is_multiple_of(SAMPLES_PER_WINDOW) {
                self.end_window(threads, cost);
            }
        });
    }

    fn end_window(&mut self, threads: &[Running], cost: Cost) {
        let now = clock::now();
        let ticks = now.saturating_sub(std::mem::replace(&mut self.window_start, now));
        let affordable = (ticks as f64 * self.share * TIMING_SHARE / cost.timed) as u64;
        let watch = |thread: &Running| {
            let earlier = self.threads.get(&thread.number);
            (
                thread.number,
                Watch::next(earlier, thread.record, affordable),
            )
        };
        self.threads = threads.iter().map(watch).collect();
    }
}

impl Watch {
    fn next(earlier: Option<&Watch>, record: &Record, affordable: u64) -> Self {
        let transitions = record.transitions();
        let timed = transitions.saturating_sub(earlier.map_or(0, |watch| watch.transitions)) / 2;
        let mut visits = Vec::new();
        if timed > affordable {
            earlier.inspect(|watch| watch.stop_timing_hottest(affordable));
            let nodes = record
                .nodes
                .iter()
                .filter(|node| node.mode() == Mode::Timed);
            visits.extend(nodes.map(|node| (node, node.visits.get())));
        }
        Self {
            transitions,
            visits,
        }
    }

    fn stop_timing_hottest(&self, mut affordable: u64) {
        let added = self
            .visits
            .iter()
            .map(|&(node, before)| (node, node.visits.get().saturating_sub(before)));
        let mut added: Vec<_> = added.collect();
        added.sort_by_key(|&(_, visits)| visits);
        for (node, visits) in added {
            if visits <= affordable || visits < MIN_VISITS {
                affordable = affordable.saturating_sub(visits);
            } else {
                node.set_mode(Mode::Counted);
            }
        }
    }
}

fn sample(thread: &mut Running) {
    let (position, charged) = (thread.record.position.get(), thread.record.charged());
    // The two loads are not one, so a pair that cannot exist counts for the charged node.
    let is_inside = charged.is_idle || position.path.number > charged.path.number;
    let seen = if position.mode() == Mode::Counted && is_inside {
        position
    } else {
        charged
    };
    *thread
        .samples
        .entry(charged.path)
        .or_default()
        .entry(seen.path)
        .or_default() += 1;
}
