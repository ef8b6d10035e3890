//! No process or session replaces the profile of another in the same run.

use super::running::Running;
use super::*;

/// The profiles beside the main one.
fn others(scratch: &Scratch) -> Vec<Rows> {
    let is_other = |name: &&String| name.ends_with(".json") && *name != FILE;
    let files = scratch.files();
    files
        .iter()
        .filter(is_other)
        .map(|name| rows(scratch, name))
        .collect()
}

#[test]
fn a_started_or_spawned_program_leaves_the_name_to_its_parent() {
    for (mut command, ranks, children) in [
        (alone(PROFILE, "process-start-two"), 1, vec![1, 1]),
        (job(2, PROFILE, "process-start-from-ranks"), 2, vec![1, 1]),
        (job(1, PROFILE, "process-spawn"), 1, vec![2]),
    ] {
        let scratch = Scratch::default();
        let run = scratch.run(&mut command);
        assert!(run.stderr.contains("this output is in"), "{run:?}");
        let parent = rows(&scratch, FILE);
        assert!(!parent.paths().contains(&"main/open/child"));
        assert_eq!(parent.values("main", "count").len(), ranks);
        let ranks_of = |child: &Rows| child.values("main/open/child", "count").len();
        assert_eq!(
            Vec::from_iter(others(&scratch).iter().map(ranks_of)),
            children
        );
    }
}

#[test]
fn programs_that_run_at_once_keep_their_profiles_and_a_later_one_replaces() {
    let scratch = Scratch::default();
    let start = || Running::until_ready(&scratch, &mut alone(PROFILE, "process-together"), 0);
    for running in [start(), start(), start()] {
        assert_eq!(running.wait().code, Some(0));
    }
    let profiles = || {
        scratch
            .files()
            .iter()
            .filter(|name| name.ends_with(".json"))
            .count()
    };
    assert_eq!(profiles(), 3);

    let scratch = Scratch::default();
    for scenario in ["return", "process-child"] {
        assert_eq!(scratch.run(&mut alone(PROFILE, scenario)).stderr, "");
    }
    assert!(rows(&scratch, FILE).paths().contains(&"main/open/child"));
    assert_eq!(scratch.files(), [FILE]);
}

#[test]
fn sessions_in_a_row_are_numbered_and_a_rerun_replaces_them() {
    let scratch = Scratch::default();
    for _ in 0..2 {
        scratch.run(&mut alone("runtime-profile(output=p)", "sessions-in-a-row"));
        assert_eq!(scratch.files(), ["p.2.json", "p.3.json", "p.json"]);
        assert_eq!(rows(&scratch, "p.json").paths(), ["first"]);
        assert_eq!(rows(&scratch, "p.3.json").paths(), ["third"]);
    }
}

#[test]
fn ranks_that_cannot_be_gathered_keep_each_session() {
    let scratch = Scratch::default();
    scratch.run(&mut super::record::recording_job(2, "sessions-in-a-row"));
    assert_eq!(scratch.files(), ["p.2.json", "p.3.json", "p.json"]);
    for (file, region) in [
        ("p.json", "first"),
        ("p.2.json", "second"),
        ("p.3.json", "third"),
    ] {
        assert_eq!(rows(&scratch, file).values(region, "count"), [1.0; 2]);
    }
}

#[test]
fn a_forked_child_has_a_profile_without_its_parents_figures() {
    let scratch = Scratch::default();
    // The child holds the pipes, so this returns only when it has ended too.
    scratch.run(&mut alone(PROFILE, "fork"));
    assert_eq!(
        rows(&scratch, FILE).paths(),
        ["main", "main/open", "main/work"]
    );
    assert_eq!(
        Vec::from_iter(others(&scratch).iter().map(Rows::paths)),
        [["child"]]
    );
}

#[test]
fn forked_workers_are_kept_however_they_end() {
    let scratch = Scratch::default();
    let config = "runtime-profile,event-trace(output=t),overhead=1%";
    scratch.run(&mut alone(config, "process-fork-workers"));
    let workers = others(&scratch);
    let mut paths: Vec<_> = workers.iter().map(|it| it.paths().concat()).collect();
    paths.sort();
    assert_eq!(paths, ["worker 0", "worker 1", "worker 2", "worker 3"]);
    let traces = scratch
        .files()
        .into_iter()
        .filter(|name| name.starts_with('t'));
    assert_eq!(traces.count(), 5);
    assert!(!scratch.run(&mut cali("tree t")).stdout.contains("worker"));
}
