//! Which processes are recorded, and what becomes of their results.

use std::process::Command;

use caliper_data::profile::Data;
use caliper_tests::{Hosts, Run, Scratch, binary, cali, mpirun, program};

use crate::build::{compile, paths, profile, record, then, values};

const C: &str = "gcc -g -O1";

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

fn record_family(scratch: &Scratch, case: &str) -> Run {
    let family = compile(scratch, C, "family.c");
    scratch.attempt(record("-o run.json").arg(family).arg(case))
}

/// On which ranks the path has samples.
#[track_caller]
fn sampled(profile: &Data, path: &str) -> Vec<bool> {
    let names: Vec<_> = path.split('/').collect();
    assert!(
        profile.header.tree.find(&names).is_some(),
        "{:#?}",
        paths(profile)
    );
    Vec::from_iter(
        values(profile, path, "time (inc)")
            .iter()
            .map(|&it| it > 0.0),
    )
}

#[test]
fn a_c_program_is_sampled_and_keeps_its_output_and_exit_code() {
    let scratch = Scratch::default();
    let plain = compile(&scratch, C, "plain.c");
    let run = scratch.attempt(record("-o run.json").arg(plain));
    assert_eq!((run.code, &*run.stdout), (Some(3), "solved\n"), "{run:?}");
    assert_eq!(scratch.files(), ["plain", "run.json"]);
    let profile = profile(&scratch, "run.json");
    assert!(!profile.header.is_partial());
    assert_eq!(sampled(&profile, "main/solve"), [true]);
}

#[test]
fn a_scripts_shell_and_helpers_stay_out_and_its_program_may_be_gone_by_the_end() {
    let scratch = Scratch::default();
    compile(&scratch, C, "plain.c");
    let script = shell("dirname a/b; sleep 0.1; env ./plain | tee log; rm log plain");
    scratch.run(&mut then(record("-o run.json"), &script));
    assert_eq!(scratch.files(), ["run.json"]);
    assert_eq!(
        sampled(&profile(&scratch, "run.json"), "main/solve"),
        [true]
    );
}

#[test]
fn a_program_that_is_replaced_during_its_run_keeps_its_names() {
    let scratch = Scratch::default();
    record_family(&scratch, "rebuilt");
    assert_eq!(
        sampled(&profile(&scratch, "run.json"), "main/before"),
        [true]
    );
}

#[test]
fn forked_workers_are_further_ranks_without_their_parents_samples() {
    let scratch = Scratch::default();
    assert_eq!(record_family(&scratch, "fork").code, Some(0));
    assert_eq!(scratch.files(), ["family", "run.json"]);
    let profile = profile(&scratch, "run.json");
    assert_eq!(
        sampled(&profile, "main/before"),
        [true, false, false, false]
    );
    assert_eq!(
        sampled(&profile, "main/in_child"),
        [false, true, true, true]
    );
}

#[test]
fn exec_loses_nothing_before_or_after_it() {
    let scratch = Scratch::default();
    assert_eq!(record_family(&scratch, "exec").code, Some(0));
    let [before, after] = ["run.json", "run.2.json"].map(|it| profile(&scratch, it));
    assert_eq!(sampled(&before, "main/before"), [true]);
    assert_eq!(sampled(&after, "main/after"), [true]);
    assert!(!before.header.is_partial());
}

#[test]
fn another_program_that_it_starts_gets_a_profile_of_its_own() {
    let scratch = Scratch::default();
    compile(&scratch, C, "plain.c");
    let run = record_family(&scratch, "system");
    assert_eq!(run.stdout, "a\nsolved\nb\n");
    assert_eq!(
        scratch.files(),
        ["family", "plain", "run.2.json", "run.json"]
    );
    assert_eq!(
        sampled(&profile(&scratch, "run.2.json"), "main/solve"),
        [true]
    );
}

#[test]
fn a_process_whose_first_thread_leaves_ends_with_its_last() {
    let scratch = Scratch::default();
    let run = record_family(&scratch, "pthread_exit");
    assert_eq!((run.code, &*run.stdout), (Some(0), "last\n"), "{run:?}");
    assert_eq!(
        sampled(&profile(&scratch, "run.json"), "last_thread/after"),
        [true]
    );
}

#[test]
fn a_thread_that_blocks_all_signals_is_sampled() {
    let scratch = Scratch::default();
    record_family(&scratch, "masked");
    assert_eq!(
        sampled(&profile(&scratch, "run.json"), "last_thread/after"),
        [true]
    );
}

#[test]
fn a_stack_overflow_or_a_kill_leaves_a_partial_profile() {
    for (case, code, note) in [("overflow", 139, "SIGSEGV"), ("killed", 137, "snapshot")] {
        let scratch = Scratch::default();
        let run = record_family(&scratch, case);
        assert_eq!(run.code, Some(code), "{run:?}");
        let profile = profile(&scratch, "run.json");
        assert!(profile.header.is_partial() && profile.header.notes.concat().contains(note));
        assert_eq!(sampled(&profile, "main/before"), [true]);
    }
}

#[test]
fn cali_may_stand_before_or_after_the_launcher() {
    let scratch = Scratch::default();
    let family = compile(&scratch, C, "family.c");
    let mut before = then(record("-o before.json"), &mpirun(3));
    let mut after = then(mpirun(3), &record("-o after.json"));
    let mut unnamed = then(mpirun(3), &record(""));
    for (command, file) in [
        (&mut before, "before"),
        (&mut after, "after"),
        (&mut unnamed, "cali-profile.1"),
    ] {
        let run = scratch.run(command.arg(&family).arg("started"));
        assert_eq!(
            run.stderr
                .matches(&format!("recorded {file}.json;"))
                .count(),
            1,
            "{run:?}"
        );
        let profile = profile(&scratch, &format!("{file}.json"));
        assert_eq!(sampled(&profile, "main/after"), [true; 3]);
    }
    assert_eq!(scratch.files().len(), 4, "{:?}", scratch.files());
    assert!(
        scratch
            .fail(&mut after)
            .stderr
            .contains("after.json exists")
    );
}

#[test]
fn an_annotated_rust_job_has_one_profile_with_cali_after_the_launcher() {
    let scratch = Scratch::default();
    scratch.run(then(mpirun(2), &record("-o run.json")).arg(binary("examples/ring")));
    assert_eq!(scratch.files(), ["run.json"]);
    let profile = profile(&scratch, "run.json");
    assert_eq!(values(&profile, "main", "count"), [1.0; 2]);
    assert!(profile.header.activity.is_none());
}

#[test]
fn the_library_reaches_a_second_host_even_from_a_script() {
    let (hosts, scratch) = (Hosts::new(), Scratch::default());
    let family = compile(&scratch, C, "family.c");
    let launcher = hosts.mpirun();
    for (file, keeps_x) in [("with.json", true), ("without.json", false)] {
        let words = launcher.get_args().take_while(|&it| keeps_x || it != "-x");
        let words = Vec::from_iter(words.map(|word| word.to_str().unwrap()));
        let script = format!("timeout {} {} started", words.join(" "), family.display());
        scratch.run(&mut then(record(&format!("-o {file}")), &shell(&script)));
        assert_eq!(sampled(&profile(&scratch, file), "main/after"), [true; 2]);
    }
}

#[test]
fn the_samples_of_a_killed_cali_make_a_profile_later() {
    let scratch = Scratch::default();
    compile(&scratch, C, "plain.c");
    let script = shell("./plain; kill -9 $PPID");
    scratch.attempt(&mut then(record("-o run.json"), &script));
    let mut files = scratch.files().into_iter();
    let folder = files.find(|it| it.ends_with(".samples")).unwrap();
    scratch.run(&mut cali(&format!("merge {folder} -o run.json")));
    assert_eq!(
        sampled(&profile(&scratch, "run.json"), "main/solve"),
        [true]
    );
}

#[test]
fn a_program_that_cannot_be_recorded_is_named_before_it_runs() {
    let scratch = Scratch::default();
    compile(&scratch, "gcc -static", "plain.c");
    let mut command = program("sh");
    command.args(["-c", "\"$0\" record -- env ./plain 2>&1"]);
    let run = scratch.attempt(command.arg(binary("cali")));
    let lines = Vec::from_iter(run.stdout.lines());
    assert!(lines[0].contains("./plain cannot be recorded, since it is statically linked"));
    assert_eq!((lines[1], run.code), ("solved", Some(3)));

    let run = scratch.fail(record("").arg("./missing"));
    assert!(run.code == Some(127) && run.stderr.contains("cannot run ./missing"));
    assert_eq!(scratch.files(), ["plain"]);
}
