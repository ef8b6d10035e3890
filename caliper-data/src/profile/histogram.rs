//! How long the visits of a region took.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each power of two has 2 to this power buckets, so a bucket's middle is within 0.8% of its values.
pub const PRECISION_BITS: u32 = 6;
/// Those of all 64-bit values.
pub const BUCKETS: usize = (u64::BITS as usize + 1 - PRECISION_BITS as usize) << PRECISION_BITS;
const SECONDS_PER_UNIT: f64 = 1e-12;

/// Visits by bucket. Files have buckets of picoseconds, the same on all ranks, so merging loses nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Histogram(BTreeMap<u16, u64>);

#[inline(always)]
pub fn bucket(value: u64) -> usize {
    let shift = (value | 1 << PRECISION_BITS).ilog2() - PRECISION_BITS;
    ((shift as usize) << PRECISION_BITS) + (value >> shift) as usize
}

fn middle(bucket: u16) -> f64 {
    let shift = (bucket >> PRECISION_BITS).saturating_sub(1);
    let width = f64::from(shift).exp2();
    f64::from(bucket - (shift << PRECISION_BITS)) * width + (width - 1.0) / 2.0
}

impl Histogram {
    pub fn add(&mut self, bucket: usize, visits: u64) {
        if visits > 0 && bucket < BUCKETS {
            let sum = self.0.entry(bucket as u16).or_default();
            *sum = sum.saturating_add(visits);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn merge(&mut self, other: &Self) {
        (other.buckets()).for_each(|(bucket, visits)| self.add(bucket.into(), visits));
    }

    pub fn subtract(&mut self, part: &Self) {
        self.0.retain(|bucket, visits| {
            *visits = visits.saturating_sub(*part.0.get(bucket).unwrap_or(&0));
            *visits > 0
        });
    }

    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> {
        self.0.iter().map(|(&bucket, &visits)| (bucket, visits))
    }

    /// From one whose buckets are of ticks.
    pub fn in_seconds(&self, seconds_per_tick: f64) -> Self {
        let mut converted = Self::default();
        for (&ticks, &visits) in &self.0 {
            let units = middle(ticks) * seconds_per_tick / SECONDS_PER_UNIT;
            converted.add(bucket(units as u64), visits);
        }
        converted
    }

    /// Seconds with their visits, shortest first.
    pub fn lengths(&self) -> impl Iterator<Item = (f64, u64)> {
        (self.buckets()).map(|(bucket, visits)| (middle(bucket) * SECONDS_PER_UNIT, visits))
    }

    /// The seconds that this share of the visits did not exceed.
    pub fn percentile(&self, share: f64) -> Option<f64> {
        let all: f64 = self.0.values().map(|&visits| visits as f64).sum();
        // 0.999 times 1000 must not round up to the last visit.
        let mut left = all * share * (1.0 - 1e-12);
        self.lengths().find_map(|(seconds, visits)| {
            left -= visits as f64;
            (left <= 0.0).then_some(seconds)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_two_percent_at_any_clock_rate_and_merge_exactly() {
        assert_eq!(bucket(u64::MAX), BUCKETS - 1);
        for (step, seconds_per_tick) in [(1, 1e-9), (37, 0.31e-9), (1_000_003, 0.417e-9)] {
            let of = |visits: &mut dyn Iterator<Item = u64>| {
                let mut ticks = Histogram::default();
                visits.for_each(|number| ticks.add(bucket(number * step), 1));
                ticks.in_seconds(seconds_per_tick)
            };
            let (mut merged, slow) = (of(&mut (1..=900)), of(&mut (901..=1000)));
            merged.merge(&slow);
            assert_eq!(merged, of(&mut (1..=1000)));
            for number in 1..=1000 {
                let found = merged.percentile(f64::from(number) / 1e3).unwrap();
                let truth = f64::from(number) * step as f64 * seconds_per_tick;
                assert!((found / truth - 1.0).abs() < 0.016, "{found} {truth}");
            }
            merged.subtract(&slow);
            assert_eq!(merged, of(&mut (1..=900)));
        }
    }
}
