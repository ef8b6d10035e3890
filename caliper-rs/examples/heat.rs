//! The README's first example.

use caliper::region;
use rayon::prelude::*;

#[region]
fn relax(row: &mut [f64]) {
    row.iter_mut().for_each(|cell| *cell = (*cell + 1.0).ln());
    caliper::count("cells", row.len());
}

#[caliper::main(config = "runtime-report")]
fn main() {
    let mut grid = vec![1.0; 1 << 20];
    for _ in 0..10 {
        caliper::scope!("step");
        grid.par_chunks_mut(1 << 12).for_each(relax);
    }
}
