//! Real runs whose verdict is the same on a busy machine.

use std::process::{Command, Stdio};

use caliper_data::format::{self, Columns, Format};
use caliper_tests::{Scratch, binary, cali, cali_json, mpirun, program};
use serde_json::Value;

use crate::{assert_says, assert_silent_on, first_finding, screen};

const ALL_OUTPUTS: &str = "hatchet-region-profile(output=regions.json),\
    hatchet-sample-profile(output=samples.json),event-trace(output=trace),profile.mpi";

fn on_one_core(command: &mut Command) -> &mut Command {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let list = status.split_once("Cpus_allowed_list:").unwrap().1.trim();
    let core = list.split(|it: char| !it.is_ascii_digit()).next().unwrap();
    command.args(["-c", core]).arg(binary("planted"))
}

fn record(scratch: &Scratch, command: &mut Command) -> Value {
    scratch.run(command.env("CALI_CONFIG", ALL_OUTPUTS));
    cali_json(scratch, "summary regions.json")["shared_cores"].take()
}

#[test]
fn ranks_on_one_core_are_named_first_by_every_command() {
    let scratch = Scratch::default();
    let mut job = mpirun(3);
    on_one_core(job.arg("taskset")).args(["even-ranks", "0.4"]);
    assert_eq!(record(&scratch, &mut job)["cause"], "ranks");
    for command in [
        "summary regions.json",
        "summary samples.json",
        "summary trace",
        "imbalance regions.json",
        "diff regions.json trace",
        "activity samples.json",
        "waits trace",
        "whatif trace --speedup solve=2",
    ] {
        let screen = screen(&scratch, command);
        assert_says(first_finding(&screen), &["3 ranks share 1 "]);
        assert_silent_on(&screen, &["of it is for rank", "computes longest"]);
    }
    for command in ["top regions.json", "tree trace", "lines samples.json"] {
        assert_says(
            &scratch.run(&mut cali(command)).stderr,
            &["3 ranks share 1 "],
        );
    }
    screen(&scratch, "report trace -o report.html");
    assert_says(&scratch.read("report.html"), &["3 ranks share 1 "]);
}

#[test]
fn threads_that_the_launcher_binds_to_one_core_get_the_flag_that_frees_them() {
    let scratch = Scratch::default();
    let mut job = program("mpirun");
    job.args(["--allow-run-as-root", "-np", "1"]);
    job.arg(binary("planted")).args(["even-threads", "0.1"]);
    let shared = record(&scratch, job.env("RAYON_NUM_THREADS", "6"));
    assert_eq!(shared["cause"], "binding", "{shared}");
    for command in ["summary regions.json", "activity samples.json"] {
        let screen = screen(&scratch, command);
        assert_says(first_finding(&screen), &["6 threads are bound to "]);
        assert_says(&screen, &["--bind-to none"]);
    }
}

#[test]
fn threads_that_have_ended_still_count() {
    let scratch = Scratch::default();
    let mut job = program("taskset");
    on_one_core(&mut job).args(["ending-threads", "0.4"]);
    let shared = record(&scratch, &mut job);
    assert!(shared["share"].as_f64().unwrap() > 0.5, "{shared}");
}

#[test]
fn another_program_on_the_same_core_is_named() {
    let scratch = Scratch::default();
    let mut other = Command::new("taskset");
    on_one_core(&mut other).args(["one-thread", "60"]);
    let other = other.env_remove("CALI_CONFIG").stdin(Stdio::null());
    let mut other = other.spawn().unwrap();
    let mut job = program("taskset");
    on_one_core(&mut job).args(["one-thread", "0.4"]);
    let run = scratch.attempt(job.env("CALI_CONFIG", ALL_OUTPUTS));
    other.kill().unwrap();
    other.wait().unwrap();
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    let screen = screen(&scratch, "summary regions.json");
    assert_says(first_finding(&screen), &["Other programs took"]);
}

#[test]
fn a_stripped_programs_time_is_not_called_computation() {
    let scratch = Scratch::default();
    scratch.run(program("strip").args(["-o", "bare"]).arg(binary("planted")));
    let mut job = program(scratch.path("bare"));
    job.env("CALI_CONFIG", "hatchet-sample-profile(output=samples.json)");
    scratch.run(job.args(["one-thread", "1"]));
    // As on a quiet machine.
    let mut data = format::read(scratch.read("samples.json").as_bytes()).unwrap();
    data.header.cores = Default::default();
    let mut quiet = Vec::new();
    format::write(&mut quiet, &data, Format::JsonSplit, Columns::Ours).unwrap();
    std::fs::write(scratch.path("quiet.json"), quiet).unwrap();
    let summary = screen(&scratch, "summary quiet.json");
    assert_says(&summary, &["Unknown: the program has no symbols", "strip"]);
    let activity = cali_json(&scratch, "activity quiet.json");
    assert_eq!(activity["thread_gain"], Value::Null);
}
