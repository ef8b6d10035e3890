//! A signal leaves the profile so far, and ends the program as it would without the library.

use caliper_tests::{Run, cali_json};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGKILL, SIGSEGV, SIGTERM};

use super::running::Running;
use super::*;

fn signalled(config: &str, scenario: &str, signal: i32) -> (Scratch, Run) {
    let scratch = Scratch::default();
    let running = Running::until_ready(&scratch, &mut alone(config, scenario), 1);
    let process = running.processes[0];
    let run = running.end_with(signal, process);
    (scratch, run)
}

fn left_alone(command: &mut Command) -> (Scratch, Run) {
    let scratch = Scratch::default();
    let run = Running::until_ready(&scratch, command, 0).wait();
    (scratch, run)
}

#[track_caller]
fn assert_ended_by((scratch, run): &(Scratch, Run), signal: i32, cause: &str) {
    assert_eq!(run.code, Some(-signal), "{run:?}");
    assert!(!run.stdout.contains("woken"), "{run:?}");
    let profile = rows(scratch, FILE);
    assert_eq!(profile.values("main/open", "count"), [1.0]);
    assert!(profile.values("main/work", "time")[0] >= 0.005);
    assert_eq!(profile.file["partial"], true);
    assert!(notes(&profile).contains(cause), "{}", notes(&profile));
}

#[test]
fn being_told_to_stop_leaves_a_partial_profile_and_the_same_status() {
    for (signal, name) in [(SIGINT, "SIGINT"), (SIGTERM, "SIGTERM"), (SIGHUP, "SIGHUP")] {
        let ended = signalled("runtime-profile,runtime-report", "signal-wait", signal);
        assert_ended_by(&ended, signal, &format!("ended by {name} in main/open"));
        assert_eq!(ended.0.files(), [FILE]);
        assert!(ended.1.stderr.contains("  work"));
    }
}

#[test]
fn a_crash_leaves_a_partial_profile_and_the_same_status() {
    for (scenario, signal, cause) in [
        ("abort", SIGABRT, "SIGABRT in main/open"),
        ("abort-handled", SIGABRT, "SIGABRT in main/open"),
        ("double-free", SIGABRT, "SIGABRT in main/open"),
        ("null", SIGSEGV, "SIGSEGV in main/open"),
        ("bus", SIGBUS, "SIGBUS in main/open"),
        ("illegal", SIGILL, "SIGILL in main/open"),
        ("divide", SIGFPE, "SIGFPE in main/open"),
        ("overflow", SIGABRT, "SIGABRT in main/open"),
        ("overflow-on-a-thread", SIGABRT, "SIGABRT"),
    ] {
        let scenario = format!("signal-{scenario}");
        let (_, without) = left_alone(&mut alone("off", &scenario));
        assert_eq!(without.code, Some(-signal), "{scenario}");
        let ended = left_alone(&mut alone(PROFILE, &scenario));
        assert_ended_by(&ended, signal, cause);
        let overflowed = ended.1.stderr.contains("overflowed its stack");
        assert_eq!(overflowed, scenario.contains("overflow"));
    }
}

#[test]
fn traces_and_samples_are_closed_too() {
    let config = "event-trace(output=t),sample-profile";
    let (scratch, run) = signalled(config, "signal-wait", SIGTERM);
    assert_eq!(run.code, Some(-SIGTERM));
    assert_eq!(scratch.files(), ["sample_profile.json", "t"]);
    for result in scratch.files() {
        let run = scratch.run(&mut cali(&format!("tree {result}")));
        assert!(run.stderr.contains("SIGTERM in main/open"), "{run:?}");
    }
    let waits = scratch.run(&mut cali("waits t"));
    assert!((waits.stdout + &waits.stderr).contains("the trace is partial"));
    assert!(
        cali_json(&scratch, "tree t")
            .to_string()
            .contains("main/open")
    );
}

#[test]
fn a_program_that_handles_or_ignores_a_signal_gets_its_whole_profile() {
    let mut ignoring = program("nohup");
    ignoring.arg(binary("endings")).arg("signal-ignored");
    for (scratch, run) in [
        signalled(PROFILE, "signal-handled", SIGINT),
        signalled(PROFILE, "signal-handled-from-the-start", SIGINT),
        left_alone(&mut alone(PROFILE, "signal-recover")),
        left_alone(ignoring.env("CALI_CONFIG", PROFILE)),
    ] {
        assert_eq!(run.code, Some(0), "{run:?}");
        let profile = rows(&scratch, FILE);
        assert!(profile.file["partial"].is_null() && !notes(&profile).contains("SIG"));
        assert_eq!(scratch.files(), [FILE]);
    }
}

#[test]
fn a_handler_that_ends_the_program_leaves_one_profile() {
    for scenario in ["signal-chained", "signal-once"] {
        let ended = signalled(PROFILE, scenario, SIGINT);
        assert_ended_by(&ended, SIGINT, "SIGINT");
        assert_eq!(ended.0.files(), [FILE]);
    }
    for scenario in ["signal-exit-in-handler", "signal-_exit-in-handler"] {
        let (scratch, run) = signalled(PROFILE, scenario, SIGINT);
        assert_eq!(run.code, Some(5));
        assert_eq!(rows(&scratch, FILE).values("main/open", "count"), [1.0]);
    }
}

#[test]
fn a_signal_inside_the_allocator_or_our_locks_loses_nothing() {
    for scenario in ["signal-heap-busy", "signal-locks-busy"] {
        assert_ended_by(&signalled(PROFILE, scenario, SIGTERM), SIGTERM, "SIGTERM");
    }
}

#[test]
fn a_crash_that_keeps_the_allocator_locked_still_ends_the_program() {
    let (_, run) = left_alone(&mut alone(PROFILE, "signal-heap-locked"));
    assert_eq!(run.code, Some(-SIGSEGV));
}

#[test]
fn a_thread_that_exits_meanwhile_does_not_change_the_status() {
    let ended = left_alone(&mut alone(PROFILE, "signal-racing-exit"));
    assert_ended_by(&ended, SIGTERM, "SIGTERM");
}

#[test]
fn a_young_program_that_is_killed_outright_leaves_a_snapshot() {
    let scratch = Scratch::default();
    let running = Running::until_ready(&scratch, &mut alone(PROFILE, "signal-wait"), 1);
    let snapshot = || Some(format!("{}/rank-0.json", snapshot_folder(&scratch)?));
    wait_until(|| snapshot().is_some_and(|file| scratch.path(&file).exists()));
    let process = running.processes[0];
    running.end_with(SIGKILL, process);
    let profile = rows(&scratch, &snapshot().unwrap());
    assert!(profile.file["elapsed"].as_f64().unwrap() < 59.0);
}
