//! Why a run lacked cores, on hosts with planted figures.

use caliper_tests::{Planted, Scratch, cali, cali_json};
use serde_json::{Value, json};

use crate::{assert_says, assert_silent_on, first_finding, screen};

/// Ten seconds on a host of 16 cores. The job may use `cores`, and keeps `running` of them busy.
fn host(ranks: u32, threads: u32, cores: u32, running: f64, queued_share: f64) -> Value {
    let wanted = 10.0 * running / (1.0 - queued_share);
    json!({
        "name": "a", "ranks": ranks, "threads": ranks * threads, "online": 16,
        "allowed": [[0, cores - 1]], "quotas": [], "elapsed": 10 * ranks,
        "running": 10.0 * running, "queued": wanted * queued_share,
        "busy": running / f64::from(cores),
        "worst": {"rank": 0, "threads": threads, "cores": cores, "queued_share": queued_share},
    })
}

fn with(mut host: Value, field: &str, value: Value) -> Value {
    *host.pointer_mut(field).unwrap() = value;
    host
}

/// Rank 1 computes four times as long as rank 0.
fn uneven_run(hosts: Value) -> Scratch {
    let scratch = Scratch::default();
    Planted::times(&[
        ("main/work", &[2.5, 10.0]),
        ("main/MPI_Barrier", &[7.5, 0.0]),
    ])
    .with_details(json!({"cores": hosts}))
    .save(&scratch, "run.json");
    scratch
}

#[test]
fn each_lack_of_cores_comes_first_with_its_fix() {
    let quota = json!([{"group": 1, "cores": 2.0}]);
    for (host, cause, phrases) in [
        (
            host(32, 1, 16, 16.0, 0.5),
            "ranks",
            ["32 ranks share 16 cores", "at most 16 ranks"],
        ),
        (
            with(host(2, 4, 2, 2.0, 0.75), "/worst/cores", json!(1)),
            "binding",
            ["4 threads are bound to 1 of the host's 16", "slot:PE=4"],
        ),
        (
            host(4, 16, 16, 16.0, 0.75),
            "threads",
            ["64 threads of 4 ranks share 16", "RAYON_NUM_THREADS=4"],
        ),
        (
            with(host(2, 8, 16, 2.0, 0.8), "/quotas", quota),
            "quota",
            ["the time of 2.00 cores", "Raise the limit"],
        ),
        (
            with(host(2, 8, 16, 8.0, 0.5), "/busy", json!(1.0)),
            "other_programs",
            ["Other programs took 8.00 of the job's 16 cores", "quiet"],
        ),
    ] {
        let scratch = uneven_run(json!([host]));
        let summary = cali_json(&scratch, "summary run.json");
        assert_eq!(summary["shared_cores"]["cause"], cause);
        for command in ["summary run.json", "imbalance run.json"] {
            let screen = screen(&scratch, command);
            assert_says(first_finding(&screen), &phrases[..1]);
            assert_says(&screen, &phrases);
            assert_silent_on(
                &screen,
                &["Load imbalance", "computes longest", "would save"],
            );
        }
        for command in ["imbalance --format csv", "top", "tree"] {
            assert_says(&scratch.run(cali(command).arg("run.json")).stderr, &phrases);
        }
    }
}

#[test]
fn a_lack_of_cores_is_not_said_to_explain_counts() {
    let scratch = Scratch::default();
    Planted::new(&["time", "count"])
        .row(0, &["main"], &[10.0, 1.0])
        .with_details(json!({"cores": [host(1, 4, 1, 1.0, 0.75)]}))
        .save(&scratch, "run.json");
    let notes = |metric| scratch.run(cali("top run.json -m").arg(metric)).stderr;
    assert_says(&notes("time"), &["waiting for a core"]);
    assert_eq!(notes("count"), "");
}

#[test]
fn threads_that_share_a_core_and_never_wait_for_it_are_no_problem() {
    let scratch = uneven_run(json!([host(2, 64, 16, 1.25, 0.01)]));
    let screen = screen(&scratch, "summary run.json");
    assert_says(first_finding(&screen), &["Load imbalance"]);
    assert_silent_on(&screen, &["core"]);
}

#[test]
fn short_waits_on_free_cores_are_the_cost_of_waking_threads() {
    for (turns, limit) in [(1_000_000, "load_imbalance"), (1000, "shared_cores")] {
        let mut host = host(2, 8, 16, 8.0, 0.3);
        host["turns"] = json!(turns);
        let summary = cali_json(&uneven_run(json!([host])), "summary run.json");
        assert_eq!(summary["limit"], limit);
    }
}

#[test]
fn one_crowded_host_among_several_is_named() {
    let crowded = with(host(1, 16, 16, 8.0, 0.5), "/busy", json!(1.0));
    let crowded = with(with(crowded, "/name", json!("b")), "/worst/rank", json!(1));
    let scratch = uneven_run(json!([host(1, 16, 16, 16.0, 0.0), crowded]));
    let screen = screen(&scratch, "summary run.json");
    assert_says(first_finding(&screen), &["on b, so rank 1 spent 50.0%"]);
}

#[test]
fn without_the_systems_account_ranks_are_counted_against_cores() {
    let unknown = with(host(8, 1, 2, 2.0, 0.0), "/queued", Value::Null);
    let scratch = uneven_run(json!([with(unknown, "/worst/queued_share", Value::Null)]));
    let screen = screen(&scratch, "summary run.json");
    assert_says(&screen, &["8 ranks share 2 of the host's 16 cores.\n"]);
}

#[test]
fn scaling_blames_no_region_for_what_shared_cores_explain() {
    let scratch = Scratch::default();
    Planted::times(&[("main/work", &[10.0])]).save(&scratch, "1.json");
    Planted::times(&[("main/work", &[10.0; 4])])
        .with_details(json!({"cores": [host(4, 1, 1, 1.0, 0.75)]}))
        .save(&scratch, "4.json");
    let screen = screen(&scratch, "scaling 1.json 4.json");
    assert_says(first_finding(&screen), &["4.json: 4 ranks share 1 of"]);
    assert_silent_on(&screen, &["Lost against"]);
    let rows = cali_json(&scratch, "scaling 1.json 4.json");
    assert!(
        rows.as_array()
            .unwrap()
            .iter()
            .all(|row| row["stopped"] == false)
    );
}

#[test]
fn a_loss_too_large_for_the_shared_cores_is_named_second() {
    let scratch = uneven_run(json!([with(host(2, 1, 2, 1.1, 0.11), "/busy", json!(1.0))]));
    let screen = screen(&scratch, "summary run.json");
    assert_says(first_finding(&screen), &["Other programs took"]);
    assert_says(&screen, &["Load imbalance"]);
}
