//! rayon and threads with no wrapper in sight. Each program comes with its loops in an annotated
//! function, where the attribute sees them, and in a plain one, where only the stacks tell.

use std::sync::Barrier;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use caliper::{Profile, region, scope};
use rayon::prelude::*;

use crate::{assert_between, node, pool, record, record_timed, sleep, visits};

/// Steals are a matter of chance, so each program runs often.
const ROUNDS: u64 = 6;

#[region]
fn cell() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(20) {}
    // On few cores, this lets the others steal.
    std::thread::yield_now();
}

#[region(name = "row")]
fn annotated_row() {
    (0..50).into_par_iter().for_each(|_| cell());
}

fn loop_row() {
    scope!("row");
    (0..50).into_par_iter().for_each(|_| cell());
}

fn join_row() {
    fn split(cells: u32) {
        match cells {
            1 => cell(),
            _ => _ = rayon::join(|| split(cells / 2), || split(cells - cells / 2)),
        }
    }
    let _row = caliper::enter("row");
    split(50);
}

fn scope_row() {
    scope!("row");
    let outer = [0_u8; 3];
    rayon::scope(|scope| {
        for _ in 0..25 {
            scope.spawn(|scope| {
                std::hint::black_box(&outer);
                scope.spawn(|_| cell());
                cell();
            });
        }
    });
}

#[tracing::instrument(name = "row")]
fn span_row() {
    rayon::join(|| (0..49).into_par_iter().for_each(|_| cell()), cell);
}

const ROWS: [(&str, fn()); 4] = [
    ("annotated", annotated_row),
    ("loop", loop_row),
    ("join", join_row),
    ("scope", scope_row),
];

/// Each of `callers` must have seven rows of fifty cells for each round, and nothing else may exist.
#[track_caller]
fn assert_rows(profile: &Profile, kind: &str, callers: &[&str]) {
    let mut expected = vec!["main 1".to_owned()];
    for caller in callers {
        expected.extend(caller.contains('/').then(|| format!("{caller} 1")));
        expected.push(format!("{caller}/row {}", 7 * ROUNDS));
        expected.push(format!("{caller}/row/cell {}", 350 * ROUNDS));
    }
    assert_eq!(visits(profile), expected, "{kind}");
}

#[test]
fn a_loop_inside_a_loop_has_the_serial_tree() {
    let pool = pool(8);
    for (kind, row) in ROWS {
        let profile = record(|| {
            scope!("main");
            (0..ROUNDS).for_each(|_| pool.install(|| (0..7).into_par_iter().for_each(|_| row())));
        });
        assert_rows(&profile, kind, &["main"]);
    }
}

#[test]
fn a_region_inside_install_keeps_its_jobs() {
    let pool = pool(8);
    for (kind, row) in ROWS {
        let profile = record(|| {
            scope!("main");
            (0..ROUNDS).for_each(|_| pool.install(|| (0..7).for_each(|_| row())));
        });
        assert_rows(&profile, kind, &["main"]);
    }
}

#[test]
fn a_span_on_a_worker_keeps_its_jobs() {
    use tracing_subscriber::prelude::*;
    let dispatch =
        tracing::Dispatch::new(tracing_subscriber::registry().with(caliper::tracing::layer()));
    let row = || tracing::dispatcher::with_default(&dispatch, span_row);
    let pool = pool(8);
    let profile = record(|| {
        scope!("main");
        (0..ROUNDS).for_each(|_| pool.install(|| (0..7).into_par_iter().for_each(|_| row())));
    });
    assert_rows(&profile, "span", &["main"]);
}

#[test]
fn two_threads_that_drive_one_pool_keep_their_jobs_apart() {
    let pool = pool(8);
    for (kind, row) in ROWS {
        let drive = |name: &str| {
            scope!(name);
            for _ in 0..ROUNDS / 2 {
                pool.install(|| (0..7).for_each(|_| row()));
                pool.install(|| (0..7).into_par_iter().for_each(|_| row()));
            }
        };
        let profile = record(|| {
            scope!("main");
            std::thread::scope(|threads| {
                threads.spawn(|| drive("left"));
                threads.spawn(|| drive("right"));
            });
        });
        assert_rows(&profile, kind, &["main/left", "main/right"]);
    }
}

#[test]
fn a_spawned_job_stands_where_it_was_spawned_or_under_a_node_that_says_so() {
    static GO: Barrier = Barrier::new(2);
    fn job() {
        GO.wait();
        cell();
        GO.wait();
    }
    #[region]
    fn annotated() {
        rayon::spawn(|| job());
    }
    fn plain() {
        scope!("plain");
        rayon::spawn(job);
    }
    let run = |spawn: fn()| {
        record(|| {
            spawn();
            scope!("later");
            GO.wait();
            GO.wait();
        })
    };
    assert_eq!(
        visits(&run(annotated)),
        ["annotated 1", "annotated/cell 1", "later 1"]
    );
    let unknown = run(plain);
    assert_eq!(
        visits(&unknown),
        ["<rayon> 0", "<rayon>/cell 1", "later 1", "plain 1"]
    );
    assert!(unknown.notes().any(|note| note.contains("<rayon>")));
}

#[test]
fn the_caller_of_a_loop_waits_and_idle_workers_count() {
    let both = Barrier::new(2);
    let job = |_| {
        both.wait();
        // Work outside the job's region must not vanish with the caller's time.
        sleep(30);
        scope!("job");
        sleep(100);
    };
    let pool = pool(8);
    let (profile, elapsed) = record_timed("", || {
        scope!("caller");
        pool.install(|| (0..2).into_par_iter().for_each(job));
    });
    let (caller, job) = (node(&profile, "caller"), node(&profile, "caller/job"));
    assert_between(caller.wait(), 0.1, 2.0 * elapsed);
    assert_between(caller.time(), 0.06, 3.0 * (elapsed - 0.1));
    let figure = |name| job.metric(name).unwrap();
    assert_eq!(
        [figure("threads (inc)"), figure("busy min (inc)")],
        [8.0, 0.0]
    );
    assert_between(
        figure("busy mean (inc)"),
        job.time() / 8.0,
        job.time() / 8.0,
    );
}

#[test]
fn the_jobs_of_an_annotated_function_are_its_time_even_without_regions() {
    #[region]
    fn solve() {
        (0..4).into_par_iter().for_each(|_| sleep(30));
        rayon::join(|| sleep(30), || sleep(30));
        rayon::scope(|scope| scope.spawn(|_| sleep(30)));
    }
    let profile = record(solve);
    let solve = node(&profile, "solve");
    assert!(
        solve.time() >= 0.99 * 0.21 && solve.wait() >= 0.99 * 0.09,
        "{profile}"
    );
}

#[test]
fn a_caller_keeps_its_time_if_nothing_else_has_it() {
    let profile = record(|| {
        scope!("caller");
        (0..2).into_par_iter().for_each(|_| sleep(30));
        std::thread::spawn(|| sleep(30)).join().unwrap();
    });
    let caller = node(&profile, "caller");
    assert!(
        caller.time() >= 0.99 * 0.06 && caller.wait() == 0.0,
        "{profile}"
    );
}

#[test]
fn a_thread_continues_under_the_region_that_started_it() {
    let job = || {
        scope!("job");
        sleep(100);
    };
    let (profile, elapsed) = record_timed("", || {
        scope!("main");
        let handle = {
            scope!("start");
            std::thread::spawn(|| {
                sleep(10);
                cell();
            })
        };
        handle.join().unwrap();
        scope!("load");
        std::thread::spawn(job).join().unwrap();
        std::thread::scope(|threads| _ = threads.spawn(job));
    });
    assert_eq!(
        visits(&profile),
        [
            "main 1",
            "main/load 1",
            "main/load/job 2",
            "main/start 1",
            "main/start/cell 1"
        ]
    );
    // The starter may lose its processor before it blocks, so only the sum has a lower bound.
    let load = node(&profile, "main/load");
    assert_between(load.wait() + load.time(), 0.2, elapsed + 0.05);
}

#[test]
fn a_blocked_starter_waits_even_if_the_profile_is_taken_meanwhile() {
    let (blocked, ended) = (channel(), channel::<()>());
    let mut starter = None;
    let profile = record(|| {
        let (tell, hold) = (blocked.0.clone(), ended.1);
        starter = Some(std::thread::spawn(move || {
            scope!("load");
            let me = std::fs::canonicalize("/proc/thread-self").unwrap();
            let job = std::thread::spawn(move || {
                scope!("job");
                while !std::fs::read_to_string(me.join("stat"))
                    .unwrap()
                    .contains(") S ")
                {}
                sleep(100);
                tell.send(()).unwrap();
                _ = hold.recv();
            });
            job.join().unwrap();
        }));
        blocked.1.recv().unwrap();
    });
    drop(ended.0);
    starter.unwrap().join().unwrap();
    assert!(node(&profile, "load").wait() > 0.0, "{profile}");
}

#[test]
fn a_thread_that_serves_others_leaves_the_region_that_started_it() {
    let profile = record(|| {
        scope!("main");
        let ((ask, asked), (answer, answered)) = (channel(), channel());
        let server = {
            scope!("setup");
            std::thread::spawn(move || {
                let me = std::fs::canonicalize("/proc/thread-self").unwrap();
                answer.send(me).unwrap();
                asked.recv().unwrap_or(());
                cell();
            })
        };
        let state = answered.recv().unwrap().join("stat");
        while !std::fs::read_to_string(&state).unwrap().contains(") S ") {}
        sleep(20);
        ask.send(()).unwrap();
        server.join().unwrap();
    });
    assert_eq!(visits(&profile), ["main 1", "main/cell 1", "main/setup 1"]);
}

/// None of this is rayon's, though it is spelled alike.
#[test]
fn code_that_only_looks_parallel_still_compiles() {
    struct Rows(Vec<u32>);
    impl Rows {
        fn par_iter(&mut self) -> &mut Self {
            self
        }
        fn sum(&self) -> u32 {
            self.0.iter().sum()
        }
        fn spawn(&self, job: fn(u32) -> u32) -> u32 {
            job(1)
        }
    }
    #[region]
    fn total(rows: &mut Rows) -> u32 {
        let boxed: (Box<dyn ToString + Send>, _) =
            rayon::join(|| Box::new(1) as _, || -> u32 { 2 });
        let shadowed = rayon::scope(|scope| {
            scope.spawn(|_| ());
            let scope = Rows(Vec::new());
            scope.spawn(|one| one + 3)
        });
        let longest = (0..4_u32)
            .into_par_iter()
            .collect::<Vec<_>>()
            .into_iter()
            .max();
        rows.par_iter().sum() + boxed.1 + shadowed + longest.unwrap_or(0)
    }
    record(|| assert_eq!(total(&mut Rows(vec![10, 20])), 39));
}
