use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use caliper::{Context, scope};

use crate::{assert_between, node, record, record_timed, sleep, visits};

#[test]
fn eight_threads_at_once_give_their_sum_and_the_elapsed_time() {
    let (profile, elapsed) = record_timed("", || {
        scope!("solve");
        let context = Context::current();
        let work = move || {
            scope!("kernel");
            sleep(100);
        };
        std::thread::scope(|scope| {
            (0..8).for_each(|_| drop(scope.spawn(move || context.run(work))))
        });
    });
    assert_eq!(visits(&profile), ["solve 1", "solve/kernel 8"]);
    let kernel = node(&profile, "solve/kernel");
    assert_between(kernel.inclusive_time(), 0.8, 8.0 * elapsed);
    assert_between(kernel.wall(), 0.1, elapsed);
    assert_between(kernel.metric("visit mean (inc)").unwrap(), 0.1, elapsed);
    assert_eq!(node(&profile, "solve").metric("threads (inc)"), Some(8.0));
}

#[test]
fn threads_that_still_run_are_read_without_stopping_them() {
    static STOP: AtomicBool = AtomicBool::new(false);
    static STARTED: Barrier = Barrier::new(3);
    let (mut threads, mut start) = (Vec::new(), Instant::now());
    let profile = record(|| {
        start = Instant::now();
        let run = |name: &'static str, pause| {
            scope!(name);
            (0..100).for_each(|_| drop(caliper::enter("hot")));
            STARTED.wait();
            while !STOP.load(Ordering::Relaxed) {
                if pause {
                    sleep(1)
                } else {
                    drop(caliper::enter("hot"))
                }
            }
        };
        threads.push(std::thread::spawn(move || run("blocked", true)));
        threads.push(std::thread::spawn(move || run("busy", false)));
        STARTED.wait();
        sleep(100);
    });
    let elapsed = start.elapsed().as_secs_f64();
    STOP.store(true, Ordering::Relaxed);
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
    assert_between(node(&profile, "blocked").time(), 0.1, elapsed);
    assert_eq!(node(&profile, "busy").count(), 1);
    assert!(node(&profile, "busy/hot").count() >= 100);
}

#[test]
fn regions_in_thread_local_destructors_are_counted() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            scope!("late");
        }
    }
    thread_local!(static LATE: Late = const { Late });
    let profile = record(|| {
        let run = || {
            LATE.with(|_| ());
            scope!("early");
        };
        (0..3).for_each(|_| std::thread::spawn(run).join().unwrap());
    });
    assert_eq!(visits(&profile), ["early 3", "late 3"]);
}
