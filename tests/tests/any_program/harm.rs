//! A recorded program prints and ends as it does without `cali`.

use caliper_tests::{Scratch, program};

use crate::build::{compile, profile, record, then};

/// Returns the notes of its profile.
#[track_caller]
fn assert_undisturbed(flags: &str, case: &str, last_line: &str) -> String {
    let scratch = Scratch::default();
    let touchy = compile(&scratch, &format!("gcc -g -O1 {flags}"), "touchy.c");
    // A shell turns a signal into an exit code, as `cali` does.
    let mut command = program("sh");
    command
        .args(["-c", "\"$0\" $1; exit $?"])
        .arg(touchy)
        .arg(case);
    let plain = scratch.attempt(&mut command);
    assert_eq!(plain.stdout.lines().last(), Some(last_line), "{plain:?}");
    let recorded = scratch.attempt(&mut then(record("--frequency 1000 -o run.json"), &command));
    assert_eq!(
        (recorded.code, &recorded.stdout),
        (plain.code, &plain.stdout),
        "{recorded:?}"
    );
    let programs = recorded
        .stderr
        .lines()
        .filter(|it| !it.starts_with("cali: "));
    assert!(programs.eq(plain.stderr.lines()), "{recorded:?}");
    assert_eq!(scratch.files(), ["run.json", "touchy"]);
    profile(&scratch, "run.json").header.notes.join("\n")
}

#[test]
fn no_system_call_is_interrupted() {
    assert_undisturbed("", "poll", "interrupted 0, errno changed 0");
}

#[test]
fn the_programs_timers_and_signals_stay_its_own() {
    assert!(!assert_undisturbed("", "timers", "SIGURG came 1 time").contains("SIGURG"));
}

#[test]
fn a_handler_that_restores_the_one_before_it_ends_the_program() {
    assert!(assert_undisturbed("", "chain", "the default 1").contains("ended by SIGINT"));
}

#[test]
fn a_crash_handler_on_a_small_stack_still_recovers() {
    assert_undisturbed("", "recover", "recovered 100, same stack 1");
}

#[test]
fn descriptors_get_the_numbers_that_they_always_get() {
    assert_undisturbed("", "descriptors", "first 3, others 0");
}

#[test]
fn the_heap_holds_nothing_of_the_recorders() {
    assert_undisturbed("", "heap", "nearly empty 1");
}

#[test]
fn other_allocators_and_the_address_sanitizer_work() {
    for flags in [
        "-l:libjemalloc.so.2",
        "-l:libtcmalloc_minimal.so.4",
        "-fsanitize=address",
    ] {
        assert_undisturbed(flags, "allocate", "errno 0");
    }
}
