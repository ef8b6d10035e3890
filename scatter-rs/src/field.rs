//! The computed wave on the grid.

use num_complex::Complex64;

use crate::geometry::Grid;

/// The scattered wave at each point, row by row in order of rising y.
pub struct Scattered {
    /// Zero inside the obstacle.
    pub amplitudes: Vec<Complex64>,
    pub inside: Vec<bool>,
}

pub struct Field {
    pub grid: Grid,
    pub wavenumber: f64,
    pub scattered: Scattered,
}

impl Field {
    /// The sum of the scattered wave's squared amplitudes.
    #[caliper::region]
    pub fn checksum(&self) -> f64 {
        let row_sum = |row: &[Complex64]| row.iter().map(Complex64::norm_sqr).sum::<f64>();
        self.scattered
            .amplitudes
            .chunks(self.grid.x.len())
            .map(row_sum)
            .sum()
    }

    /// The incident plus the scattered wave, at `phase` radians into the period, as a function
    /// of column and row.
    pub fn total(&self, phase: f64) -> impl Fn(usize, usize) -> Option<f64> {
        let turn = Complex64::cis(-phase);
        let incident = |&x| Complex64::cis(self.wavenumber * x);
        let incident: Vec<_> = self.grid.x.iter().map(incident).collect();
        let Scattered { amplitudes, inside } = &self.scattered;
        move |i, j| {
            let point = j * incident.len() + i;
            (!inside[point]).then(|| (turn * (amplitudes[point] + incident[i])).re)
        }
    }
}
