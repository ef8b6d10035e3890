use std::sync::Barrier;

use caliper::rayon::{InContext, install, join};
use caliper::{Context, region, scope};
use rayon::prelude::*;

use crate::{assert_between, node, pool, record, record_timed, record_with, sleep, visits};

#[region]
fn kernel() {
    caliper::count("items", 1);
}

fn plain_loop() {
    scope!("main");
    scope!("step");
    pool(8).install(|| (0..1000).into_par_iter().for_each(|_| kernel()));
}

#[test]
fn a_plain_par_iter_nests_under_its_only_caller() {
    let profile = record(plain_loop);
    assert_eq!(
        visits(&profile),
        ["main 1", "main/step 1", "main/step/kernel 1000"]
    );
    assert_eq!(
        node(&profile, "main/step/kernel").metric("items"),
        Some(1000.0)
    );
    assert_eq!(profile.metadata("threads"), Some(&8.into()));
}

#[test]
fn adoption_can_be_switched_off() {
    let profile = record_with("rayon.adopt=false", plain_loop);
    assert_eq!(
        visits(&profile),
        ["<rayon> 0", "<rayon>/kernel 1000", "main 1", "main/step 1"]
    );
}

/// Runs `work` under the regions `a` and `b`, from two threads at once.
fn two_callers(work: impl Fn() + Sync) {
    let barrier = Barrier::new(2);
    let call = |name: &str| {
        scope!(name);
        barrier.wait();
        work();
        barrier.wait();
    };
    std::thread::scope(|scope| {
        scope.spawn(|| call("a"));
        call("b");
    });
}

#[test]
fn with_two_callers_the_wrappers_are_exact() {
    let profile =
        record(|| two_callers(|| (0..100).into_par_iter().in_context().for_each(|_| kernel())));
    assert_eq!(
        visits(&profile),
        ["a 1", "a/kernel 100", "b 1", "b/kernel 100"]
    );
}

#[test]
fn every_wrapper_gives_the_serial_programs_tree() {
    let everything = || {
        scope!("outer");
        join(kernel, kernel);
        caliper::rayon::scope(|scope| {
            scope!("body");
            scope.spawn(|scope| scope.spawn(|_| kernel()));
        });
        let numbers = || (0..10).into_par_iter().in_context();
        assert_eq!(
            numbers()
                .zip(numbers())
                .map(|(a, b)| {
                    kernel();
                    a * b
                })
                .sum::<i32>(),
            285
        );
        assert_eq!(
            numbers()
                .filter(|n| {
                    kernel();
                    n % 2 == 0
                })
                .collect::<Vec<_>>(),
            [0, 2, 4, 6, 8]
        );
        numbers()
            .rev()
            .enumerate()
            .with_min_len(3)
            .for_each(|_| kernel());
    };
    let pools = [pool(1), pool(4)];
    let profile = record(|| {
        two_callers(|| {
            for pool in &pools {
                install(pool, || {
                    (0..20)
                        .into_par_iter()
                        .in_context()
                        .for_each(|_| everything())
                });
            }
        });
    });
    let tree = |root| {
        [
            "1",
            "/outer 40",
            "/outer/body 40",
            "/outer/body/kernel 40",
            "/outer/kernel 1280",
        ]
        .map(|rest| {
            if rest == "1" {
                format!("{root} 1")
            } else {
                format!("{root}{rest}")
            }
        })
    };
    assert_eq!(visits(&profile), [tree("a"), tree("b")].concat());
    assert_eq!(profile.notes().count(), 0);
}

#[test]
fn a_job_stolen_during_a_join_is_not_charged_to_the_thief() {
    let pool = pool(2);
    let (profile, elapsed) = record_timed("", || {
        let (both_started, stolen_job_done) = (Barrier::new(2), Barrier::new(2));
        let b = {
            scope!("B");
            Context::current()
        };
        pool.scope(|scope| {
            scope!("A");
            let thief = std::thread::current().id();
            let (both_started, done) = (&both_started, &stolen_job_done);
            // The other worker is held in the second half until B's job has run, so only the
            // worker that waits in A's join can run it.
            let second_half = || {
                both_started.wait();
                scope.spawn(move |_| {
                    b.run(|| {
                        assert_eq!(std::thread::current().id(), thief);
                        scope!("stolen");
                        both_started.wait();
                        sleep(100);
                    });
                    done.wait();
                });
                Context::current().run(|| {
                    scope!("held");
                    both_started.wait();
                    done.wait();
                });
            };
            join(|| both_started.wait(), second_half);
        });
    });
    assert_eq!(visits(&profile), ["A 1", "A/held 1", "B 1", "B/stolen 1"]);
    assert_between(node(&profile, "A").time(), 0.0, 2.0 * (elapsed - 0.1));
    assert_between(node(&profile, "A").wall(), 0.1, elapsed);
    assert_between(node(&profile, "B").inclusive_time(), 0.1, elapsed);
}

#[test]
fn two_jobs_with_nested_joins_never_mix() {
    fn split(depth: u32, leaf: &str) {
        match depth {
            0 => drop(caliper::enter(leaf)),
            _ => _ = join(|| split(depth - 1, leaf), || split(depth - 1, leaf)),
        }
    }
    let job = |name: &str| {
        scope!(name);
        split(3, &format!("{name} leaf"));
    };
    let pool = pool(4);
    let profile =
        record(|| (0..1000).for_each(|_| pool.install(|| _ = join(|| job("A"), || job("B")))));
    assert_eq!(
        visits(&profile),
        ["A 1000", "A/A leaf 8000", "B 1000", "B/B leaf 8000"]
    );
}

/// Returns when the pool's other workers have left their jobs, since only then do they take this one.
fn await_other_workers() {
    rayon::broadcast(|_| ());
}

#[test]
fn uneven_tasks_show_as_wait_busy_time_and_utilisation() {
    let pool = pool(4);
    let (profile, elapsed) = record_timed("", || {
        let all_started = Barrier::new(4);
        pool.install(|| {
            scope!("solve");
            [true, false, false, false]
                .par_iter()
                .with_max_len(1)
                .in_context()
                .for_each(|&is_long| {
                    all_started.wait();
                    sleep(50);
                    if is_long {
                        await_other_workers();
                        sleep(150);
                    }
                });
        });
    });
    assert_eq!(visits(&profile), ["solve 1"]);
    let figure = |name| node(&profile, "solve").metric(name).unwrap();
    assert_eq!(figure("threads (inc)"), 4.0);
    let short = elapsed - 0.15;
    for (name, least, most) in [
        ("time", 0.35, elapsed + 3.0 * short),
        ("wall (inc)", 0.2, elapsed),
        ("busy min (inc)", 0.05, short),
        ("busy max (inc)", 0.2, elapsed),
        (
            "busy mean (inc)",
            figure("time") / 4.0,
            figure("time") / 4.0,
        ),
    ] {
        assert_between(figure(name), least, most);
    }
    assert!(profile.to_string().contains("Utilisation"));
}

#[test]
fn the_callers_blocked_time_is_wait_and_a_spawned_job_keeps_its_path() {
    let (profile, elapsed) = record_timed("", || {
        scope!("parent");
        sleep(40);
        caliper::rayon::scope(|scope| {
            scope.spawn(|_| {
                scope!("child");
                await_other_workers();
                sleep(100);
            })
        });
        let (done, finished) = std::sync::mpsc::channel();
        {
            scope!("submit");
            caliper::rayon::spawn(move || {
                kernel();
                done.send(()).unwrap();
            });
        }
        finished.recv().unwrap();
    });
    // Beside the caller, two workers at most are in the region at once.
    let parent = node(&profile, "parent");
    assert_between(parent.time(), 0.04, 0.04 + 3.0 * (elapsed - 0.14));
    assert_between(parent.wait(), 0.1, elapsed - 0.04);
    assert_eq!(node(&profile, "parent/submit/kernel").count(), 1);
}

#[test]
fn a_caller_with_no_region_does_not_borrow_another_threads() {
    let call = || {
        (0..100).into_par_iter().in_context().for_each(|_| kernel());
        (0..100).into_par_iter().for_each(|_| kernel());
    };
    let profile = record(|| {
        let thread = std::thread::spawn(call);
        scope!("unrelated");
        thread.join().unwrap();
    });
    assert_eq!(visits(&profile), ["kernel 200", "unrelated 1"]);
}
