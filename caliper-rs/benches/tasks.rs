//! The cost of an empty task, from spawn to end: `cargo bench -p caliper-rs --bench tasks`.
//!
//! The cases alternate, and each figure is a median of elapsed time per task. The targets are under
//! 1 µs with tracing on, and no more per task for 10^6 tasks than 1.5 times that for 10^5.
//! `RAYON_NUM_THREADS` sets the workers.

use std::hint::black_box;
use std::time::Instant;

use caliper::task::{self, Task};
use caliper::{Config, Session};

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
const ROUNDS: usize = 5;
const TARGET_NANOSECONDS: f64 = 1000.0;
const TARGET_GROWTH: f64 = 1.5;

type Case = (&'static str, fn(usize));

const CASES: [Case; 6] = [
    ("independent", |tasks| {
        task::scope(|scope| {
            (0..tasks).for_each(|_| scope.spawn(Task::new("empty"), (), black_box))
        });
    }),
    ("chain", |tasks| {
        let mut value = 0;
        task::scope(|scope| {
            let value = scope.data(&mut value);
            (0..tasks).for_each(|_| scope.spawn(Task::new("empty"), value.inout(), |_| ()));
        });
    }),
    ("stencil", |tasks| stencil(tasks, |_| 0)),
    ("stencil, priorities", |tasks| {
        stencil(tasks, |index| (index % 7) as i64)
    }),
    ("rayon::join", split),
    ("rayon::scope", |tasks| {
        caliper::rayon::scope(|scope| (0..tasks).for_each(|_| scope.spawn(|_| black_box(()))));
    }),
];

/// Each task reads one cell and writes another, which gives it three predecessors.
fn stencil(tasks: usize, priority: fn(usize) -> i64) {
    const CELLS: usize = 64;
    let mut cells = [0; CELLS];
    task::scope(|scope| {
        let cells = cells.each_mut().map(|cell| scope.data(cell));
        for index in 0..tasks {
            let (own, other) = (&cells[index % CELLS], &cells[(index + CELLS / 2) % CELLS]);
            let task = Task::new("empty").priority(priority(index));
            scope.spawn(task, (other.input(), own.inout()), |_| ());
        }
    });
}

fn split(tasks: usize) {
    if let Some(rest) = (tasks / 2).checked_sub(1) {
        caliper::rayon::join(|| split(rest / 2 * 2), || split((rest - rest / 2) * 2));
    }
}

/// With a trace, this includes writing all of it.
fn nanoseconds_per_task(run: fn(usize), tasks: usize, is_traced: bool) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let output = caliper_data::config_syntax::quote(&folder.path().join("trace").to_string_lossy());
    let config = || format!("event-trace(output={output})").parse::<Config>();
    let session = is_traced.then(|| Session::start(config().unwrap()).unwrap());
    let start = Instant::now();
    run(tasks);
    session.map(|session| session.finish().unwrap());
    start.elapsed().as_secs_f64() * 1e9 / tasks as f64
}

fn main() {
    let workers = rayon::current_num_threads();
    println!("ns per task on {workers} workers, median of {ROUNDS}");
    println!("{:20} untraced  traced: 10^4    10^5    10^6  growth", "");
    let columns = [(SIZES[2], false)].into_iter();
    let columns: Vec<_> = columns.chain(SIZES.map(|size| (size, true))).collect();
    let mut times = CASES.map(|_| [[0.0; ROUNDS]; 4]);
    for round in 0..ROUNDS {
        for ((_, run), times) in CASES.iter().zip(&mut times) {
            for (&(tasks, is_traced), times) in columns.iter().zip(times) {
                times[round] = nanoseconds_per_task(*run, tasks, is_traced);
            }
        }
    }
    for ((name, _), times) in CASES.iter().zip(times) {
        let [untraced, small, medium, large] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        let growth = large / medium;
        let is_met = large < TARGET_NANOSECONDS && growth <= TARGET_GROWTH;
        let verdict = if is_met { "met" } else { "MISSED" };
        println!(
            "{name:20} {untraced:8.0} {small:13.0} {medium:7.0} {large:7.0} {growth:7.2}  {verdict}"
        );
    }
}
