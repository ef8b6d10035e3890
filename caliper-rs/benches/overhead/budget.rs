//! `overhead=1%` on 10^8 calls of two functions of about 20 and 60 ns.

use std::hint::black_box;
use std::time::Instant;

use caliper::{Config, Session, region};

use crate::measure::{against, batch, case, heading, line, medians};

const CALLS: u32 = 100_000_000;
/// The annotated and the plain program take turns this often.
const SLICES: u32 = 100;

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
) -> f64 {
    let (start, steps) = (Instant::now(), black_box(steps));
    black_box((0..CALLS / SLICES / 2).fold(1, |value, _| second(first(value, steps[0]), steps[1])));
    start.elapsed().as_secs_f64()
}

pub fn compare() {
    let chained = |steps| {
        let mut value = 1;
        case(move |_| value = plain(value, black_box(steps)))
    };
    let [hundred_steps] = medians([chained(100)]);
    let steps =
        [20.0, 60.0].map(|nanoseconds| (nanoseconds * 100.0 / hundred_steps).round() as u32);
    let [short_alone, long_alone] = medians(steps.map(chained));

    let session = Session::start(Config::new().with("overhead=1%").unwrap()).unwrap();
    let (mut with, mut without) = (0.0, 0.0);
    for _ in 0..SLICES {
        without += slice(plain, plain, steps);
        caliper::scope!("main");
        with += slice(short, long, steps);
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
    against("a counted region", counted, counted - call, "ns more", 4.0);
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
