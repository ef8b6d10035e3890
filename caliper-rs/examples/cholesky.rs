//! Tiled Cholesky factorisation, `A = L Lᵀ`, as a task graph. See `docs/reference/tasks.md`.

mod common;
#[path = "common/factorisation.rs"]
mod factorisation;

use std::process::ExitCode;

use clap::Parser;
use ndarray::aview1;

use common::{Options, add_product, check_product, noise, view, within};
use factorisation::{Kernel, Matrix, Step};

/// Factorises a symmetric positive definite matrix with tasks, and checks the result
#[derive(Parser)]
struct Args {
    /// Tiles in each row and column
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = within(1, 256))]
    tiles: usize,
    #[command(flatten)]
    options: Options,
}

/// Factorises a tile on the diagonal.
const POTRF: Kernel = Kernel {
    name: "potrf",
    cost: 1,
    run: |_, tile| {
        let size = tile.len().isqrt();
        for index in 0..size {
            let (above, row) = tile.split_at_mut(index * size);
            solve_row(above, size, &mut row[..index]);
            let known = aview1(&row[..index]);
            row[index] = (row[index] - known.dot(&known)).sqrt();
            row[index + 1..size].fill(0.0);
        }
    },
};

/// Solves for a tile below the diagonal.
const TRSM: Kernel = Kernel {
    name: "trsm",
    cost: 3,
    run: |inputs, tile| {
        let size = tile.len().isqrt();
        (tile.chunks_mut(size)).for_each(|row| solve_row(inputs[0], size, row));
    },
};

/// Updates a later tile on the diagonal. It computes both halves, and `potrf` reads the lower.
const SYRK: Kernel = Kernel {
    name: "syrk",
    cost: 3,
    run: |inputs, tile| add_product(tile, -1.0, view(inputs[0]), view(inputs[0]).t()),
};

/// Updates a later tile below the diagonal.
const GEMM: Kernel = Kernel {
    name: "gemm",
    cost: 6,
    run: |inputs, tile| add_product(tile, -1.0, view(inputs[0]), view(inputs[1]).t()),
};

/// Replaces `row` by the `x` for which `x lowerᵀ = row`.
fn solve_row(lower: &[f64], size: usize, row: &mut [f64]) {
    for (index, factor) in lower.chunks(size).enumerate() {
        let known = aview1(&row[..index]).dot(&aview1(&factor[..index]));
        row[index] = (row[index] - known) / factor[index];
    }
}

fn steps(n: usize) -> Vec<Step> {
    let (mut steps, at) = (Vec::new(), |row, column| row * n + column);
    for k in 0..n {
        let task = |kernel, inputs: &[usize], tile| Step::Task {
            kernel,
            inputs: inputs.to_vec(),
            tile,
            iteration: k,
        };
        steps.extend([task(&POTRF, &[], at(k, k)), Step::EndOfPhase]);
        if k + 1 == n {
            break;
        }
        steps.extend((k + 1..n).map(|i| task(&TRSM, &[at(k, k)], at(i, k))));
        steps.push(Step::EndOfPhase);
        for i in k + 1..n {
            steps.extend((k + 1..i).map(|j| task(&GEMM, &[at(i, k), at(j, k)], at(i, j))));
            steps.push(task(&SYRK, &[at(i, k)], at(i, i)));
        }
        steps.push(Step::EndOfPhase);
    }
    steps
}

fn main() -> ExitCode {
    let Args { tiles, options } = Args::parse();
    options.check_memory(tiles * (tiles + 1) / 2);
    run(tiles, options)
}

#[caliper::main]
fn run(tiles: usize, options: Options) -> ExitCode {
    let order = tiles * options.tile_size;
    // A heavy diagonal makes it positive definite.
    let entry = |row: usize, column: usize| match row == column {
        true => order as f64,
        false => noise(row.max(column), row.min(column)),
    };
    let mut matrix = Matrix::new(tiles, options.tile_size, |i, j| i >= j, entry);
    matrix.factorise(&steps(tiles), options);
    let lower = |row, column| matrix.entry(row, column);
    check_product(order, entry, lower, |row, column| lower(column, row))
}
