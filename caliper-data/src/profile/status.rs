//! What a profile tells of one rank besides its rows.

use serde::{Deserialize, Serialize};

/// A longer run has neighbouring points merged.
const MAX_POINTS: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub memory: Option<Memory>,
    /// This and the next are kept only in the profile of a run that has not ended well.
    pub place: Option<Place>,
    /// The outermost marked loop that the main thread last began an iteration of, and its index.
    pub iteration: Option<(String, u64)>,
}

/// Where the main thread is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// From the root.
    pub names: Vec<String>,
    pub is_mpi_call: bool,
    /// For how long it has been there.
    pub seconds: f64,
}

/// The most bytes that the process had in each stretch of the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub seconds_per_point: f64,
    /// On the heap, and resident.
    pub points: Vec<[f32; 2]>,
}

impl Memory {
    pub const fn new(seconds_per_point: f64) -> Self {
        Self {
            seconds_per_point,
            points: Vec::new(),
        }
    }

    /// A stretch without a reading has the bytes of the one before.
    pub fn add(&mut self, seconds: f64, bytes: [f32; 2]) {
        let larger = |a: [f32; 2], b: [f32; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        while seconds >= MAX_POINTS as f64 * self.seconds_per_point {
            let pairs = self.points.chunks(2);
            self.points = pairs.map(|it| larger(it[0], it[it.len() - 1])).collect();
            self.seconds_per_point *= 2.0;
        }
        let at = (seconds / self.seconds_per_point) as usize;
        match self.points.get_mut(at) {
            Some(point) => *point = larger(*point, bytes),
            None => {
                let last = self.points.last().copied().unwrap_or_default();
                self.points.resize(at, last);
                self.points.push(bytes);
            }
        }
    }

    pub fn peaks(&self) -> [f64; 2] {
        [0, 1].map(|kind| {
            self.points
                .iter()
                .map(|it| it[kind])
                .fold(0.0, f32::max)
                .into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_few_points_and_its_peak_in_its_place() {
        let mut memory = Memory::new(0.02);
        for second in 0..10_000 {
            memory.add(
                second.into(),
                [if second == 7_000 { 9.0 } else { 1.0 }, 2.0],
            );
        }
        assert!((64..=128).contains(&memory.points.len()));
        assert_eq!(memory.peaks(), [9.0, 2.0]);
        let at = (7_000.0 / memory.seconds_per_point) as usize;
        assert_eq!((memory.points[at][0], memory.points[at + 1][0]), (9.0, 1.0));
    }
}
