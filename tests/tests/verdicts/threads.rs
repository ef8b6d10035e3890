//! One rank's threads with one planted cause. Times are seconds.

use caliper_tests::{Planted, Scratch, cali, cali_json};
use serde_json::{Value, json};

use crate::{assert_near, assert_says, assert_silent_on, first_finding, screen};

/// A path, its own time and wait, its elapsed time and visits, and each worker's busy time in it.
/// The thread that hands out the work is no worker.
type Row<'a> = (&'a str, [f64; 4], &'a [f64]);

fn planted(rows: &[Row]) -> Scratch {
    let scratch = Scratch::default();
    #[rustfmt::skip]
    let mut planted = Planted::new(&[
        "time", "wait", "wall (inc)", "count",
        "threads (inc)", "busy min (inc)", "busy mean (inc)", "busy max (inc)",
    ]);
    for (path, figures, busy) in rows {
        let threads = busy.len() as f64;
        let [min, max] = [f64::min, f64::max].map(|pick| busy.iter().copied().reduce(pick));
        let mean = busy.iter().sum::<f64>() / threads;
        let values = [*figures, [threads, min.unwrap(), mean, max.unwrap()]].concat();
        planted = planted.row(0, &path.split('/').collect::<Vec<_>>(), &values);
    }
    (planted.with("threads", rows[0].2.len())).save(&scratch, "run.json");
    scratch
}

/// Also checks that the idle time of the named regions adds up to the whole.
#[track_caller]
fn assert_limit(scratch: &Scratch, limit: &str) -> String {
    let summary = cali_json(scratch, "summary run.json");
    assert_eq!(summary["limit"], limit, "{:#}", summary["findings"]);
    let usage = &summary["thread_use"];
    let idle = |row: &Value| row["idle"].as_f64().unwrap();
    let parts = usage["causes"].as_array().unwrap().iter().map(idle);
    let in_mpi = usage["idle_in_mpi"].as_f64().unwrap();
    assert_near(&usage["idle"], parts.sum::<f64>() + in_mpi);
    screen(scratch, "summary run.json")
}

#[test]
fn two_jobs_side_by_side_have_no_idle_time() {
    let scratch = planted(&[
        ("main", [0.0, 1.0, 1.0, 1.0], &[1.0, 1.0]),
        ("main/decode", [1.0, 0.0, 0.9, 2.0], &[0.1, 0.9]),
        ("main/encode", [1.0, 0.0, 0.9, 2.0], &[0.9, 0.1]),
    ]);
    let screen = assert_limit(&scratch, "computation");
    assert_says(&screen, &["busy for 100.0%"]);
    assert_silent_on(&screen, &["idles"]);
    let rows = cali_json(&scratch, "imbalance run.json --over threads");
    assert_near(&rows[0]["value"], 1.8);
    assert_near(&rows[0]["saving"], 0.0);
}

#[test]
fn jobs_side_by_side_take_no_blame_for_a_serial_part_before_them() {
    let scratch = planted(&[
        ("main", [2.0, 1.0, 3.0, 1.0], &[1.0, 1.0]),
        ("main/decode", [1.0, 0.0, 0.9, 2.0], &[0.1, 0.9]),
        ("main/encode", [1.0, 0.0, 0.9, 2.0], &[0.9, 0.1]),
    ]);
    let screen = assert_limit(&scratch, "serial_part");
    assert_silent_on(&screen, &["during decode", "during encode"]);
}

#[test]
fn a_serial_part_is_named_by_its_outermost_region() {
    let scratch = planted(&[
        ("main", [0.0, 0.0, 10.0, 1.0], &[4.0; 4]),
        ("main/assemble", [1.0, 0.0, 6.0, 1.0], &[6.0]),
        ("main/assemble/sort", [5.0, 0.0, 5.0, 1.0], &[5.0]),
        ("main/solve", [16.0, 4.0, 4.0, 1.0], &[4.0; 4]),
    ]);
    let screen = assert_limit(&scratch, "serial_part");
    assert_says(first_finding(&screen), &["60.0%", "in assemble (in main)"]);
}

#[test]
fn a_serial_part_on_one_of_the_workers_is_no_imbalance() {
    let scratch = planted(&[
        ("main", [0.0, 0.0, 10.0, 1.0], &[10.0, 4.0, 4.0, 4.0]),
        ("main/assemble", [6.0, 0.0, 6.0, 1.0], &[6.0, 0.0, 0.0, 0.0]),
        ("main/solve", [16.0, 0.0, 4.0, 1.0], &[4.0; 4]),
    ]);
    let screen = assert_limit(&scratch, "serial_part");
    assert_says(first_finding(&screen), &["45.0%", "in assemble (in main)"]);
}

#[test]
fn a_thread_with_more_work_shows_in_summary_and_imbalance() {
    let busy = &[8.0, 1.0, 1.0, 2.0];
    let scratch = planted(&[
        ("main", [0.0, 8.0, 8.0, 1.0], busy),
        ("main/job", [12.0, 0.0, 8.0, 4.0], busy),
    ]);
    let summary = assert_limit(&scratch, "uneven_threads");
    assert_says(first_finding(&summary), &["62.5%", "in job (in main)"]);
    let table = scratch.run(&mut cali("imbalance run.json"));
    assert_says(&table.stdout, &["over threads", "2.67", "5.00 s"]);
    assert_eq!(table.stderr, "");
    let expected = json!({
        "name": "job", "path": "main/job", "value": 8.0 / 3.0,
        "min": 1.0, "mean": 3.0, "max": 8.0, "saving": 5.0, "threads": 4,
    });
    let rows = cali_json(&scratch, "imbalance run.json --over threads");
    assert_eq!(rows[1], expected);
}

#[test]
fn short_loops_and_short_jobs_are_tiny_jobs() {
    let short_loops = planted(&[
        ("main", [0.0, 0.0, 2.0, 1.0], &[0.1, 0.3]),
        ("main/solve", [0.4, 2.0, 2.0, 1e5], &[0.1, 0.3]),
    ]);
    let screen = assert_limit(&short_loops, "tiny_jobs");
    assert_says(first_finding(&screen), &["90.0%", "in solve (in main)"]);
    let short_jobs = planted(&[
        ("main", [0.0, 2.0, 2.0, 1.0], &[0.5, 0.5]),
        ("main/job", [1.0, 0.0, 0.5, 1e6], &[0.5, 0.5]),
    ]);
    assert_limit(&short_jobs, "tiny_jobs");
}

#[test]
fn threads_that_idle_during_an_mpi_call_are_not_its_cause() {
    let scratch = planted(&[
        ("main", [0.0, 0.0, 10.0, 1.0], &[4.0; 4]),
        ("main/MPI_File_write", [6.0, 0.0, 6.0, 1.0], &[6.0]),
        ("main/solve", [16.0, 4.0, 4.0, 1.0], &[4.0; 4]),
    ]);
    let screen = assert_limit(&scratch, "mpi");
    assert_says(&screen, &["idles for 6.00 s while one thread is in MPI"]);
}
