//! Stacks reach `main` from anywhere, and taking them holds no program up.

use caliper_tests::{Scratch, program};

use crate::build::{compile, paths, profile, record};
use crate::names::{assert_paths, sampled};

/// Only the first has debug information.
fn compile_plugins(scratch: &Scratch) {
    for (name, flags) in [("first", "-g -DROOM=200"), ("second", "-DROOM=900")] {
        let compiler = format!("gcc -O2 -shared -fPIC -DWORK={name} {flags}");
        let built = compile(scratch, &compiler, "plugin.c");
        scratch.run(program("mv").arg(built).arg(format!("lib{name}.so")));
    }
}

#[test]
fn stacks_pass_signals_realigned_frames_and_libraries_that_share_an_address() {
    let scratch = Scratch::default();
    compile_plugins(&scratch);
    for flags in ["", "-no-pie -fno-pie"] {
        compile(&scratch, &format!("gcc -g -O2 {flags}"), "frames.c");
        let profile = sampled(&scratch, "frames");
        let expected = [
            "main/signalled/handler",
            "main/asks_the_time/clock_gettime",
            "main/realigned/inner/usleep",
            "main/loads/first/hidden",
            "main/loads/second/hidden",
        ];
        assert_paths(&profile, &expected);
        let own = [
            "handler",
            "clock_gettime",
            "inner",
            "realigned",
            "hidden",
            "first",
            "second",
        ];
        for path in paths(&profile) {
            assert!(
                !own.iter().any(|it| path.starts_with(it)),
                "{path} is cut short"
            );
        }
    }
}

/// `STRESS_RUNS` sets how often.
#[test]
fn exceptions_and_the_loader_survive_dense_sampling() {
    let scratch = Scratch::default();
    compile_plugins(&scratch);
    let built = compile(&scratch, "g++ -g -O1 -pthread", "loader_race.cpp");
    for run in 0..std::env::var("STRESS_RUNS").map_or(3, |runs| runs.parse().unwrap()) {
        let mut command = record(&format!("--sample --frequency 1000 -o {run}.json"));
        assert_eq!(scratch.run(command.arg(&built)).stdout, "done\n");
        let found = paths(&profile(&scratch, &format!("{run}.json")));
        assert!(
            found.contains(&"throws/__cxa_throw".to_owned()),
            "{found:#?}"
        );
    }
}
