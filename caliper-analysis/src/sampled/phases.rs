//! Cuts a run where its mix of activities changes.

use caliper_data::profile::activity::Class;
use caliper_data::profile::by_class::ByClass;
use caliper_data::profile::code::Code;
use caliper_data::unit::ratio;
use serde::Serialize;

use super::Sampled;

const MOST_PHASES: usize = 8;
/// Neighbours stay apart if their distance is this share of the run, as for a phase of 1% that has
/// nothing in common with a long neighbour...
const OF_THE_RUN: f64 = 0.02;
/// ...and this many sampling periods, which chance does not reach.
const PERIODS: f64 = 10.0;

/// The field names are public interface.
#[derive(Serialize)]
pub struct Phase {
    pub from: f64,
    pub to: f64,
    pub shares: ByClass,
    /// The program's function that has most time.
    pub function: Option<String>,
}

/// Joins the most alike neighbours, from single slices upwards (Ward's method).
pub fn of(run: &Sampled, code: &Code) -> Vec<Phase> {
    let slices = run.slices.clone().map(|slice| slice..slice + 1);
    let mut parts: Vec<_> = slices.zip(run.by_slice()).collect();
    let distinct = (OF_THE_RUN * run.seconds().total()).max(PERIODS * run.period());
    while let Some((at, _)) = (parts.windows(2))
        .map(|pair| distance(&pair[0].1, &pair[1].1))
        .enumerate()
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|&(_, distance)| distance <= distinct || parts.len() > MOST_PHASES)
    {
        let (slices, seconds) = parts.remove(at + 1);
        parts[at].0.end = slices.end;
        parts[at].1 += seconds;
    }
    let phase = |(slices, seconds): (_, ByClass)| {
        let part = run.part(slices);
        Phase {
            from: part.time().start,
            to: part.time().end,
            shares: seconds.shares(),
            function: code.largest_function(&part.slices).map(str::to_owned),
        }
    };
    parts.into_iter().map(phase).collect()
}

/// In seconds.
fn distance(a: &ByClass, b: &ByClass) -> f64 {
    let weight = ratio(a.total() * b.total(), a.total() + b.total()).unwrap_or(0.0);
    let (a, b) = (a.shares(), b.shares());
    let squares = Class::ALL.map(|class| (a[class] - b[class]).powi(2));
    weight * squares.iter().sum::<f64>()
}
