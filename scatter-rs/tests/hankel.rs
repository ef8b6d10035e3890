//! The kernel against two other Bessel implementations, on the best and the baseline instruction set.

use fearless_simd::Level;
use scatter::hankel::{Hankel, LANES, tabulate};

/// J0, Y0, J1, Y1.
type Values = [f64; 4];

fn kernel(level: Level, arguments: &[f64]) -> Vec<Values> {
    let mut padded = arguments.to_vec();
    padded.resize(arguments.len().next_multiple_of(LANES), 1.0);
    let blocks = padded.as_chunks().0;
    let mut values = vec![Hankel::default(); blocks.len()];
    tabulate(level, blocks, &mut values);
    values
        .iter()
        .flat_map(|h| (0..LANES).map(|i| [h.j0[i], h.y0[i], h.j1[i], h.y1[i]]))
        .take(arguments.len())
        .collect()
}

fn assert_close(arguments: &[f64], expected: &[Values], tolerance: f64) {
    assert_eq!(arguments.len(), expected.len());
    for level in [Level::new(), Level::baseline()] {
        let mut worst = 0f64;
        for ((x, got), want) in arguments.iter().zip(kernel(level, arguments)).zip(expected) {
            for (j, y) in [(0, 1), (2, 3)] {
                let error = (got[j] - want[j]).hypot(got[y] - want[y]) / want[j].hypot(want[y]);
                assert!(error <= tolerance, "{level:?} at {x}: {got:?} for {want:?}");
                worst = worst.max(error);
            }
        }
        println!("{level:?}: worst error {worst:.1e} of |H|");
    }
}

/// From 1e-6 to 1e4, shuffled so that one vector mixes small and large arguments.
fn sweep() -> Vec<f64> {
    const STEPS: u64 = 200_000;
    (0..=STEPS)
        .map(|step| step * 77_773 % (STEPS + 1))
        .map(|step| 10f64.powf(-6.0 + 10.0 * step as f64 / STEPS as f64))
        .collect()
}

#[test]
fn matches_scipy() {
    let (arguments, expected): (Vec<f64>, Vec<Values>) = include_str!("scipy-hankel.csv")
        .lines()
        .skip(1)
        .map(|line| {
            let row: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
            (row[0], [row[1], row[2], row[3], row[4]])
        })
        .unzip();
    assert!(arguments.len() > 200);
    assert_close(&arguments, &expected, 1e-12);
}

#[test]
fn matches_libm() {
    let arguments = sweep();
    let expected: Vec<Values> = arguments
        .iter()
        .map(|&x| [libm::j0(x), libm::y0(x), libm::j1(x), libm::y1(x)])
        .collect();
    assert_close(&arguments, &expected, 1e-12);
}

#[test]
fn vector_instructions_match_the_portable_path() {
    let arguments = sweep();
    assert_close(&arguments, &kernel(Level::baseline(), &arguments), 2e-14);
}
