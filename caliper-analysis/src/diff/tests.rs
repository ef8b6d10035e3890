//! How often `--fail-above` is wrong, on simulated runs.

use super::*;
use crate::profile::fixture::profile;

const TRIALS: usize = 200;

/// Steele, Lea and Flood's SplitMix64.
struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed ^ (mixed >> 31)) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    runs: [usize; 2],
    regions: usize,
    /// Of each region, and half as much again that all of a run share.
    noise: f64,
    /// The chance that a region is held up, and takes up to twice as long.
    disturbed: f64,
}

impl Case {
    fn run(&self, random: &mut Random, first_region: f64) -> Profile {
        let shared = self.noise / 2.0 * random.normal();
        let names: Vec<_> = (0..self.regions).map(|it| format!("main/{it}")).collect();
        let seconds = |region| {
            let usual = if region == 0 { first_region } else { 1.0 };
            let delay = f64::from(random.uniform() < self.disturbed) * random.uniform();
            [usual * (shared + self.noise * random.normal()).exp() + delay]
        };
        let seconds: Vec<_> = (0..self.regions).map(seconds).collect();
        let rows = names
            .iter()
            .zip(&seconds)
            .map(|(name, it)| (&**name, &it[..]));
        profile(&Vec::from_iter(rows))
    }

    /// The share of trials that fail `--fail-above`, when the first region grows by `factor`.
    fn failures(&self, limit: f64, factor: f64) -> f64 {
        let mut random = Random(22);
        let fails = |_: &usize| {
            let mut side =
                |runs, factor| Vec::from_iter((0..runs).map(|_| self.run(&mut random, factor)));
            let (before, after) = (side(self.runs[0], 1.0), side(self.runs[1], factor));
            let diff = Diff::of_runs([&before, &after], "time", NOISE_FLOOR).unwrap();
            !diff.verdict(limit).failed.is_empty()
        };
        let share = (0..TRIALS).filter(fails).count() as f64 / TRIALS as f64;
        println!("{self:?}, limit {limit}, factor {factor}: {share}");
        share
    }
}

const USUAL: Case = Case {
    runs: [10, 10],
    regions: 8,
    noise: 0.03,
    disturbed: 0.05,
};

#[test]
fn an_unchanged_program_passes_19_times_in_20() {
    let noisy = Case {
        noise: 0.3,
        ..USUAL
    };
    for case in [
        USUAL,
        noisy,
        Case {
            runs: [2, 2],
            ..noisy
        },
        Case {
            runs: [3, 3],
            regions: 40,
            ..noisy
        },
        Case {
            runs: [5, 5],
            disturbed: 0.3,
            ..USUAL
        },
    ] {
        assert!(case.failures(0.05, 1.0) <= 0.05, "{case:?}");
    }
    let single = Case {
        runs: [1, 1],
        ..USUAL
    };
    assert!(single.failures(0.05, 1.0) > 0.25);
}

#[test]
fn many_regions_raise_no_more_alarms_even_without_a_limit() {
    let case = Case {
        runs: [4, 4],
        regions: 30,
        noise: 0.1,
        disturbed: 0.0,
    };
    assert!(case.failures(0.0, 1.0) <= 0.05);
}

#[test]
fn a_region_that_grows_by_a_fifth_fails() {
    assert!(USUAL.failures(0.05, 1.2) >= 0.95);
    let few = Case {
        runs: [5, 5],
        disturbed: 0.0,
        ..USUAL
    };
    assert!(few.failures(0.05, 1.2) >= 0.9);
}
