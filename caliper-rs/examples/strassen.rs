//! Strassen's matrix product in Winograd's form, with nested tasks. See `docs/reference/tasks.md`.
//!
//! As in KASTORS, a split makes 8 sums of operands, 7 products and 4 sums of results. A matrix is
//! stored as its four quadrants, one after another, down to the tiles.

mod common;

use std::process::ExitCode;

use caliper::task::{self, Task};
use clap::Parser;

use common::{Options, add_product, check_product, noise, view, within};

/// Multiplies two matrices with nested tasks, and checks the result
#[derive(Parser)]
struct Args {
    /// How often the matrices are split in four
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = within(1, 7))]
    levels: usize,
    #[command(flatten)]
    options: Options,
}

/// The cost of a product, where a sum costs 1.
const PRODUCT: i64 = 10;

fn quadrants(matrix: &[f64]) -> [&[f64]; 4] {
    let length = matrix.len() / 4;
    std::array::from_fn(|index| &matrix[index * length..][..length])
}

/// `out = x + sign y`.
fn sum(out: &mut [f64], x: &[f64], sign: f64, y: &[f64]) {
    for (out, (x, y)) in out.iter_mut().zip(x.iter().zip(y)) {
        *out = x + sign * y;
    }
}

/// `out = sign out + terms`.
fn gather(out: &mut [f64], sign: f64, terms: &[&[f64]]) {
    for (index, out) in out.iter_mut().enumerate() {
        *out = sign * *out + terms.iter().map(|term| term[index]).sum::<f64>();
    }
}

/// `c = a b`, where `c` holds zeros.
fn multiply(c: &mut [f64], a: &[f64], b: &[f64], levels: usize, options: Options) {
    if levels == 0 {
        return add_product(c, 1.0, view(a), view(b));
    }
    let ([a11, a12, a21, a22], [b11, b12, b21, b22]) = (quadrants(a), quadrants(b));
    let length = a11.len();
    let mut temporaries = vec![0.0; 11 * length];
    // The second argument is the cost of the longest chain that starts with the task.
    let task = |name, path: i64| {
        let priority = if options.priorities { path } else { 0 };
        Task::new(name).priority(priority).iteration(levels as u64)
    };
    let operand = |sums: i64| task("operand", sums + PRODUCT);
    let product = |sums: i64| task(if levels > 1 { "split" } else { "product" }, PRODUCT + sums);
    let inner = move |c: &mut [f64], a: &[f64], b: &[f64]| multiply(c, a, b, levels - 1, options);
    task::scope(|scope| {
        let parts = c.chunks_mut(length).chain(temporaries.chunks_mut(length));
        let parts: Vec<_> = parts.map(|part| scope.data(part)).collect();
        let [
            c11,
            c12,
            c21,
            c22,
            s1,
            s2,
            s3,
            s4,
            t1,
            t2,
            t3,
            t4,
            p1,
            p5,
            p6,
        ] = std::array::from_fn(|index| &parts[index]);
        let end_of_phase = || options.waits().then(|| scope.wait());

        scope.spawn(operand(4), s1.output(), |s1| sum(s1, a21, 1.0, a22));
        end_of_phase();
        let uses = (s2.output(), s1.input());
        scope.spawn(operand(3), uses, |(s2, s1)| sum(s2, s1, -1.0, a11));
        end_of_phase();
        let uses = (s4.output(), s2.input());
        scope.spawn(operand(2), uses, |(s4, s2)| sum(s4, a12, -1.0, s2));
        scope.spawn(operand(5), t1.output(), |t1| sum(t1, b12, -1.0, b11));
        end_of_phase();
        let uses = (t2.output(), t1.input());
        scope.spawn(operand(4), uses, |(t2, t1)| sum(t2, b22, -1.0, t1));
        end_of_phase();
        let uses = (t4.output(), t2.input());
        scope.spawn(operand(3), uses, |(t4, t2)| sum(t4, t2, -1.0, b21));
        scope.spawn(operand(3), s3.output(), |s3| sum(s3, a11, -1.0, a21));
        scope.spawn(operand(3), t3.output(), |t3| sum(t3, b22, -1.0, b12));
        end_of_phase();

        scope.spawn(product(2), p1.output(), |p1| inner(p1, a11, b11));
        scope.spawn(product(1), c11.output(), |c11| inner(c11, a12, b21));
        let uses = (c12.output(), s4.input());
        scope.spawn(product(1), uses, |(c12, s4)| inner(c12, s4, b22));
        let uses = (c21.output(), t4.input());
        scope.spawn(product(2), uses, |(c21, t4)| inner(c21, a22, t4));
        for (sums, out, s, t) in [(1, p5, s1, t1), (2, p6, s2, t2), (2, c22, s3, t3)] {
            let uses = (out.output(), s.input(), t.input());
            scope.spawn(product(sums), uses, |(out, s, t)| inner(out, s, t));
        }
        end_of_phase();

        for (path, out, sign, terms) in [
            (1, c11, 1.0, vec![p1]),
            (1, c12, 1.0, vec![p1, p5, p6]),
            (2, c21, -1.0, vec![p1, p6, c22]),
            (1, c22, 1.0, vec![p1, p5, p6]),
        ] {
            // The last sum overwrites a product that the one before it reads.
            if std::ptr::eq(out, c22) {
                end_of_phase();
            }
            let terms: Vec<_> = terms.iter().map(|term| term.input()).collect();
            let uses = (out.inout(), terms);
            scope.spawn(task("result", path), uses, move |(out, terms)| {
                gather(out, sign, &terms)
            });
        }
    });
}

fn main() -> ExitCode {
    let Args { levels, options } = Args::parse();
    // Three matrices, and the temporaries of one split on each level.
    options.check_memory(7 << (2 * levels));
    run(levels, options)
}

#[caliper::main]
fn run(levels: usize, options: Options) -> ExitCode {
    let (size, order) = (options.tile_size, options.tile_size << levels);
    // The tile's number interleaves the bits of its row and column.
    let spread = |tile: usize| (0..levels).map(move |bit| (tile >> bit & 1) << (2 * bit));
    let offsets: Vec<usize> = (0..1 << levels).map(|tile| spread(tile).sum()).collect();
    let index = |row: usize, column: usize| {
        let tile = 2 * offsets[row / size] + offsets[column / size];
        (tile * size + row % size) * size + column % size
    };
    let filled = |seed| (0..order * order).map(|at| noise(at, seed)).collect();
    let (a, b): (Vec<f64>, Vec<f64>) = (filled(0), filled(1));
    let mut c = vec![0.0; order * order];
    {
        caliper::scope!("multiply");
        multiply(&mut c, &a, &b, levels, options);
    }
    let [whole, left, right] = [&c, &a, &b].map(|matrix| |i, j| matrix[index(i, j)]);
    check_product(order, whole, left, right)
}
