//! The recording API as programs use it. A process has one session, so the tests take turns.

mod attributes;
mod entry;
mod futures;
mod misuse;
mod names;
mod options;
mod plain_jobs;
mod pools;
mod spans;
mod threads;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use caliper::{Config, Node, Profile, Session};

fn record(program: impl FnOnce()) -> Profile {
    record_with("", program)
}

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn record_with(options: &str, program: impl FnOnce()) -> Profile {
    let _turn = take_turn();
    let session = Session::start(Config::new().with(options).unwrap()).unwrap();
    program();
    session.finish().unwrap()
}

/// With the seconds that `program` took.
fn record_timed(options: &str, program: impl FnOnce()) -> (Profile, f64) {
    let mut elapsed = 0.0;
    let profile = record_with(options, || elapsed = timed(program));
    (profile, elapsed)
}

fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Each path with its visits, sorted: `main/solve 3`.
fn visits(profile: &Profile) -> Vec<String> {
    let mut lines: Vec<_> = profile
        .nodes()
        .map(|node| format!("{} {}", node.path().join("/"), node.count()))
        .collect();
    lines.sort();
    lines
}

#[track_caller]
fn node<'a>(profile: &'a Profile, path: &str) -> Node<'a> {
    profile
        .find(&path.split('/').collect::<Vec<_>>())
        .unwrap_or_else(|| panic!("no {path} in\n{profile}"))
}

fn sleep(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

/// A sleep is never short, but on a busy machine it has any length. So `least` is what was slept
/// in a region, and `most` is a measured time around it, less what was slept elsewhere. The margin
/// is for the calibration of the clock.
#[track_caller]
fn assert_between(seconds: f64, least: f64, most: f64) {
    assert!(
        (0.99 * least..1.01 * most + 1e-4).contains(&seconds),
        "{seconds} s is not between {least} s and {most} s"
    );
}

/// The seconds that went into the polls of `future`.
async fn time_in_polls(future: impl Future<Output = ()>) -> f64 {
    let (mut future, mut seconds) = (std::pin::pin!(future), 0.0);
    std::future::poll_fn(|context| {
        let start = Instant::now();
        let poll = future.as_mut().poll(context);
        seconds += start.elapsed().as_secs_f64();
        poll.map(|()| seconds)
    })
    .await
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}
