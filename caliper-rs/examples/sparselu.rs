//! LU factorisation of a matrix with absent tiles, as a task graph. See `docs/reference/tasks.md`.
//!
//! The pattern of tiles and the two ways to order the tasks are those of SparseLU in the Barcelona
//! OpenMP Tasks Suite and in KASTORS.

mod common;
#[path = "common/factorisation.rs"]
mod factorisation;

use std::cmp::Ordering;
use std::process::ExitCode;

use clap::Parser;

use common::{Options, add_product, check_product, noise, view, within};
use factorisation::{Kernel, Matrix, Step};

/// Factorises a sparse matrix of tiles with tasks, and checks the result
#[derive(Parser)]
struct Args {
    /// Tiles in each row and column
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = within(1, 256))]
    tiles: usize,
    #[command(flatten)]
    options: Options,
}

/// Factorises a tile on the diagonal. The ones on the diagonal of L are not stored.
const LU0: Kernel = Kernel {
    name: "lu0",
    cost: 2,
    run: |_, tile| {
        let size = tile.len().isqrt();
        for index in 0..size {
            let (above, row) = tile.split_at_mut(index * size);
            eliminate(above, &mut row[..size]);
        }
    },
};

/// Solves for a tile of U, right of the diagonal.
const FWD: Kernel = Kernel {
    name: "fwd",
    cost: 3,
    run: |inputs, tile| {
        let size = tile.len().isqrt();
        for (index, factors) in inputs[0].chunks(size).enumerate() {
            let (above, row) = tile.split_at_mut(index * size);
            for (solved, &factor) in above.chunks(size).zip(factors) {
                subtract(row, factor, solved);
            }
        }
    },
};

/// Solves for a tile of L, below the diagonal.
const BDIV: Kernel = Kernel {
    name: "bdiv",
    cost: 3,
    run: |inputs, tile| {
        let size = tile.len().isqrt();
        (tile.chunks_mut(size)).for_each(|row| eliminate(inputs[0], row));
    },
};

/// Updates a later tile.
const BMOD: Kernel = Kernel {
    name: "bmod",
    cost: 6,
    run: |inputs, tile| add_product(tile, -1.0, view(inputs[0]), view(inputs[1])),
};

/// Takes multiples of the rows of `upper` from `row`, and leaves the multipliers in their place.
fn eliminate(upper: &[f64], row: &mut [f64]) {
    for (index, pivots) in upper.chunks(row.len()).enumerate() {
        let factor = row[index] / pivots[index];
        row[index] = factor;
        subtract(&mut row[index + 1..], factor, &pivots[index + 1..]);
    }
}

fn subtract(row: &mut [f64], factor: f64, other: &[f64]) {
    for (entry, other) in row.iter_mut().zip(other) {
        *entry -= factor * other;
    }
}

fn starts_present(i: usize, j: usize) -> bool {
    let are_even = i.is_multiple_of(2) && j.is_multiple_of(2);
    i.abs_diff(j) <= 1 || (are_even && i.min(j).is_multiple_of(3))
}

/// The steps, and which tiles are present after them.
fn steps(n: usize, options: Options) -> (Vec<Step>, Vec<bool>) {
    let (mut steps, at) = (Vec::new(), |row, column| row * n + column);
    let mut is_present: Vec<bool> = (0..n * n).map(|t| starts_present(t / n, t % n)).collect();
    for k in 0..n {
        let task = |kernel, inputs: &[usize], tile| Step::Task {
            kernel,
            inputs: inputs.to_vec(),
            tile,
            iteration: k,
        };
        steps.push(match options.waits() {
            true => Step::Inline(&LU0, at(k, k)),
            false => task(&LU0, &[], at(k, k)),
        });
        let columns: Vec<usize> = (k + 1..n).filter(|&j| is_present[at(k, j)]).collect();
        let rows: Vec<usize> = (k + 1..n).filter(|&i| is_present[at(i, k)]).collect();
        steps.extend(columns.iter().map(|&j| task(&FWD, &[at(k, k)], at(k, j))));
        steps.extend(rows.iter().map(|&i| task(&BDIV, &[at(k, k)], at(i, k))));
        steps.push(Step::EndOfPhase);
        for &i in &rows {
            for &j in &columns {
                is_present[at(i, j)] = true;
                steps.push(task(&BMOD, &[at(i, k), at(k, j)], at(i, j)));
            }
        }
        steps.push(Step::EndOfPhase);
    }
    (steps, is_present)
}

fn main() -> ExitCode {
    let Args { tiles, options } = Args::parse();
    let (steps, is_present) = steps(tiles, options);
    options.check_memory(is_present.iter().filter(|&&present| present).count());
    run(tiles, &steps, &is_present, options)
}

#[caliper::main]
fn run(tiles: usize, steps: &[Step], is_present: &[bool], options: Options) -> ExitCode {
    let (size, order) = (options.tile_size, tiles * options.tile_size);
    // A heavy diagonal makes pivoting needless.
    let entry = |row: usize, column: usize| match row == column {
        true => order as f64,
        false if starts_present(row / size, column / size) => noise(row, column),
        false => 0.0,
    };
    let mut matrix = Matrix::new(tiles, size, |i, j| is_present[i * tiles + j], entry);
    matrix.factorise(steps, options);
    let lower = |row: usize, column: usize| match row.cmp(&column) {
        Ordering::Greater => matrix.entry(row, column),
        Ordering::Equal => 1.0,
        Ordering::Less => 0.0,
    };
    let upper = |row, column| match row <= column {
        true => matrix.entry(row, column),
        false => 0.0,
    };
    check_product(order, entry, lower, upper)
}
