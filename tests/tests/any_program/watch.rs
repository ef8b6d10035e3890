//! `cali watch` on jobs that run until the test lets them end.

use std::process::Command;

use caliper_data::profile::column;
use caliper_tests::{Scratch, binary, cali, mpirun, wait_until};

use crate::build::{compile, profile, record, then, values};

/// Lets the job end even if `watch` fails.
fn while_running(scratch: &Scratch, job: &mut Command, watch: impl FnOnce()) {
    struct Stop<'a>(&'a Scratch);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            std::fs::write(self.0.path("stop"), "").unwrap();
        }
    }
    std::thread::scope(|threads| {
        threads.spawn(|| scratch.run(job));
        let _stop = Stop(scratch);
        watch();
    });
}

fn screen_with(scratch: &Scratch, text: &str) -> String {
    let mut screen = String::new();
    wait_until(|| {
        screen = scratch.attempt(&mut cali("watch")).stdout;
        screen.contains(text)
    });
    screen
}

#[test]
fn a_running_loop_shows_its_progress_and_gives_a_profile_of_a_window() {
    let scratch = Scratch::default();
    while_running(
        &scratch,
        record("-o run.json").arg(binary("resources")).arg("serve"),
        || {
            let screen = screen_with(&scratch, "step is at iteration");
            assert!(
                screen.contains("Whole run") && screen.contains("request  in main"),
                "{screen}"
            );
            scratch.run(&mut cali("watch --for 1s -o window.json"));
        },
    );
    let [window, whole] = ["window.json", "run.json"].map(|it| profile(&scratch, it));
    let [inside, all] = [&window, &whole].map(|it| values(it, "main/request", column::COUNT)[0]);
    assert!(0.0 < inside && inside < all, "{inside} of {all}");
    assert_eq!(values(&window, "main/warm up", column::TIME), [0.0]);
    assert!(!window.header.is_partial() && whole.lanes[0].status.as_ref().unwrap().place.is_none());
    assert_eq!(scratch.files(), ["run.json", "stop", "window.json"]);
}

#[test]
fn the_rank_that_a_hung_job_waits_for_is_named() {
    let scratch = Scratch::default();
    let program = compile(&scratch, "mpicc -g", "mpi/hang.c");
    while_running(
        &scratch,
        then(record("--io -o run.json"), &mpirun(3)).arg(program),
        || {
            let screen = screen_with(&scratch, "ranks 0-1: main/MPI_Barrier, for");
            assert!(screen.contains("rank 2: main/await_input"), "{screen}");
            screen_with(
                &scratch,
                "Rank 2 is the odd one out: the others wait in MPI.",
            );
            scratch.run(&mut cali("watch --for 1s -o window.json"));
        },
    );
    let lines = scratch
        .run(&mut cali("lines window.json --by function"))
        .stdout;
    assert!(
        lines.contains("await_input") && !lines.contains("MPI_Init"),
        "{lines}"
    );
    let summary = scratch.run(&mut cali("summary run.json")).stdout;
    assert!(
        summary.contains("Rank 0 does ") && !summary.contains("odd one"),
        "{summary}"
    );
}

#[test]
fn a_folder_without_a_job_gets_a_clear_error() {
    let scratch = Scratch::default();
    assert!(
        scratch
            .fail(&mut cali("watch"))
            .stderr
            .contains("no job in . answers")
    );
    assert!(
        scratch
            .fail(&mut cali("watch nowhere"))
            .stderr
            .contains("nowhere is not a folder")
    );
    assert!(scratch.files().is_empty());
}
