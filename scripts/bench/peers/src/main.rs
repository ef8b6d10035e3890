//! One empty region in each profiler, in alternating batches of one run.
//! The optional argument is the path of a ready `libcaliper.so`.

#[allow(dead_code)]
#[path = "../../../../caliper-rs/benches/overhead/measure.rs"]
mod measure;

use std::ffi::c_char;
use std::hint::black_box;

use fastrace::collector::{Reporter, SpanContext, SpanRecord};
use measure::{Case, batch, case, medians};
use tracing_subscriber::prelude::*;

#[inline(never)]
fn two_reads(value: u32) {
    let start = caliper::__private::clock_ticks();
    black_box(value);
    black_box(caliper::__private::clock_ticks() - start);
}

#[caliper::region]
#[inline(never)]
fn ours(value: u32) {
    black_box(value);
}

#[hotpath::measure]
#[inline(never)]
fn with_hotpath(value: u32) {
    black_box(value);
}

#[fastrace::trace]
#[inline(never)]
fn with_fastrace(value: u32) {
    black_box(value);
}

#[inline(never)]
fn with_puffin(value: u32) {
    puffin::profile_function!();
    black_box(value);
}

#[tracing::instrument(skip_all)]
#[inline(never)]
fn with_tracing(value: u32) {
    black_box(value);
}

struct Discard;

impl Reporter for Discard {
    fn report(&mut self, _: Vec<SpanRecord>) {}
}

/// Caliper reads `CALI_CONFIG` by itself.
fn cpp_caliper(path: &str) -> Case<'static> {
    type Mark = unsafe extern "C" fn(*const c_char);
    // SAFETY: the user names a build of Caliper, whose C interface has these two functions. The
    // library is never unloaded.
    let [begin, end] = unsafe {
        let library = Box::leak(Box::new(
            libloading::Library::new(path).expect("cannot load Caliper"),
        ));
        [&b"cali_begin_region"[..], b"cali_end_region"]
            .map(|name| *library.get::<Mark>(name).unwrap())
    };
    // SAFETY: the names are static C strings.
    unsafe { begin(c"main".as_ptr()) };
    // SAFETY: as above.
    case(move |value| unsafe {
        begin(c"region".as_ptr());
        black_box(value);
        end(c"region".as_ptr());
    })
}

fn main() {
    // SAFETY: no other thread runs yet.
    unsafe {
        std::env::set_var(
            "CALI_CONFIG",
            "runtime-report(output=/dev/null,aggregate_across_ranks=false)",
        );
        std::env::set_var("HOTPATH_METRICS_SERVER_OFF", "true");
    }
    let library = std::env::args().nth(1);
    let _session = caliper::Session::start(caliper::Config::new()).unwrap();
    let _hotpath = hotpath::HotpathGuardBuilder::new("main")
        .output_path("/dev/null")
        .build();
    fastrace::set_reporter(Discard, Default::default());
    puffin::set_scopes_on(true);
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(tracing_flame::FlameLayer::new(std::io::sink())),
    )
    .unwrap();

    // Each has an outer region, and hands in its batch outside the timed part.
    caliper::scope!("main");
    let _outer = tracing::info_span!("main").entered();
    let times = medians([
        case(two_reads),
        case(ours),
        case(with_hotpath),
        Box::new(|| {
            let root = fastrace::Span::root("main", SpanContext::random());
            let _parent = root.set_local_parent();
            batch(with_fastrace)
        }),
        Box::new(|| {
            puffin::GlobalProfiler::lock().new_frame();
            puffin::profile_scope!("main");
            batch(with_puffin)
        }),
        case(with_tracing),
        library.as_deref().map_or_else(|| case(|_| ()), cpp_caliper),
    ]);
    let names = [
        "two clock reads",
        "caliper-rs",
        "hotpath",
        "fastrace",
        "puffin",
        "tracing-flame",
        "Caliper (C++), runtime-report",
    ];
    println!("{:<32} {:>10} {:>14}", "One region", "ns", "x caliper-rs");
    for (name, time) in names
        .iter()
        .zip(times)
        .take(names.len() - usize::from(library.is_none()))
    {
        println!("{name:<32} {time:>10.1} {:>14.2}", time / times[1]);
    }
}
