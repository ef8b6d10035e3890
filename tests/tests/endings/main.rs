//! However a program or a job ends, what it recorded is written and nothing hangs.

mod jobs;
mod limits;
mod processes;
mod record;
mod running;
mod signals;

use std::process::{Command, Stdio};

use caliper_tests::{Rows, Scratch, binary, cali, mpirun, program, wait_until};

const PROFILE: &str = "hatchet-region-profile";
const FILE: &str = "region_profile.json";
/// Open MPI otherwise gives the ranks one second to save, however busy the machine is.
const KILL_DELAY: &str = "OMPI_MCA_odls_base_sigkill_timeout";

fn alone(config: &str, scenario: &str) -> Command {
    let mut command = program(binary("endings"));
    command.env("CALI_CONFIG", config).arg(scenario);
    command
}

fn job(ranks: usize, config: &str, scenario: &str) -> Command {
    let mut command = mpirun(ranks);
    command
        .env("CALI_CONFIG", config)
        .arg(binary("endings"))
        .arg(scenario);
    command
}

fn rows(scratch: &Scratch, name: &str) -> Rows {
    Rows::parse(&scratch.read(name))
}

fn notes(rows: &Rows) -> &str {
    rows.file["caliper-rs.notes"].as_str().unwrap_or("")
}

fn snapshot_folder(scratch: &Scratch) -> Option<String> {
    scratch
        .files()
        .into_iter()
        .find(|name| name.ends_with(".snapshots"))
}

#[test]
fn with_no_configuration_nothing_is_recorded() {
    let scratch = Scratch::default();
    for mut command in [
        program(binary("endings")),
        alone("", "return"),
        alone("off", "return"),
    ] {
        assert_eq!(scratch.run(command.arg("return")).stderr, "");
    }
    assert!(scratch.files().is_empty());
}

#[test]
fn a_profile_carries_the_facts_of_its_run() {
    let scratch = Scratch::default();
    let config = "runtime-profile(output=runs/%size%-%mpi.world.size%),snapshot_interval=0.001";
    scratch.run(alone(config, "change-folder").env("RUST_LOG", "error"));
    let profile = rows(&scratch, "runs/30-1.json");
    assert_eq!(profile.paths(), ["main", "main/open", "main/work"]);
    for key in ["command", "host", "starttime", "build.profile", "clock"] {
        assert!(!profile.file[key].as_str().unwrap().is_empty(), "{key}");
    }
    let numbers = ["mpi.world.size", "threads", "caliper-rs.format", "size"]
        .map(|key| profile.file[key].as_u64());
    assert_eq!(numbers, [1, 1, 1, 30].map(Some));
    assert_eq!(std::fs::read_dir(scratch.path("runs")).unwrap().count(), 1);
}

#[test]
fn mistakes_stop_the_program_before_it_starts() {
    let scratch = Scratch::default();
    std::fs::write(scratch.path("file"), "").unwrap();
    for (config, expected) in [
        ("runtime-reprot", "did you mean runtime-report?"),
        ("runtime-profile(output=file/run.json)", "cannot write"),
        ("runtime-profile(output=.)", "cannot write"),
        ("runtime-report,spot,output=both.cali", "would both write"),
    ] {
        let run = scratch.fail(&mut alone(config, "return"));
        assert!(
            run.code == Some(2) && run.stdout.is_empty() && run.stderr.contains(expected),
            "{run:?}"
        );
    }
    let run = scratch.fail(&mut job(4, "runtime-reprot", "mpi-plain"));
    assert!(
        run.stderr.contains("did you mean") && run.stdout.is_empty(),
        "{run:?}"
    );
    let help = scratch.run(&mut alone("help", "return")).stdout;
    assert!(help.contains("exclude_regions") && help.starts_with("CALI_CONFIG"));
    let run = scratch.run(&mut alone("runtime-report,profile.cuda", "return"));
    assert!(run.stderr.contains("profile.cuda") && run.stderr.contains("  work"));
    assert_eq!(scratch.files(), ["file"]);
}

#[test]
fn a_run_that_records_nothing_says_so() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut alone("runtime-profile,include_regions=typo", "return"));
    assert!(run.stderr.contains("no region was recorded") && scratch.files().is_empty());
}

#[test]
fn a_panic_and_an_exit_keep_the_open_regions_and_the_exit_code() {
    for (scenario, code, note) in [
        ("panic", 101, "panicked"),
        ("exit", 3, "exit"),
        ("exit-on-a-thread", 3, "exit"),
    ] {
        let scratch = Scratch::default();
        assert_eq!(scratch.fail(&mut alone(PROFILE, scenario)).code, Some(code));
        let profile = rows(&scratch, FILE);
        assert_eq!(profile.values("main/open", "count"), [1.0]);
        assert!(profile.values("main", "time (inc)")[0] >= 0.005 && notes(&profile).contains(note));
        assert_eq!(profile.file["threads"], 1);
        assert_eq!(scratch.files(), [FILE]);
    }
}

#[test]
fn a_thread_that_holds_stderr_does_not_block_the_report() {
    let run = Scratch::default().run(&mut alone("runtime-report", "hold-stderr"));
    assert!(run.stderr.contains("  work"));
}

#[test]
fn a_rank_that_aborts_saves_its_profile_first() {
    let scratch = Scratch::default();
    assert_eq!(
        scratch.fail(&mut job(2, PROFILE, "mpi-abort")).code,
        Some(7)
    );
    let saved = rows(
        &scratch,
        &format!("{}/rank-1.json", snapshot_folder(&scratch).unwrap()),
    );
    assert!(notes(&saved).contains("rank 1 called MPI_Abort"));
}

#[test]
fn a_tilde_is_the_home_folder_and_an_unknown_placeholder_is_named() {
    let scratch = Scratch::default();
    let mut command = alone(
        "\u{feff}runtime-profile(output=~/r-%sise%.json)\r\n",
        "return",
    );
    assert!(
        scratch
            .run(command.env("HOME", scratch.path("home")))
            .stderr
            .contains("\"sise\"")
    );
    assert!(scratch.path("home/r-%sise%.json").exists());
}

#[test]
fn a_full_disk_gives_a_message_and_the_report() {
    let run = Scratch::default().run(&mut alone("runtime-profile(output=/dev/full)", "return"));
    assert!(
        run.stderr.contains("No space left") && run.stderr.contains("  work"),
        "{run:?}"
    );
}

#[test]
fn reports_are_added_to_their_file_unless_told_otherwise() {
    let scratch = Scratch::default();
    for (options, reports) in [("", 1), ("", 2), (",output.append=false", 1)] {
        scratch.run(&mut alone(
            &format!("runtime-report(output=log.txt{options})"),
            "return",
        ));
        assert_eq!(scratch.read("log.txt").matches("Path").count(), reports);
    }
}
