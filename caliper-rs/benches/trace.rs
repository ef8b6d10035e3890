//! What a traced region costs, beside its floor in the same run: `cargo bench -p caliper-rs --bench trace`.

mod common;

use std::time::Instant;

use caliper::{Config, Session};
use common::{annotated, two_reads};

const ROUNDS: u32 = 41;
/// Enough to fill the thread's buffer several times, so that no batch is free of writes.
const CALLS: u32 = 400_000;
const TARGET_RATIO: f64 = 1.6;
const TARGET_BYTES: f64 = 16.0;

fn nanoseconds_per_call(call: impl Fn(u32)) -> f64 {
    let start = Instant::now();
    (0..CALLS).for_each(call);
    start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let config = Config::new().with("event-trace")?;
    let session = Session::start(config.with_option("output", folder.path().display())?)?;
    let (reads, regions) = {
        caliper::scope!("main");
        let round = |_| {
            (
                nanoseconds_per_call(two_reads),
                nanoseconds_per_call(annotated),
            )
        };
        (0..ROUNDS).map(round).unzip()
    };
    session.finish()?;

    let (reads, region) = (median(reads), median(regions));
    let size = folder.path().join("rank-0.trace").metadata()?.len();
    let (ratio, bytes) = (region / reads, size as f64 / f64::from(ROUNDS * CALLS));
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    println!("two clock reads  {reads:.1} ns");
    println!(
        "a traced region  {region:.1} ns, {ratio:.2} x the reads (target {TARGET_RATIO} {})",
        verdict(ratio <= TARGET_RATIO)
    );
    println!(
        "on disk          {bytes:.1} bytes (target {TARGET_BYTES} {})",
        verdict(bytes <= TARGET_BYTES)
    );
    Ok(())
}
