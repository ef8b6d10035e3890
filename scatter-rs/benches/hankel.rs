//! The Hankel kernel against a scalar `libm` loop: `cargo bench -p scatter-rs`.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::Level;
use scatter::hankel::{Hankel, LANES, tabulate};

const BLOCKS: usize = 512;
const ROUNDS: usize = 301;

type Method = fn(&[[f64; LANES]], &mut [Hankel<[f64; LANES]>]);

fn scalar(arguments: &[[f64; LANES]], values: &mut [Hankel<[f64; LANES]>]) {
    for (x, value) in arguments.iter().zip(values) {
        *value = Hankel {
            j0: x.map(libm::j0),
            y0: x.map(libm::y0),
            j1: x.map(libm::j1),
            y1: x.map(libm::y1),
        };
    }
}

/// Median nanoseconds per argument. The methods take turns, so noise hits them alike.
fn measure<const N: usize>(methods: [Method; N], arguments: &[[f64; LANES]]) -> [f64; N] {
    let mut values = vec![Hankel::default(); arguments.len()];
    let mut times = methods.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (method, times) in methods.iter().zip(&mut times) {
            let start = Instant::now();
            method(black_box(arguments), black_box(&mut values));
            times.push(start.elapsed().as_secs_f64());
        }
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2] * 1e9 / (arguments.len() * LANES) as f64
    })
}

fn main() {
    let methods: [Method; 3] = [
        scalar,
        |x, values| tabulate(Level::baseline(), x, values),
        |x, values| tabulate(Level::new(), x, values),
    ];
    println!("H0 and H1 of one argument, in ns. Arguments rise geometrically.\n");
    println!("| Arguments | libm | baseline instructions | best instructions | libm / best |");
    println!("|---|---|---|---|---|");
    for (label, low, high) in [
        ("1 to 70, the default problem's span", 1.0, 70f64),
        ("1e-6 to 1e4", 1e-6, 1e4),
        ("1e-6 to 8, near form", 1e-6, 8.0),
        ("8 to 1e4, far form", 8.0, 1e4),
    ] {
        let count = BLOCKS * LANES;
        let arguments: Vec<f64> = (0..count)
            .map(|i| low * (high / low).powf(i as f64 / count as f64))
            .collect();
        let [libm, baseline, best] = measure(methods, arguments.as_chunks().0);
        let ratio = libm / best;
        println!("| {label} | {libm:.1} | {baseline:.1} | {best:.1} | {ratio:.1} |");
    }
}
