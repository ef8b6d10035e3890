//! The recording API as programs use it. A process has one session, so the tests take turns.

mod attributes;
mod futures;
mod misuse;
mod options;
mod pools;
mod spans;
mod threads;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use caliper::{Config, Node, Profile, Session};

fn record(program: impl FnOnce()) -> Profile {
    record_with("", program)
}

fn record_with(options: &str, program: impl FnOnce()) -> Profile {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let session = Session::start(Config::new().with(options).unwrap()).unwrap();
    program();
    session.finish().unwrap()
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

/// A sleep is never short, and on a busy machine it may be long.
#[track_caller]
fn assert_about(seconds: f64, milliseconds: u64) {
    let expected = milliseconds as f64 / 1e3;
    assert!(
        (0.95 * expected..1.5 * expected + 0.06).contains(&seconds),
        "{seconds} s is not about {expected} s"
    );
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}
