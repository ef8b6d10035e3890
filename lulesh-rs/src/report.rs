//! Standard output. Scripts parse these lines, so labels and number formats are the original's.

use crate::grid::Grid;
use crate::hydro::{Clock, Simulation};

pub fn banner(grid: Grid, cycles: Option<u64>, isa: &str) -> String {
    let until = cycles.map_or("until completion".into(), |cycles| {
        format!("for at most {cycles} cycles")
    });
    format!(
        "Running problem size {}^3 per domain {until}\n\
         Num processors: {}\n\
         Num threads: {}\n\
         Total number of elements: {}\n\
         SIMD: {isa}\n\n",
        grid.size,
        grid.ranks(),
        rayon::current_num_threads(),
        grid.total_elements(),
    )
}

pub fn progress(clock: &Clock) -> String {
    let (time, step) = (scientific(clock.time, 6), scientific(clock.step, 6));
    format!("cycle = {}, time = {time}, dt={step}\n", clock.cycle)
}

/// The closing lines, from rank 0's elements.
pub fn results(simulation: &Simulation, seconds: f64) -> String {
    let (grid, cycles) = (simulation.grid, simulation.clock.cycle);
    let energy = simulation.domain.gas.energy.as_flattened();
    let [largest, total, relative] = asymmetry(energy, grid.size).map(|value| scientific(value, 6));
    let lines = [
        "Run completed:".to_string(),
        format!("   Problem size        =  {}", grid.size),
        format!("   MPI tasks           =  {}", grid.ranks()),
        format!("   Iteration count     =  {cycles}"),
        format!("   Final Origin Energy =  {}", scientific(energy[0], 6)),
        "   Testing Plane 0 of Energy Array on rank 0:".to_string(),
        format!("        MaxAbsDiff   = {largest}"),
        format!("        TotalAbsDiff = {total}"),
        format!("        MaxRelDiff   = {relative}"),
        format!("   Unrounded energy    =  {}", scientific(energy[0], 16)),
    ];
    format!("{}\n\n{}\n", lines.join("\n"), speed(grid, cycles, seconds))
}

fn speed(grid: Grid, cycles: u64, seconds: f64) -> String {
    let grind = match cycles {
        0 => 0.0,
        _ => seconds * 1e6 / cycles as f64 / grid.elements() as f64,
    };
    // In thousands of elements a second, as in the original, whatever its label says.
    let merit = grid.total_elements() as f64 * cycles as f64 / seconds / 1e3;
    format!(
        "Elapsed time         = {:>10} (s)\n\
         Grind time (us/z/c)  = {:>10} (per dom)  ({:>10} overall)\n\
         FOM                  = {:>10} (z/s)\n",
        general(seconds, 2),
        general(grind, 8),
        general(seconds, 8),
        general(merit, 8),
    )
}

/// The largest, total and largest relative difference between mirror images in the plane z = 0.
fn asymmetry(energy: &[f64], size: usize) -> [f64; 3] {
    let pairs = (0..size).flat_map(|y| (y + 1..size).map(move |x| (y * size + x, x * size + y)));
    pairs.fold([0.0; 3], |[largest, total, relative], (one, mirror)| {
        let difference = (energy[one] - energy[mirror]).abs();
        // `max` passes over the NaN of two cold elements.
        [
            largest.max(difference),
            total + difference,
            relative.max(difference / energy[mirror]),
        ]
    })
}

/// C's `%e`, whose exponent has a sign and two digits.
fn scientific(value: f64, decimals: usize) -> String {
    match split_exponent(value, decimals) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => value.to_string(),
    }
}

/// C's `%g`.
fn general(value: f64, significant: usize) -> String {
    let trim = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_string(),
        false => text.to_string(),
    };
    match split_exponent(value, significant - 1) {
        Some((_, exponent)) if (-4..significant as i32).contains(&exponent) => trim(&format!(
            "{value:.*}",
            (significant as i32 - 1 - exponent) as usize
        )),
        Some((digits, exponent)) => format!("{}e{exponent:+03}", trim(&digits)),
        None => value.to_string(),
    }
}

fn split_exponent(value: f64, decimals: usize) -> Option<(String, i32)> {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e')?;
    Some((digits.to_string(), exponent.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_printf_writes_them() {
        assert_eq!(scientific(6.852019e-7, 6), "6.852019e-07");
        assert_eq!(scientific(0.0, 6), "0.000000e+00");
        let cases = [
            (0.0, "0"),
            (0.0996, "0.1"),
            (20.0, "20"),
            (99.7, "1e+02"),
            (1.26e-5, "1.3e-05"),
        ];
        for (value, text) in cases {
            assert_eq!(general(value, 2), text);
        }
    }

    #[test]
    fn a_huge_run_does_not_overflow() {
        let grid = Grid::new(90, 0, 15_625).unwrap();
        assert!(banner(grid, None, "avx2").contains("elements: 11390625000\n"));
        let speed = speed(grid, 1000, 729.0);
        assert!(speed.contains("=          1 (per dom)"), "{speed}");
        assert!(speed.contains("=   15625000 (z/s)"), "{speed}");
    }

    #[test]
    fn asymmetry_compares_mirror_images() {
        let energy = [9.0, 5.0, 0.0, 4.0, 9.0, 1.0, 0.0, 3.0, 9.0];
        assert_eq!(asymmetry(&energy, 3), [2.0, 3.0, 2.0 / 3.0]);
    }
}
