use std::hint::black_box;

use caliper::{Profile, region, scope};

use crate::{assert_between, node, record, record_timed, record_with, sleep, visits};

fn program() {
    scope!("main");
    {
        scope!("setup");
        sleep(20);
        scope!("kernel");
    }
    scope!("solve");
    scope!("kernel");
}

#[test]
fn filters_treat_a_region_as_if_it_were_not_annotated() {
    let (profile, elapsed) = record_timed("exclude_regions=setup", program);
    assert_eq!(
        visits(&profile),
        [
            "main 1",
            "main/kernel 1",
            "main/solve 1",
            "main/solve/kernel 1"
        ]
    );
    assert_between(node(&profile, "main").time(), 0.02, elapsed);
    assert_eq!(
        visits(&record_with(
            "include_regions(main,startswith(ker))",
            program
        )),
        ["main 1", "main/kernel 2"]
    );
    assert_eq!(
        visits(&record_with("include_branches=solve", program)),
        ["solve 1", "solve/kernel 1"]
    );
    assert_eq!(record(program).nodes().count(), 5);
}

#[test]
fn main_thread_only_leaves_out_the_others() {
    let profile = record_with("main_thread_only", || {
        std::thread::spawn(program).join().unwrap();
        scope!("here");
    });
    assert_eq!(visits(&profile), ["here 1"]);
}

#[test]
fn the_operating_systems_figures_go_to_the_regions_that_caused_them() {
    let options = "cpu.time,page.faults,context.switches,mem.highwatermark,hardware.counters";
    let profile = record_with(options, || {
        scope!("main");
        (0..5).for_each(|_| {
            scope!("sleep");
            sleep(10);
        });
        scope!("touch");
        black_box(vec![1_u8; 100 << 20]);
    });
    let figure = |path, name| node(&profile, path).metric(name).unwrap();
    assert!(figure("main/sleep", "cpu time") < figure("main/sleep", "time") - 0.03);
    assert!(figure("main/touch", "cpu time") > 0.001);
    assert!(figure("main/sleep", "context switches") >= 5.0);
    assert!(figure("main/touch", "page faults") > figure("main/sleep", "page faults") + 40.0);
    assert!(figure("main", "peak memory (inc)") >= f64::from(100 << 20));
    let has_counters = node(&profile, "main/touch")
        .metric("cpu cycles")
        .is_some_and(|cycles| cycles > 0.0);
    assert_ne!(
        has_counters,
        profile
            .notes()
            .any(|note| note.contains("no hardware counter for cpu cycles"))
    );
}

#[region]
fn tiny(steps: u32) {
    (0..steps).for_each(|step| _ = black_box(step));
}

/// A fixed amount of work, so a busy machine gives the budget's thread no fewer turns.
fn hot_loop(options: &str, rounds: u64, steps: [u32; 2]) -> Profile {
    record_with(options, || {
        scope!("main");
        for _ in 0..rounds {
            tiny(steps[0]);
            scope!("outer");
            tiny(steps[1]);
        }
        scope!("rare");
    })
}

/// Time without a processor counts for a region too, and can hide its overhead. So a finding about
/// overhead needs one short run that was left alone, and these tries all but surely hold one.
fn any_short_run(options: &str, rounds: u64, test: impl Fn(Profile) -> bool) -> bool {
    (0..500).any(|_| test(hot_loop(options, rounds, [0, 0])))
}

#[test]
fn a_tiny_region_is_flagged_with_the_line_that_removes_it() {
    let is_flagged = |profile: Profile| profile.to_string().contains("exclude_regions(tiny)");
    // Overhead under a millisecond is never flagged, and optimised visits are cheap.
    let rounds = if cfg!(debug_assertions) {
        10_000
    } else {
        100_000
    };
    assert!(any_short_run("", rounds, is_flagged));
}

/// `cargo bench --bench overhead` measures how close the estimates come.
#[test]
fn a_budget_keeps_counts_exact_and_marks_what_it_estimates() {
    const ROUNDS: u64 = 50_000;
    let profile = hot_loop("overhead=0.001%", ROUNDS, [0, 1000]);
    let [main, short, long, rare] =
        ["main", "main/tiny", "main/outer/tiny", "main/rare"].map(|path| node(&profile, path));
    assert_eq!(
        [short.count(), long.count(), rare.count()],
        [ROUNDS, ROUNDS, 1]
    );
    assert!(
        (main.inclusive_time() / main.wall() - 1.0).abs() < 0.01,
        "{profile}"
    );
    // Their visits are equal, so only samples can tell them apart.
    assert!(long.time() > 1.5 * short.time(), "{profile}");
    assert!(long.metric("time error").unwrap() > 0.0 && rare.metric("time error") == Some(0.0));
    // Beyond chance, the cost of its visits may have gone to the region or to its parent.
    let [error, margin] = ["time error", "time margin"].map(|name| short.metric(name).unwrap());
    assert!(margin > 1.96 * error + ROUNDS as f64 * 1e-10, "{profile}");
    assert_eq!(rare.metric("time margin"), Some(0.0));
    assert!(profile.to_string().contains("~ estimated"));
    assert!(profile.notes().any(|note| note.contains("was not met")));
}

#[test]
fn the_estimated_overhead_covers_what_the_options_add() {
    let is_large = |profile: Profile| match profile.metadata("overhead.share") {
        Some(caliper::Value::Float(share)) => *share > 0.3,
        other => panic!("{other:?}"),
    };
    assert!(any_short_run("cpu.time,page.faults", 50, is_large));
}
