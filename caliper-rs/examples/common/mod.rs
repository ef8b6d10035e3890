//! What the three task programs share: flags, tiles and the check of the result.

use std::process::ExitCode;

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};

const MAX_GIB: f64 = 16.0;
const TOLERANCE: f64 = 1e-10;

#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    /// Rows and columns of one tile
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = within(1, 8192))]
    pub tile_size: usize,
    /// What orders the tasks
    #[arg(long, value_enum, default_value_t = Synchronisation::Depend)]
    pub sync: Synchronisation,
    /// Prefer the tasks with the longest remaining path
    #[arg(long)]
    pub priorities: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Synchronisation {
    /// The data that each task uses
    Depend,
    /// A wait after each phase
    Taskwait,
}

pub fn within(least: u64, most: u64) -> clap::builder::RangedU64ValueParser<usize> {
    clap::builder::RangedU64ValueParser::new().range(least..=most)
}

impl Options {
    pub fn waits(&self) -> bool {
        self.sync == Synchronisation::Taskwait
    }

    /// Ends the program if so many tiles would not fit the limit.
    pub fn check_memory(&self, tiles: usize) {
        let gib = (tiles * self.tile_size.pow(2) * size_of::<f64>()) as f64 / f64::from(1 << 30);
        if gib > MAX_GIB {
            let message = format!(
                "this needs {gib:.0} GiB, and the limit is {MAX_GIB}; use fewer or smaller tiles\n"
            );
            clap::Error::raw(clap::error::ErrorKind::ValueValidation, message).exit();
        }
    }
}

/// A tile is a square of numbers, row by row.
pub fn view(tile: &[f64]) -> ArrayView2<'_, f64> {
    let size = tile.len().isqrt();
    ArrayView2::from_shape((size, size), tile).expect("tiles are square")
}

pub fn view_mut(tile: &mut [f64]) -> ArrayViewMut2<'_, f64> {
    let size = tile.len().isqrt();
    ArrayViewMut2::from_shape((size, size), tile).expect("tiles are square")
}

/// `c += factor a b`. ndarray hands the product to the crate matrixmultiply.
pub fn add_product(c: &mut [f64], factor: f64, a: ArrayView2<f64>, b: ArrayView2<f64>) {
    general_mat_mul(factor, &a, &b, 1.0, &mut view_mut(c));
}

/// A number between -1 and 1 that looks random, and depends on the arguments only.
pub fn noise(row: usize, column: usize) -> f64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = mix(mix(mix(row as u64 + 1) ^ column as u64));
    (bits >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
}

/// A square matrix, given by its entries, times `vector`.
pub fn apply(entry: impl Fn(usize, usize) -> f64, vector: &[f64]) -> Vec<f64> {
    let indices = || 0..vector.len();
    let row = |row| indices().map(|at| entry(row, at) * vector[at]).sum();
    indices().map(row).collect()
}

/// Compares two ways to multiply a vector: by a matrix, and by its two factors in turn.
#[caliper::region]
pub fn check_product(
    order: usize,
    whole: impl Fn(usize, usize) -> f64,
    left: impl Fn(usize, usize) -> f64,
    right: impl Fn(usize, usize) -> f64,
) -> ExitCode {
    let vector: Vec<f64> = (0..order).map(|at| noise(at, order)).collect();
    let (expected, found) = (apply(whole, &vector), apply(left, &apply(right, &vector)));
    let errors = expected.iter().zip(found).map(|(a, b)| (a - b).powi(2));
    let residual = (errors.sum::<f64>() / expected.iter().map(|a| a * a).sum::<f64>()).sqrt();
    println!("order {order}, residual {residual:.2e}");
    if residual < TOLERANCE {
        return ExitCode::SUCCESS;
    }
    eprintln!("the result is wrong: the residual should be below {TOLERANCE:e}");
    ExitCode::FAILURE
}
