use std::time::Instant;

use caliper_data::trace::Block;
use caliper_tests::{Hosts, cali_json, edit_blocks, repository, retime_slow_ring};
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

/// The time of a region on one rank, by the profile, which is counted apart from the events.
fn time_on(scratch: &Scratch, rank: u32, name: &str) -> f64 {
    let rows = cali_json(scratch, &format!("top t --rank {rank} -n 0"));
    number(&row(&rows, "name", name)["value"])
}

#[test]
fn the_ring_has_275_messages_and_its_slow_one_is_explained() {
    let (scratch, run) = record(&job(25, "examples/ring", "--slow"));
    assert_eq!(run.stdout, "the token went round 25 ranks 11 times\n");
    retime_slow_ring(&scratch, "t", 25);
    let report = cali_json(&scratch, "waits t");
    assert_eq!(
        (&report["messages"], &report["unmatched"]),
        (&json!(275), &nothing_unmatched())
    );
    let cause = row(&report["causes"], "name", "dawdle");
    assert_eq!(cause["rank"], 12);
    // The other 24 ranks wait 200 ms for it, and the last six rounds of 5 ms may be traced to it.
    assert_within(&cause["time"], 24.0 * 0.2, 25.0 * 0.23);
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
    let waits = report["waits"].as_array().unwrap();
    for (kind, rank, function, region, late_rank, cause) in [
        ("late_sender", 1, "MPI_Mprobe", "fetch", 0, "prepare"),
        ("late_receiver", 0, "MPI_Ssend", "main", 2, "dawdle"),
        ("collective", 0, "MPI_Allreduce", "main", 2, "solve"),
    ] {
        let is_it = |wait: &&Value| wait["rank"] == rank && wait["function"] == function;
        let wait = waits.iter().find(is_it).unwrap();
        assert_eq!(
            json!([
                wait["kind"],
                wait["name"],
                wait["cause"]["rank"],
                wait["cause"]["name"]
            ]),
            json!([kind, region, late_rank, cause])
        );
        assert_within(
            &wait["time"],
            0.199,
            1.01 * time_on(&scratch, rank, function),
        );
    }
    let line = line_of("tests/src/bin/traced.rs", "receive_vec");
    let probe = row(&report["waits"], "function", "MPI_Mprobe");
    assert!(
        probe["source"].as_str().unwrap().ends_with(&line),
        "{probe}"
    );

    let solving = time_on(&scratch, 2, "solve");
    let solve = row(&report["critical_path"], "name", "solve");
    assert_eq!(solve["ranks"], json!([2]));
    assert_within(&solve["time"], 0.99 * solving, 1.01 * solving);

    // A rank's useful time has its regions, and at most all in which it does not wait.
    let (elapsed, longest) = (
        number(&report["elapsed"]),
        time_on(&scratch, 2, "dawdle") + solving,
    );
    let least = (time_on(&scratch, 0, "prepare") + longest) / 3.0;
    let most = elapsed - number(&report["waiting"]) / 3.0;
    let balance = &report["efficiency"]["load_balance"];
    assert_within(balance, 0.99 * least / elapsed, 1.01 * most / longest);
}

#[test]
fn a_prediction_follows_the_rank_that_sets_the_pace() {
    let (slow, _) = record(&job(2, "traced", "steps 200"));
    let (writing, solving) = (time_on(&slow, 0, "write"), time_on(&slow, 1, "solve"));
    let prediction = cali_json(&slow, "whatif t --speedup solve=8");
    let report = cali_json(&slow, "waits t");
    let elapsed = number(&report["elapsed"]);
    assert_within(&prediction["recorded"], 0.99 * solving, 1.01 * elapsed);
    // Rank 0's writing sets the pace now. At worst, the ranks take turns at all that is left.
    let left = 2.0 * elapsed - number(&report["waiting"]) - solving * 7.0 / 8.0;
    assert_within(&prediction["predicted"], 0.99 * writing, 1.01 * left);
    let in_vain = cali_json(&slow, "whatif t -s write=8");
    assert_within(&in_vain["predicted"], 0.99 * solving, 1.01 * elapsed);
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
    let mut command = job(1, "traced", "steps 200");
    command.args([":", "-np", "1", "env", "SKEW_THE_CLOCK=20"]);
    command.arg(binary("traced")).args(["steps", "200"]);
    let start = Instant::now();
    let (scratch, run) = record(&command);
    let whole = start.elapsed().as_secs_f64();
    let report = cali_json(&scratch, "waits t");
    assert_within(&report["clock"]["residual_error"], 2e-7, whole);
    let error = 2.0 * number(&report["clock"]["residual_error"]);
    let offset = &report["clock"]["largest_offset"];
    assert_within(offset, 5.0 - error, 5.0 + whole / 5.0 + error);
    // By the drifting clock it is a fifth longer.
    let solving: f64 = run.stdout.trim().parse().unwrap();
    let elapsed = number(&report["elapsed"]);
    let solve = row(&report["critical_path"], "name", "solve");
    let waited = number(&report["kinds"]["late_sender"]);
    assert_within(&solve["time"], 0.0, 1.01 * solving + error);
    assert_within(&report["elapsed"], 0.8 - error, whole);
    assert!(0.0 < waited && waited < elapsed, "{report}");
}

#[test]
fn a_killed_job_opens_and_shows_where_its_ranks_were() {
    let scratch = Scratch::default();
    let start = Instant::now();
    let run = scratch.attempt(&mut recording("--trace -o t", &job(3, "traced", "killed")));
    let whole = start.elapsed().as_secs_f64();
    assert_eq!(run.code, Some(128 + 9), "{run:?}");
    let report = cali_json(&scratch, "waits t");
    assert_eq!(report["collectives"], 5);
    let (notes, line) = (
        report["notes"].to_string(),
        line_of("tests/src/bin/traced.rs", "world.barrier"),
    );
    assert_says(&notes, ": the run was killed");
    assert_says(&notes, "ranks 0,2: the trace ends inside MPI_Barrier at");
    assert_says(&notes, &line);
    assert_says(&notes, "and waited for rank 1");
    let stuck = row(&report["waits"], "function", "MPI_Barrier");
    assert_eq!(
        (&stuck["returned"], &stuck["cause"]["rank"]),
        (&json!(false), &json!(1))
    );
    let tree = cali_json(&scratch, "tree t");
    assert_eq!(row(&tree, "name", "MPI_Allreduce")["count"], 5.0);
    assert_within(&row(&tree, "name", "doomed")["max"], 0.199, whole);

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
    assert_eq!(report["unmatched"], nothing_unmatched());
    // On one host a wrong match would show as a message that arrives before it leaves.
    assert_eq!(report["clock"]["corrected"], 0);
    let (scratch, _) = record(&job(3, "mpi_calls", "threads"));
    assert_eq!(
        cali_json(&scratch, "waits t")["unmatched"],
        nothing_unmatched()
    );
}

/// The cases are in `c/lateness.c`.
#[test]
fn odd_ways_to_wait_are_all_found() {
    let (scratch, _) = record(&job(2, "mpi_calls", "lateness"));
    let report = cali_json(&scratch, "waits t");
    assert_eq!(report["unmatched"], nothing_unmatched());
    assert_eq!(report["clock"]["corrected"], 0);
    for (case, function, kind) in [
        ("freed_receive", "MPI_Recv", "late_sender"),
        ("cancelled_and_freed", "MPI_Recv", "late_sender"),
        ("truncated_receive", "MPI_Recv", "late_sender"),
        ("persistent_synchronous", "MPI_Wait", "late_receiver"),
        ("reversed_scan", "MPI_Scan", "collective"),
        ("joined_groups", "MPI_Intercomm_create", "collective"),
        ("joined_groups", "MPI_Intercomm_merge", "collective"),
        ("joined_groups", "MPI_Comm_create_group", "collective"),
        ("crossed_communicators", "MPI_Recv", "late_sender"),
    ] {
        let is_it = |wait: &Value| {
            let found = json!([wait["rank"], wait["name"], wait["function"], wait["kind"]]);
            found == json!([0, case, function, kind]) && number(&wait["time"]) > 0.01
        };
        let waits = &report["waits"];
        assert!(
            waits.as_array().unwrap().iter().any(is_it),
            "{case} {function}: {waits:#}"
        );
    }
}

#[test]
fn a_file_that_is_cut_short_is_called_that_by_every_command() {
    let (scratch, _) = record(&job(2, "examples/ring", ""));
    let cut = |rank: u32, length: u64| {
        let path = scratch.path(&format!("t/rank-{rank}.trace"));
        let file = std::fs::File::options().write(true).open(path).unwrap();
        file.set_len(length).unwrap();
    };
    let assert_all_say = |words: &str, succeeds: bool| {
        for command in [
            "waits t",
            "whatif t -s main=2",
            "export t --to paje -o out.paje",
            "report t -o t.html",
            "summary t",
            "tree t",
            "merge t -o merged.json",
        ] {
            let run = scratch.attempt(&mut cali(command));
            let told = run.stdout + &run.stderr;
            assert_says(&told, words);
            let is_misleading = told.contains("no file was found") || told.contains("entered");
            assert!(
                (run.code == Some(0)) == succeeds && !is_misleading,
                "{command}: {told}"
            );
        }
        assert_says(&scratch.fail(&mut cali("tasks t")).stderr, words);
    };
    for length in [200, 0] {
        cut(1, length);
        assert_all_say("no data from rank 1: the file is cut short", true);
    }
    for length in [200, 0] {
        cut(0, length);
        assert_all_say("the trace is cut short before its first event", false);
    }
    assert_says(
        &scratch.fail(&mut cali("top t/rank-0.trace")).stderr,
        "is cut short",
    );
}

#[test]
fn cali_record_reaches_a_second_host() {
    let hosts = Hosts::new();
    let launcher = hosts.mpirun();
    let mut command = Command::new(launcher.get_program());
    command.args(launcher.get_args().take_while(|&argument| argument != "-x"));
    let start = Instant::now();
    let (scratch, _) = record(command.arg(binary("examples/ring")));
    let whole = start.elapsed().as_secs_f64();
    // The library asks the kernel for the host's name, which takes privileges to change.
    edit_blocks(&scratch.path("t/rank-1.trace"), |block, _| {
        if let Block::Process(process) = block {
            process.host = "second".to_owned();
        }
    });
    let report = cali_json(&scratch, "waits t");
    assert_eq!(report["messages"], 22);
    assert_eq!(report["unmatched"], nothing_unmatched());
    assert_within(&report["clock"]["residual_error"], 2e-7, whole);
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
