//! The recorder's memory is bounded, and a cap that strikes is reported when the run ends.

use super::*;

const STEPS: &str = "region_profile.iterations.json";

#[test]
fn an_iteration_has_rows_only_for_the_paths_that_it_visits() {
    let scratch = Scratch::default();
    scratch.run(&mut alone(
        "runtime-profile(per_iteration)",
        "process-rare-regions",
    ));
    let steps = rows(&scratch, STEPS);
    assert_eq!(steps.paths(), ["main", "main/open", "main/open/advance"]);
    assert_eq!(steps.values("main/open/advance", "count"), [1.0; 5]);
}

#[test]
fn iterations_that_visit_many_paths_are_summed_in_blocks() {
    let scratch = Scratch::default();
    let run = scratch.run(&mut alone(
        "runtime-profile(per_iteration)",
        "process-wide-steps",
    ));
    assert!(run.stderr.contains("per_iteration reached"), "{run:?}");
    assert_eq!(
        rows(&scratch, STEPS).values("main/open/r7", "count"),
        [2.0; 28]
    );
}

#[test]
fn a_cap_on_other_ranks_is_reported_once_with_the_events_of_all() {
    let scratch = Scratch::default();
    let config = "event-trace(output=t),trace.limit=100kB";
    let told = scratch.run(&mut job(3, config, "process-hot-ranks")).stderr;
    assert_eq!(told.lines().count(), 1, "{told}");
    assert!(
        told.contains("size cap on ranks 1-2, first after"),
        "{told}"
    );
    let before = told.split(" later events").next().unwrap();
    let dropped: u32 = before.rsplit(' ').next().unwrap().parse().unwrap();
    let analysis = scratch.attempt(&mut cali("waits t"));
    let said = analysis.stdout + &analysis.stderr;
    assert!(said.contains(&format!("{dropped} events")), "{told}{said}");
}

#[test]
fn a_trace_that_was_deleted_during_the_run_is_reported() {
    let run = Scratch::default().run(&mut alone("event-trace(output=t)", "process-delete-trace"));
    assert!(run.stderr.contains("was deleted during the run"), "{run:?}");
}
