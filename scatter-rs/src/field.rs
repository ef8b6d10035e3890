//! The computed wave on the grid.

use num_complex::Complex64;

use crate::geometry::Grid;

/// The scattered wave's amplitude at each point of a row, or `None` inside the obstacle.
pub type Row = Vec<Option<Complex64>>;

pub struct Field {
    pub grid: Grid,
    pub wavenumber: f64,
    /// In order of rising y.
    pub scattered: Vec<Row>,
}

impl Field {
    /// The sum of the scattered wave's squared amplitudes.
    #[caliper::region]
    pub fn checksum(&self) -> f64 {
        let row_sum = |row: &Row| row.iter().flatten().map(Complex64::norm_sqr).sum::<f64>();
        self.scattered.iter().map(row_sum).sum()
    }

    /// The incident plus the scattered wave, at `phase` radians into the period, as a function
    /// of column and row.
    pub fn total(&self, phase: f64) -> impl Fn(usize, usize) -> Option<f64> {
        let turn = Complex64::cis(-phase);
        let incident = |&x| Complex64::cis(self.wavenumber * x);
        let incident: Vec<_> = self.grid.x.iter().map(incident).collect();
        move |i, j| self.scattered[j][i].map(|wave| (turn * (wave + incident[i])).re)
    }
}
