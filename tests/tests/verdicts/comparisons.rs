//! What `cali scaling` and `cali diff` conclude from several runs.

use caliper_tests::{Planted, Scratch, cali_json};

use crate::{assert_near, assert_says, assert_silent_on, screen};

/// The rows below the title of the losses, with single spaces.
fn losses(screen: &str) -> Vec<String> {
    let table = screen.split_once("without callees\n").unwrap().1;
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    table.lines().map(words).collect()
}

#[test]
fn losses_add_up_with_the_extra_work_before_the_wait_for_it() {
    let scratch = Scratch::default();
    Planted::times(&[("main/solve", &[4.8]), ("main/MPI_Allreduce", &[0.08])])
        .save(&scratch, "1.json");
    Planted::times(&[
        ("main/solve", &[2.4, 2.2]),
        ("main/extra", &[0.9, 0.0]),
        ("main/MPI_Allreduce", &[0.06, 1.16]),
    ])
    .save(&scratch, "2.json");
    let screen = screen(&scratch, "scaling 1.json 2.json");
    assert_says(&screen, &["Lost against ideal scaling at 2 ranks: 920 ms"]);
    assert_eq!(
        losses(&screen),
        ["900 ms extra in main", "20.0 ms (all else)"]
    );
}

#[test]
fn regions_that_ran_side_by_side_lose_no_more_than_the_run() {
    let scratch = Scratch::default();
    for (threads, whole, each) in [(1, 8.0, 4.0), (4, 4.0, 4.0)] {
        Planted::new(&["time", "wall (inc)"])
            .row(0, &["main"], &[0.0, whole])
            .row(0, &["main", "left"], &[4.0, each])
            .row(0, &["main", "right"], &[4.0, each])
            .with("threads", threads)
            .save(&scratch, &format!("{threads}.json"));
    }
    let screen = screen(&scratch, "scaling 1.json 4.json");
    assert_says(&screen, &["at 4 threads: 2.00 s"]);
    assert_eq!(
        losses(&screen),
        ["1.00 s left in main", "1.00 s right in main"]
    );
}

#[test]
fn a_run_that_scales_has_no_losses() {
    let scratch = Scratch::default();
    Planted::times(&[("fluid", &[4.0]), ("solid", &[4.0])]).save(&scratch, "1.json");
    Planted::times(&[("fluid", &[4.0, 0.0]), ("solid", &[0.0, 4.0])]).save(&scratch, "2.json");
    assert_silent_on(&screen(&scratch, "scaling 1.json 2.json"), &["Lost"]);
}

#[test]
fn fewer_and_slower_visits_stand_beside_the_change_in_time() {
    let scratch = Scratch::default();
    for (file, visits, each) in [("a.json", 10_000.0, 37e-6), ("b.json", 3_600.0, 141e-6)] {
        Planted::new(&["time", "count"])
            .row(0, &["iteration"], &[visits * each, visits])
            .save(&scratch, file);
    }
    let row = &cali_json(&scratch, "diff a.json b.json")[0];
    assert_near(&row["visits_change"], -0.64);
    assert_near(&row["per_visit_change"], 141.0 / 37.0 - 1.0);
    let figures = ["+37.2%", "-64.0%", "+281.1%", "37.0 µs", "141 µs"];
    assert_says(&screen(&scratch, "diff a.json b.json"), &figures);
    let of_counts = screen(&scratch, "diff a.json b.json -m count");
    assert_silent_on(&of_counts, &["Per visit"]);
}
