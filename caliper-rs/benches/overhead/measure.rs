//! Times several cases in turn, many times over, so that all see the same machine.

use std::time::Instant;

const ROUNDS: usize = 300;
const CALLS: u32 = 4_000;

/// Runs a batch of calls and gives nanoseconds per call.
pub type Case<'a> = Box<dyn FnMut() -> f64 + 'a>;

pub fn batch(mut call: impl FnMut(u32)) -> f64 {
    let start = Instant::now();
    (0..CALLS).for_each(&mut call);
    start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
}

pub fn case<'a>(mut call: impl FnMut(u32) + 'a) -> Case<'a> {
    Box::new(move || batch(&mut call))
}

/// The median batch of each case. Batches are short, so few are hit by preemption.
pub fn medians<const N: usize>(mut cases: [Case<'_>; N]) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::with_capacity(ROUNDS));
    for _ in 0..ROUNDS {
        cases
            .iter_mut()
            .zip(&mut times)
            .for_each(|(case, times)| times.push(case()));
    }
    times.map(median)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn heading(text: &str) {
    println!("\n{text}");
}

pub fn line(name: &str, nanoseconds: f64) {
    println!("  {name:<44} {nanoseconds:>8.1} ns");
}

/// `figure` is what the target is about: a ratio, or a difference in nanoseconds.
pub fn against(name: &str, nanoseconds: f64, figure: f64, meaning: &str, target: f64) {
    let verdict = if figure <= target { "met" } else { "MISSED" };
    println!(
        "  {name:<44} {nanoseconds:>8.1} ns  {figure:>6.2} {meaning:<16} target {target:<4} {verdict}"
    );
}
