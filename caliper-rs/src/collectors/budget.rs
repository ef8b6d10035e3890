//! Keeps the overhead within a budget: regions too hot to time are switched to counting, and
//! samples of each thread's position share out their time.

use std::time::Duration;

use foldhash::HashMap;

use crate::collectors::cost::Cost;
use crate::os::clock;
use crate::recorder::{LiveNode, Mode};
use crate::recorder::{Running, registry};

pub const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);
const SAMPLES_PER_WINDOW: usize = 4;
/// A window ends with a look at every node, so it lasts one sample longer for this many of them.
const NODES_PER_SAMPLE: usize = 500;
/// Timing may use this much of the budget; the rest is for counting and sampling.
const TIMING_SHARE: f64 = 0.5;
/// A region with fewer visits in a window is never the problem, and is worth its exact time.
const MIN_VISITS: u64 = 16;

pub struct Budget {
    share: f64,
    cost: Cost,
    samples_left: usize,
    window_start: u64,
    last_sample: u64,
    /// Each thread's timed nodes, with their visits at the start of the window.
    threads: HashMap<u32, Vec<(&'static LiveNode, u64)>>,
}

impl Budget {
    pub fn new(share: f64, cost: Cost) -> Self {
        Self {
            share,
            cost,
            samples_left: 0,
            window_start: clock::now(),
            last_sample: clock::now(),
            threads: HashMap::default(),
        }
    }

    pub fn sample(&mut self) {
        registry::with_running(|threads| {
            let now = clock::now();
            let weight = now.saturating_sub(std::mem::replace(&mut self.last_sample, now));
            for thread in threads.iter_mut() {
                // Stores show in order, so this is where an interrupt would find the thread. Asked
                // to tell, it would answer from as far as its processor has run ahead.
                let seen = thread.record.position.get();
                thread.samples.counted_cost = self.cost.counted;
                thread.samples.timed_cost = self.cost.timed;
                thread.samples.add(seen, weight.max(1) as f64);
            }
            match self.samples_left.checked_sub(1) {
                Some(left) => self.samples_left = left,
                None => self.next_window(threads),
            }
        });
    }

    fn next_window(&mut self, threads: &[Running]) {
        let now = clock::now();
        let ticks = now.saturating_sub(std::mem::replace(&mut self.window_start, now));
        let affordable = (ticks as f64 * self.share * TIMING_SHARE / self.cost.timed) as u64;
        let watch = |thread: &Running| {
            // An ended thread's nodes may belong to a new one by now, so go by the running ones.
            if let Some(before) = self.threads.get(&thread.number) {
                stop_timing_hottest(before, affordable);
            }
            let timed = thread
                .record
                .nodes
                .iter()
                .filter(|node| node.mode() == Mode::Timed);
            (
                thread.number,
                timed.map(|node| (node, node.visits.get())).collect(),
            )
        };
        self.threads = threads.iter().map(watch).collect();
        self.samples_left = SAMPLES_PER_WINDOW
            + self.threads.values().map(Vec::len).sum::<usize>() / NODES_PER_SAMPLE;
    }
}

fn stop_timing_hottest(before: &[(&'static LiveNode, u64)], mut affordable: u64) {
    let added = before
        .iter()
        .map(|&(node, visits)| (node, node.visits.get().saturating_sub(visits)));
    let mut added: Vec<_> = added.filter(|&(_, visits)| visits > 0).collect();
    added.sort_by_key(|&(_, visits)| visits);
    for (node, visits) in added {
        if visits <= affordable || visits < MIN_VISITS {
            affordable = affordable.saturating_sub(visits);
        } else {
            node.set_mode(Mode::Counted);
        }
    }
}
