//! From the runs of each side to a change and its margin.
//!
//! The margin is that of Yuen's test (Biometrika 61, 1974), which is Welch's on trimmed means: one
//! run that was disturbed neither makes a change nor hides one. By Bonferroni's rule, it holds for
//! all the rows that matter at once.

use caliper_data::margin::root_of_squares;

use foldhash::HashMap;

use super::{Change, student};
use crate::range::Amount;

/// How often any row of an unchanged program may lie beyond its margin.
const CHANCE: f64 = 0.05;
/// From this many runs, the lowest and the highest fifth are set aside.
const TRIMMED_FROM: usize = 6;

/// One row's figure in one run.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// `None` if the run lacks the row.
    pub value: Option<f64>,
    /// Of sampling, within that run.
    pub margin: f64,
}

/// One row's figures in the runs before, and in those after.
pub type Row = [Vec<Reading>; 2];

pub struct Noise {
    chance: f64,
    /// By degrees of freedom.
    critical_values: HashMap<u32, f64>,
}

/// One side of a row.
struct Side {
    centre: Option<f64>,
    /// The square of its standard error.
    variance: f64,
    /// The runs that were not set aside.
    kept: f64,
    sampling: f64,
}

impl Noise {
    /// Only rows that reach `floor` count as comparisons, since no other can rise by that much. The
    /// total is one more.
    pub fn among(rows: &[Row], total: &Row, floor: Amount) -> Self {
        let floor = floor.of(Side::of(&total[0]).centre.unwrap_or(0.0));
        let reaches =
            |runs: &Vec<Reading>| Side::of(runs).centre.is_some_and(|it| it.abs() > floor);
        let compared = rows.iter().filter(|row| row.iter().any(reaches)).count();
        Self {
            chance: CHANCE / (compared + 1) as f64,
            critical_values: HashMap::default(),
        }
    }

    pub fn change(&mut self, row: &Row) -> Change {
        let [before, after] = row.each_ref().map(|runs| Side::of(runs));
        let (variance, freedom) = match (&before, &after) {
            // A single run is taken to be as noisy as those of the other side.
            (Side { kept: 1.0, .. }, many) | (many, Side { kept: 1.0, .. }) => {
                (many.variance * (1.0 + many.kept), many.kept - 1.0)
            }
            _ => {
                let variance = before.variance + after.variance;
                let part = |side: &Side| (side.variance / variance).powi(2) / (side.kept - 1.0);
                (variance, 1.0 / (part(&before) + part(&after)))
            }
        };
        let between_runs = match variance > 0.0 {
            true => self.critical_value(freedom) * variance.sqrt(),
            false => 0.0,
        };
        Change {
            before: before.centre,
            after: after.centre,
            // The runs' differences include the chance of sampling, unless a few agree by luck.
            margin: between_runs.max(root_of_squares(before.sampling, after.sampling)),
        }
    }

    fn critical_value(&mut self, freedom: f64) -> f64 {
        const ROUNDING: f64 = 1e-9;
        let freedom = ((freedom + ROUNDING) as u32).max(1);
        let value = self.critical_values.entry(freedom);
        *value.or_insert_with(|| student::critical_value(freedom, self.chance))
    }
}

impl Side {
    fn of(runs: &[Reading]) -> Self {
        let mut values: Vec<_> = runs.iter().map(|run| run.value.unwrap_or(0.0)).collect();
        values.sort_by(f64::total_cmp);
        let cut = if runs.len() < TRIMMED_FROM {
            0
        } else {
            runs.len() / 5
        };
        let middle = &values[cut..runs.len() - cut];
        let (low, high, kept) = (middle[0], middle[middle.len() - 1], middle.len() as f64);
        // As offsets, so that equal runs give exactly their value and no noise.
        let winsorized = || values.iter().map(|value| value.max(low).min(high) - low);
        let mean = winsorized().sum::<f64>() / runs.len() as f64;
        let squares: f64 = winsorized().map(|value| (value - mean).powi(2)).sum();
        let centre = low + middle.iter().map(|value| value - low).sum::<f64>() / kept;
        let margins = runs
            .iter()
            .fold(0.0, |sum, run| root_of_squares(run.margin, sum));
        Self {
            centre: runs.iter().any(|run| run.value.is_some()).then_some(centre),
            variance: squares / (kept * (kept - 1.0)).max(1.0),
            kept,
            sampling: margins / runs.len() as f64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(before: &[f64], after: &[f64]) -> Change {
        let reading = |&value: &f64| Reading {
            value: Some(value),
            margin: 0.0,
        };
        let row = [before, after].map(|runs| runs.iter().map(reading).collect());
        Noise::among(&[], &row, Amount::Share(0.0)).change(&row)
    }

    #[test]
    fn the_margin_of_a_few_runs_is_welchs() {
        // Each mean has a variance of 1/3, and t is 2.776 at 4 degrees of freedom.
        let found = change(&[1.0, 2.0, 3.0], &[5.0, 6.0, 7.0]);
        assert_eq!(found.difference(), 4.0);
        assert!((found.margin - 2.776 * (2.0_f64 / 3.0).sqrt()).abs() < 1e-3);
        // One more run has a variance of 1, and t is 4.303 at 2.
        let found = change(&[1.0, 2.0, 3.0], &[6.0]);
        assert!((found.margin - 4.303 * (4.0_f64 / 3.0).sqrt()).abs() < 1e-3);
        assert_eq!(change(&[1.0], &[6.0]).margin, 0.0);
    }

    #[test]
    fn one_disturbed_run_neither_makes_a_change_nor_hides_one() {
        let disturbed = [0.1, 0.1, 0.1, 9.0, 0.1, 0.1];
        assert_eq!(change(&[0.1; 7], &disturbed).difference(), 0.0);
        assert!(change(&disturbed, &[0.12; 6]).exceeds(0.05, 0.0));
    }
}
