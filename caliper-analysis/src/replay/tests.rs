use super::*;
use crate::trace::fixture::*;
use crate::trace::tests::loaded;

/// Microseconds.
fn predicted(job: &[Script], region: &str, factor: f64) -> u64 {
    let trace = loaded(job);
    let mut speedups = Speedups::none(&trace);
    speedups.add(&trace, region, factor).unwrap();
    (run(&trace, &Needs::observed(&trace), &speedups).elapsed * 1e6).round() as u64
}

#[test]
fn a_gain_ends_where_another_rank_becomes_the_slowest() {
    let mut job = Script::job(2);
    job[0]
        .enter("slow")
        .work("inner", 400)
        .call("MPI_Allreduce", 420, &[collective(None)])
        .leave();
    job[1]
        .work("other", 150)
        .call("MPI_Allreduce", 420, &[collective(None)]);
    assert_eq!(predicted(&job, "slow", 1.0), 420);
    assert_eq!(predicted(&job, "slow", 2.0), 220);
    assert_eq!(predicted(&job, "slow/inner", f64::INFINITY), 170);
    assert_eq!(predicted(&job, "other", 2.0), 420);
    assert_eq!(predicted(&job, "other", 0.25), 620);
    assert_eq!(predicted(&job, "MPI_Allreduce", 2.0), 410);
}

#[test]
fn workers_set_the_pace_of_the_region_that_they_work_in() {
    let mut job = Script::job(1);
    job[0].work("solve", 100).work("write", 150);
    for (thread, name) in [(1, "kernel"), (2, "other")] {
        job[0].thread = thread;
        job[0]
            .enter("main")
            .enter("solve")
            .work(name, 100)
            .leave()
            .leave();
    }
    assert_eq!(predicted(&job, "solve", 2.0), 100);
    assert_eq!(predicted(&job, "kernel", 2.0), 125);
}

#[test]
fn a_misspelt_region_gets_a_suggestion() {
    let trace = loaded(&Script::job(1));
    let error = Speedups::none(&trace).add(&trace, "mian", 2.0).unwrap_err();
    assert!(error.to_string().contains("did you mean main?"), "{error}");
}
