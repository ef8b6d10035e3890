//! What recording costs, beside its floor in the same run: `cargo bench -p caliper-rs --bench overhead`.
//! With `-- coverage`, how often the margin of an estimated time holds.

mod budget;
#[path = "../common/mod.rs"]
mod common;
mod measure;
#[cfg(feature = "tracing")]
mod spans;

use std::hint::black_box;
use std::time::Instant;

use caliper::__private::Site;
use caliper::{Config, Session};
use common::{annotated, two_reads};
use measure::{against, batch, case, heading, line, median, medians};

#[inline(never)]
fn bare(value: u32) {
    black_box(value);
}

#[inline(never)]
fn at_site(site: &'static Site) {
    let _region = site.enter();
}

#[inline(never)]
fn named(name: &str) {
    let _region = caliper::enter(name);
}

fn at_depth(depth: u32) -> f64 {
    caliper::scope!("level");
    if depth == 1 {
        batch(annotated)
    } else {
        black_box(at_depth(depth - 1))
    }
}

fn main() {
    if std::env::args().any(|argument| argument == "coverage") {
        return budget::coverage();
    }
    let [call, off] = medians([case(bare), case(annotated)]);
    heading("Recording off");
    line("a bare call", call);
    against("a region", off, off - call, "ns more", 1.5);

    let session = Session::start(Config::new()).unwrap();
    {
        caliper::scope!("main");
        one_core();
        all_cores();
        #[cfg(feature = "tracing")]
        spans::compare();
    }
    session.finish().unwrap();
    with_percentiles();
    budget::compare();
    start_and_finish();
}

fn one_core() {
    let names: Vec<&'static str> = (0..1000)
        .map(|number| &*format!("sibling {number}").leak())
        .collect();
    let sites: &'static [Site] = names
        .iter()
        .map(|name| Site::new(name, file!(), line!()))
        .collect::<Vec<_>>()
        .leak();
    let [reads, region, siblings, deep, run_time, metric] = medians([
        case(two_reads),
        case(annotated),
        case(|call| at_site(&sites[call as usize % 1000])),
        Box::new(|| at_depth(100)),
        case(|call| named(names[call as usize % 4])),
        case(|call| caliper::count("elements", call)),
    ]);
    heading("Recording on");
    line("two clock reads", reads);
    against("a region", region, region / reads, "x the reads", 1.1);
    against(
        "1,000 siblings in turn",
        siblings,
        siblings / reads,
        "x the reads",
        1.5,
    );
    against("at depth 100", deep, deep / reads, "x the reads", 1.5);
    against(
        "a name made at run time",
        run_time,
        run_time / reads,
        "x the reads",
        2.0,
    );
    against("caliper::count", metric, metric, "ns", 3.0);
}

fn all_cores() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let barrier = std::sync::Barrier::new(cores);
    let measure = || {
        barrier.wait();
        medians([case(two_reads), case(annotated)])
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(measure)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    let [reads, region] = results
        .into_iter()
        .max_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])))
        .unwrap();
    against(
        &format!("on {cores} cores at once, the worst"),
        region,
        region / reads,
        "x the reads",
        1.1,
    );
    #[cfg(feature = "rayon")]
    {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        let nested = || {
            caliper::scope!("outer");
            batch(annotated)
        };
        let [plain, adopted] = pool.install(|| medians([Box::new(nested), case(annotated)]));
        against(
            "in a plain rayon job",
            adopted,
            adopted / plain,
            "x a region",
            1.2,
        );
    }
}

/// Sessions take turns, since the option holds for a whole one.
fn with_percentiles() {
    let under = |options: &'static str| {
        Box::new(move || {
            let _session = Session::start(Config::new().with(options).unwrap()).unwrap();
            batch(annotated);
            batch(annotated)
        })
    };
    let [plain, counted] = medians([under("region.stats=false"), under("region.stats")]);
    heading("With region.stats");
    against("a region", counted, counted - plain, "ns more", 5.0);
}

fn start_and_finish() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::new()
        .with("hatchet-region-profile,runtime-report(output=report.txt)")
        .unwrap();
    let once = |run: u32| {
        let start = Instant::now();
        let config = config
            .clone()
            .with_option("outdir", folder.path().join(run.to_string()).display());
        let session = Session::start(config.unwrap()).unwrap();
        annotated(0);
        session.finish().unwrap();
        start.elapsed().as_secs_f64() * 1e9
    };
    let time = median((0..21).map(once).collect());
    heading("A session with a report and a profile");
    against("start and finish", time, time / 1e6, "ms", 5.0);
}
