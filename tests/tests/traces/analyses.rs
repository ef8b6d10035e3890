use caliper_tests::{Hosts, cali_json, repository};
use serde_json::json;

use super::*;

fn nothing_unmatched() -> Value {
    json!({"sends": 0, "receives": 0, "collectives": 0})
}

/// The file and the first line that holds `code`, as the end of a call's `source`.
fn line_of(file: &str, code: &str) -> String {
    let text = std::fs::read_to_string(repository(file)).unwrap();
    let line = text.lines().position(|line| line.contains(code)).unwrap();
    format!("{file}:{}", line + 1)
}

#[test]
fn the_ring_has_275_messages_and_its_slow_one_is_explained() {
    let (scratch, run) = record(&job(25, "examples/ring", "--slow"));
    assert_eq!(run.stdout, "the token went round 25 ranks 11 times\n");
    let report = cali_json(&scratch, "waits t");
    assert_eq!(
        (&report["messages"], &report["unmatched"]),
        (&json!(275), &nothing_unmatched())
    );
    let cause = row(&report["causes"], "name", "dawdle");
    assert_eq!(cause["rank"], 12);
    assert_within(&cause["time"], 2.0, 25.0);
    let line = line_of("examples/ring.rs", "previous.receive_with_tag");
    let mut waits = report["waits"].as_array().unwrap().iter();
    let wait = waits
        .find(|wait| wait["cause"]["name"] == "dawdle")
        .unwrap();
    assert!(wait["source"].as_str().unwrap().ends_with(&line), "{wait}");

    assert_says(
        &scratch.run(&mut cali("waits t")).stdout,
        "25 ranks, 275 messages",
    );
    let part = cali_json(&scratch, "waits t --ranks 3-4");
    assert!(
        part["waits"]
            .as_array()
            .unwrap()
            .iter()
            .all(|wait| wait["rank"] == 3 || wait["rank"] == 4)
    );
    assert_says(
        &scratch.fail(&mut cali("waits t --ranks 25")).stderr,
        "which has 0-24",
    );
    assert_says(
        &scratch.fail(&mut cali("waits t --from 1000s")).stderr,
        "leave nothing",
    );
    for command in [
        "summary t",
        "top t",
        "imbalance t",
        "diff t t",
        "report t -o t.html",
        "convert t -o t.json",
    ] {
        scratch.run(&mut cali(command));
    }
    assert_eq!(
        row(&cali_json(&scratch, "tree t -m count"), "name", "MPI_Send")["value"],
        11.0
    );
}

#[test]
fn planted_delays_get_their_kinds_amounts_and_culprits() {
    let (scratch, _) = record(&job(3, "traced", "delays"));
    let report = cali_json(&scratch, "waits t");
    let waits = report["waits"].as_array().unwrap().iter();
    let mut long: Vec<_> = waits
        .filter(|wait| wait["time"].as_f64() > Some(0.2))
        .collect();
    long.iter()
        .for_each(|wait| assert_within(&wait["time"], 0.25, 0.6));
    long.sort_by_key(|wait| (wait["function"].to_string(), wait["rank"].as_u64()));
    let fields = |wait: &&Value| {
        json!([
            wait["kind"],
            wait["rank"],
            wait["function"],
            wait["name"],
            wait["cause"]["rank"],
            wait["cause"]["name"]
        ])
    };
    assert_eq!(
        long.iter().map(fields).collect::<Vec<_>>()[2..],
        [
            json!(["late_sender", 1, "MPI_Mprobe", "fetch", 0, "prepare"]),
            json!(["late_receiver", 0, "MPI_Ssend", "main", 2, "dawdle"]),
        ]
    );
    assert_eq!(
        fields(&long[0]),
        json!(["collective", 0, "MPI_Allreduce", "main", 2, "solve"])
    );
    let line = line_of("tests/src/bin/traced.rs", "receive_vec");
    assert!(
        long[2]["source"].as_str().unwrap().ends_with(&line),
        "{}",
        long[2]
    );

    let solve = row(&report["critical_path"], "name", "solve");
    assert_eq!(solve["ranks"], json!([2]));
    assert_within(&solve["time"], 0.5, 0.7);
    assert_within(&report["efficiency"]["load_balance"], 0.52, 0.72);
}

#[test]
fn a_prediction_agrees_with_a_real_rerun() {
    let (slow, _) = record(&job(2, "traced", "steps 400"));
    let (fast, _) = record(&job(2, "traced", "steps 50"));
    let prediction = cali_json(&slow, "whatif t --speedup solve=8");
    let real = cali_json(&fast, "waits t")["elapsed"].as_f64().unwrap();
    assert_within(&prediction["recorded"], 1.6, 2.4);
    assert_within(&prediction["predicted"], real - 0.25, real + 0.25);
    // Rank 0's writing sets the pace now, so the gain is half of the factor.
    assert_within(&prediction["predicted"], 0.4, 0.7);
    assert_within(
        &cali_json(&slow, "whatif t -s write=8")["speedup"],
        0.99,
        1.1,
    );
    assert_says(
        &slow.run(&mut cali("whatif t -s solve=8")).stdout,
        "This assumes",
    );
    assert_says(
        &slow.fail(&mut cali("whatif t -s slove=8")).stderr,
        "did you mean solve?",
    );
}

#[test]
fn an_offset_and_a_drift_of_one_ranks_clock_are_taken_out() {
    let mut command = job(1, "traced", "steps 300");
    command.args([":", "-np", "1", "env", "SKEW_THE_CLOCK=1"]);
    command.arg(binary("traced")).args(["steps", "300"]);
    let (scratch, _) = record(&command);
    let report = cali_json(&scratch, "waits t");
    assert_within(&report["clock"]["largest_offset"], 5.0, 8.0);
    assert_within(&report["clock"]["residual_error"], 2e-7, 0.05);
    // By the drifting clock it is 1.44 s.
    assert_within(
        &row(&report["critical_path"], "name", "solve")["time"],
        1.15,
        1.35,
    );
    assert_within(&report["kinds"]["late_sender"], 0.6, 1.0);
}

#[test]
fn a_killed_job_opens_and_shows_where_its_ranks_were() {
    let scratch = Scratch::default();
    let run = scratch.attempt(&mut recording("--trace -o t", &job(3, "traced", "killed")));
    assert_eq!(run.code, Some(128 + 9), "{run:?}");
    let report = cali_json(&scratch, "waits t");
    assert_eq!(report["collectives"], 5);
    let (notes, line) = (
        report["notes"].to_string(),
        line_of("tests/src/bin/traced.rs", "world.barrier"),
    );
    assert_says(&notes, "ranks 0-2: the run was killed");
    assert_says(&notes, "ranks 0,2: the trace ends inside MPI_Barrier at");
    assert_says(&notes, &line);
    let tree = cali_json(&scratch, "tree t");
    assert_eq!(row(&tree, "name", "MPI_Allreduce")["count"], 5.0);
    assert_within(&row(&tree, "name", "doomed")["max"], 0.5, 2.5);

    std::fs::remove_file(scratch.path("t/rank-2.trace")).unwrap();
    assert_says(
        &scratch.run(&mut cali("waits t")).stdout,
        "no data from rank 2",
    );
}

#[test]
fn every_kind_of_send_finds_its_receive() {
    let (scratch, _) = record(&job(3, "mpi_calls", "cases"));
    let report = cali_json(&scratch, "waits t");
    // Each rank makes one receive fail, by giving it too little room.
    assert_eq!(
        report["unmatched"],
        json!({"sends": 3, "receives": 3, "collectives": 0})
    );
    // On one host a wrong match would show as a message that arrives before it leaves.
    assert_eq!(report["clock"]["corrected"], 0);
    let (scratch, _) = record(&job(3, "mpi_calls", "threads"));
    assert_eq!(
        cali_json(&scratch, "waits t")["unmatched"],
        nothing_unmatched()
    );
}

#[test]
fn cali_record_reaches_a_second_host() {
    let hosts = Hosts::new();
    let launcher = hosts.mpirun();
    let mut command = Command::new(launcher.get_program());
    command.args(launcher.get_args().take_while(|&argument| argument != "-x"));
    let (scratch, _) = record(command.arg(binary("examples/ring")));
    let report = cali_json(&scratch, "waits t");
    assert_eq!(report["messages"], 22);
    assert_eq!(report["unmatched"], nothing_unmatched());
    assert_within(&report["clock"]["residual_error"], 2e-7, 0.1);
}

#[test]
fn a_rebuilt_program_is_not_misread() {
    let scratch = Scratch::default();
    let copy = scratch.path("copy");
    let install = |name| scratch.run(program("cp").arg(binary(name)).arg(&copy));
    install("examples/ring");
    scratch.run(&mut recording("--trace -o t", mpirun(2).arg(&copy)));
    install("traced");
    let report = cali_json(&scratch, "waits t");
    assert_says(&report["notes"].to_string(), "it was rebuilt after the run");
    assert_eq!(report["waits"][0]["source"], Value::Null);
}
