//! Which processes are recorded, and what becomes of their results.

use caliper_tests::Scratch;

use crate::build::{compile, paths, profile, record, then, values};

#[test]
fn a_c_program_is_sampled_and_keeps_its_output_and_exit_code() {
    let scratch = Scratch::default();
    let plain = caliper_tests::program(compile(&scratch, "gcc -g -O2", "plain.c"));
    let run = scratch.attempt(&mut then(record("-o run.json"), &plain));
    assert_eq!((run.code, &*run.stdout), (Some(3), "solved\n"), "{run:?}");
    assert_eq!(scratch.files(), ["plain", "run.json"]);
    let profile = profile(&scratch, "run.json");
    assert!(!profile.header.is_partial());
    assert!(paths(&profile).contains(&"main/solve".to_owned()));
    assert!(values(&profile, "main/solve", "samples")[0] > 0.0);
}
