//! What `cali` concludes: the planted cause comes first, and none is invented.

mod comparisons;
#[allow(dead_code)]
#[path = "../../../caliper-analysis/src/trace/fixture.rs"]
mod fixture;
mod formulas;
mod ranks;
mod real_runs;
mod shared_cores;
mod threads;

use caliper_tests::{Scratch, cali};

fn screen(scratch: &Scratch, command: &str) -> String {
    scratch.run(&mut cali(command)).stdout
}

/// The first line that a screen has under a topic.
fn first_finding(screen: &str) -> &str {
    let is_finding = |line: &&str| line.starts_with(char::is_uppercase) && line.contains("   ");
    screen.lines().find(is_finding).unwrap_or_default()
}

#[track_caller]
fn assert_near(value: &serde_json::Value, expected: f64) {
    let is_near = value
        .as_f64()
        .is_some_and(|it| (it - expected).abs() < 1e-9);
    assert!(is_near, "{value} is not {expected}");
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no \"{phrase}\" in:\n{text}");
    }
}

#[track_caller]
fn assert_silent_on(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(!text.contains(phrase), "\"{phrase}\" in:\n{text}");
    }
}
