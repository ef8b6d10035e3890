//! What the harness asks of its surroundings: a clock, the kernel's counters and the other ranks.

use std::hint::black_box;
use std::time::{Duration, Instant};

use super::result::Clock;
use crate::os::usage::Usage;

pub trait Machine {
    fn now(&self) -> Duration;

    /// Running totals of the whole process, since the closure may use other threads.
    fn usage(&self) -> Usage {
        Usage::of_process().unwrap_or_default()
    }

    /// Replaces each figure by its maximum over the ranks. None returns before all have called.
    fn largest(&self, _figures: &mut [f64]) {}

    fn seconds_since(&self, start: Duration) -> f64 {
        self.now().saturating_sub(start).as_secs_f64()
    }
}

pub struct ThisProcess(Instant);

impl ThisProcess {
    pub fn new() -> Self {
        Self(Instant::now())
    }
}

impl Machine for ThisProcess {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

/// The resolution is the smallest step seen between readings. The cost is that of the best batch,
/// each of which lasts until the clock has moved, so a coarse clock has a cost too.
pub fn examine_clock(machine: &dyn Machine) -> Clock {
    const BATCHES: usize = 5;
    const LEAST_READINGS: u32 = 50;
    const MOST_READINGS: u32 = 1 << 20;
    let (mut resolution, mut cost) = (Duration::from_secs(1), f64::INFINITY);
    for batch in 0..BATCHES {
        let start = machine.now();
        let (mut last, mut readings) = (start, 0);
        while readings < LEAST_READINGS || (last == start && readings < MOST_READINGS) {
            let next = black_box(machine.now());
            if next > last {
                resolution = resolution.min(next - last);
            }
            (last, readings) = (next, readings + 1);
        }
        // The first batch starts anywhere within a step.
        if batch > 0 {
            cost = cost.min(last.saturating_sub(start).as_secs_f64() / f64::from(readings));
        }
    }
    Clock {
        resolution: resolution.as_secs_f64(),
        cost,
    }
}

/// The best of a few, since the first also waits for late ranks.
pub fn line_up_seconds(machine: &dyn Machine) -> f64 {
    let once = |_| {
        let start = machine.now();
        machine.largest(&mut [0.0]);
        machine.seconds_since(start)
    };
    (0..4).map(once).fold(f64::INFINITY, f64::min)
}
