//! `overhead=1%` on 10^8 calls of two functions of about 20 and 60 ns.

use std::hint::black_box;
use std::time::{Duration, Instant};

use caliper::{Config, Session, region};

use crate::measure::{against, batch, case, heading, line, medians};

const CALLS: u32 = 100_000_000;
/// The annotated and the plain program take turns this often.
const SLICES: u32 = 100;
/// The margins are checked on this many short runs.
const RUNS: u32 = 100;
const RUN: Duration = Duration::from_millis(300);

/// A chain of dependent steps, so that its time is proportional to its length.
#[inline(always)]
fn work(mut value: u64, steps: u32) -> u64 {
    for _ in 0..steps {
        value = (value ^ (value >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    }
    value
}

#[inline(never)]
fn plain(value: u64, steps: u32) -> u64 {
    work(value, steps)
}

#[region]
#[inline(never)]
fn short(value: u64, steps: u32) -> u64 {
    work(value, steps)
}

#[region]
#[inline(never)]
fn long(value: u64, steps: u32) -> u64 {
    work(value, steps)
}

fn slice(
    first: impl Fn(u64, u32) -> u64,
    second: impl Fn(u64, u32) -> u64,
    steps: [u32; 2],
    calls: u32,
) -> f64 {
    let (start, steps) = (Instant::now(), black_box(steps));
    black_box((0..calls / 2).fold(1, |value, _| second(first(value, steps[0]), steps[1])));
    start.elapsed().as_secs_f64()
}

/// The steps of the two functions, and the nanoseconds that each takes without annotation.
fn calibrate() -> ([u32; 2], [f64; 2]) {
    let chained = |steps| {
        let mut value = 1;
        case(move |_| value = plain(value, black_box(steps)))
    };
    let [hundred_steps] = medians([chained(100)]);
    let steps =
        [20.0, 60.0].map(|nanoseconds| (nanoseconds * 100.0 / hundred_steps).round() as u32);
    (steps, medians(steps.map(chained)))
}

fn start() -> Session {
    Session::start(Config::new().with("overhead=1%").unwrap()).unwrap()
}

/// How often `time margin` covers the share that each function has without annotation.
pub fn coverage() {
    let (steps, alone) = calibrate();
    let runs: Vec<_> = (0..RUNS)
        .map(|_| {
            let session = start();
            {
                caliper::scope!("main");
                let start = Instant::now();
                while start.elapsed() < RUN {
                    slice(short, long, steps, 100_000);
                }
            }
            session.finish().unwrap()
        })
        .collect();
    heading(&format!("With overhead=1%, {RUNS} runs of {RUN:?}"));
    for (name, nanoseconds) in ["short", "long"].into_iter().zip(alone) {
        let truth = 100.0 * nanoseconds / alone.iter().sum::<f64>();
        let (mut missed, mut off, mut margin) = (0, 0.0, 0.0);
        for run in &runs {
            let percent = 100.0 / run.find(&["main"]).unwrap().inclusive_time();
            let found = run.find(&["main", name]).unwrap();
            let error = found.time() * percent - truth;
            let stated = found.metric("time margin").unwrap() * percent;
            missed += u32::from(error.abs() > stated);
            off += error / f64::from(RUNS);
            margin += stated / f64::from(RUNS);
        }
        let title = format!("{name}: mean {off:+.1} points off, margin {margin:.1}");
        against(&title, nanoseconds, missed.into(), "runs not covered", 10.0);
    }
}

pub fn compare() {
    let (steps, [short_alone, long_alone]) = calibrate();
    let session = start();
    let (mut with, mut without) = (0.0, 0.0);
    for _ in 0..SLICES {
        without += slice(plain, plain, steps, CALLS / SLICES);
        caliper::scope!("main");
        with += slice(short, long, steps, CALLS / SLICES);
    }
    let counted = || {
        caliper::scope!("empty");
        batch(crate::annotated)
    };
    let [call, counted] = medians([case(crate::bare), Box::new(counted)]);
    let profile = session.finish().unwrap();

    let [short, long] = ["short", "long"].map(|name| profile.find(&["main", name]).unwrap());
    assert_eq!(short.count() + long.count(), u64::from(CALLS));
    let truth = 100.0 * short_alone / (short_alone + long_alone);
    let share = 100.0 * short.time() / profile.find(&["main"]).unwrap().inclusive_time();
    let long_share = 100.0 * long.time() / profile.find(&["main"]).unwrap().inclusive_time();
    let per_call = |seconds: f64| seconds * 1e9 / f64::from(CALLS);
    heading("With overhead=1%");
    against("a counted region", counted, counted - call, "ns more", 2.0);
    line("the two functions, unannotated, mean", per_call(without));
    against(
        "annotated",
        per_call(with),
        100.0 * (with / without - 1.0),
        "% slower",
        10.0,
    );
    against(
        &format!("the short one: {share:.1}% for a true {truth:.1}%"),
        short_alone,
        (share - truth).abs(),
        "points off",
        5.0,
    );
    let truth = 100.0 - truth;
    against(
        &format!("the long one: {long_share:.1}% for a true {truth:.1}%"),
        long_alone,
        (long_share - truth).abs(),
        "points off",
        5.0,
    );
}
