use std::cell::Cell;
use std::time::Duration;

use super::machine::Machine;
use super::{Harness, Timing};
use crate::os::usage::Usage;

/// A machine on which time passes only by reading the clock and by running the operation.
#[derive(Default)]
struct Simulated {
    nanoseconds: Cell<u64>,
    page_faults: Cell<u64>,
    resolution: u64,
    cost: u64,
}

impl Machine for Simulated {
    fn now(&self) -> Duration {
        self.nanoseconds.update(|now| now + self.cost);
        Duration::from_nanos(self.nanoseconds.get() / self.resolution * self.resolution)
    }

    fn usage(&self) -> Usage {
        Usage {
            page_faults: self.page_faults.get(),
            context_switches: 0,
            ..Usage::default()
        }
    }
}

/// `nanoseconds` gets the number of the interval and its repeats. Only the first has page faults.
fn simulate(
    harness: Harness,
    (resolution, cost): (u64, u64),
    nanoseconds: impl Fn(u64, u64) -> u64,
) -> Timing {
    let machine = Simulated {
        resolution,
        cost,
        ..Simulated::default()
    };
    let mut interval = 0;
    harness.measure_on(&machine, &mut |repeats| {
        let passed = nanoseconds(interval, repeats);
        machine.nanoseconds.update(|now| now + passed);
        machine.page_faults.set(7);
        interval += 1;
    })
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() <= tolerance, "{value:e}");
}

#[test]
fn a_worse_clock_gets_more_repeats() {
    for (resolution, cost, least_repeats) in
        [(1, 25, 5_000), (1000, 25, 102_500), (1, 900, 180_000)]
    {
        let timing = simulate(Harness::new(), (resolution, cost), |_, runs| 100 * runs);
        assert_near(
            timing.clock_resolution(),
            resolution.max(cost) as f64 * 1e-9,
            1e-9,
        );
        assert_near(timing.clock_cost(), cost as f64 * 1e-9, 0.25);
        assert_near(timing.repeats() as f64, 1.1 * least_repeats as f64, 0.11);
        assert_near(timing.median(), 100e-9, 2e-4);
        assert!(!timing.is_too_short());
    }
}

#[test]
fn a_short_trial_is_flagged_and_keeps_the_cost_of_the_clock() {
    let timing = simulate(Harness::new().repeats(1), (1, 25), |_, runs| 100 * runs);
    assert_near(timing.min(), 125e-9, 1e-9);
    assert!(timing.is_too_short());
    let text = timing.to_string();
    assert!(text.starts_with("min 125 ns, median 125 ns, spread 0.0% (21 trials of 1 run)\n"));
    assert!(text.ends_with("for a trial to last 5.00 µs"), "{text}");
}

#[test]
fn a_cold_start_and_an_interrupted_warm_up_change_no_other_figure() {
    let timing = simulate(Harness::new(), (1, 25), |interval, runs| match interval {
        0 | 1 => 9_000_000,
        _ => 100 * runs,
    });
    assert_near(timing.first(), 9e-3, 1e-4);
    assert_eq!((timing.first_page_faults(), timing.page_faults()), (7, 0));
    assert!(timing.repeats() >= 5_000);
    assert_near(timing.trials()[20], 100e-9, 1e-4);
}

#[test]
fn the_statistics_are_those_of_the_trials() {
    let milliseconds = [99, 99, 30, 10, 500, 20, 40];
    let harness = Harness::new().trials(5).repeats(10);
    let timing = simulate(harness, (1, 1), |interval, _| {
        milliseconds[interval as usize] * 1_000_000
    });
    assert_near(timing.min(), 1e-3, 1e-6);
    assert_near(timing.median(), 3e-3, 1e-6);
    assert_near(timing.spread(), 2.0 / 3.0, 1e-6);
}

#[test]
fn a_clock_that_stands_still_ends_in_a_warning() {
    let timing = simulate(Harness::new().trials(0), (1, 0), |_, _| 0);
    assert!(timing.is_too_short());
    assert_eq!((timing.trials(), timing.spread()), (&[0.0][..], 0.0));
}

#[test]
fn the_kernels_counters_tell_paging_and_sleeping() {
    // So large that the allocator maps fresh pages.
    let mut pages = vec![0_u8; 64 << 20];
    let timing = Harness::new().trials(3).repeats(1).measure(|| {
        pages.iter_mut().step_by(4096).for_each(|byte| *byte = 1);
        std::thread::sleep(Duration::from_millis(1));
    });
    assert!(timing.first_page_faults() >= 30, "{timing}");
    assert!(
        timing.context_switches() >= 3 && timing.min() >= 1e-3,
        "{timing}"
    );
}
