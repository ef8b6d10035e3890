use std::hint::black_box;
use std::time::{Duration, Instant};

use caliper::{Profile, region, scope};

use crate::{assert_about, node, record, record_with, sleep, visits};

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
    let profile = record_with("exclude_regions=setup", program);
    assert_eq!(
        visits(&profile),
        [
            "main 1",
            "main/kernel 1",
            "main/solve 1",
            "main/solve/kernel 1"
        ]
    );
    assert_about(node(&profile, "main").time(), 20);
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
    assert!(figure("main/sleep", "cpu time") < 0.02 && figure("main/touch", "cpu time") > 0.001);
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

fn hot_loop(options: &str, steps: [u32; 2]) -> (Profile, u64) {
    let mut rounds = 0;
    let profile = record_with(options, || {
        scope!("main");
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(700) {
            for _ in 0..100 {
                tiny(steps[0]);
                scope!("outer");
                tiny(steps[1]);
            }
            rounds += 100;
        }
        scope!("rare");
    });
    (profile, rounds)
}

#[test]
fn a_tiny_region_is_flagged_with_the_line_that_removes_it() {
    assert!(
        hot_loop("", [0, 0])
            .0
            .to_string()
            .contains("exclude_regions(tiny)")
    );
}

#[test]
fn a_budget_keeps_counts_exact_and_marks_what_it_estimates() {
    let (profile, rounds) = hot_loop("overhead=1%", [100, 300]);
    let [main, short, long, rare] =
        ["main", "main/tiny", "main/outer/tiny", "main/rare"].map(|path| node(&profile, path));
    assert_eq!(
        [short.count(), long.count(), rare.count()],
        [rounds, rounds, 1]
    );
    assert!(
        (main.inclusive_time() / main.wall() - 1.0).abs() < 0.01,
        "{profile}"
    );
    assert!(
        (1.5..6.0).contains(&(long.time() / short.time())),
        "{profile}"
    );
    assert!(short.metric("time error").unwrap() > 0.0 && rare.metric("time error") == Some(0.0));
    assert!(profile.to_string().contains("~ estimated"));
    let (profile, _) = hot_loop("overhead=0.01%", [0, 0]);
    assert!(profile.notes().any(|note| note.contains("was not met")));
}

#[test]
fn the_estimated_overhead_covers_what_the_options_add() {
    let share = |options| match hot_loop(options, [0, 0]).0.metadata("overhead.share") {
        Some(caliper::Value::Float(share)) => *share,
        other => panic!("{other:?}"),
    };
    assert!(share("cpu.time,page.faults") > 0.1);
}
