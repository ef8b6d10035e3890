//! Waiting for a fact, where a pause would only guess when it holds.

use std::time::{Duration, Instant};

/// So long that only a hang reaches it, however busy the machine is.
pub const PATIENCE: Duration = Duration::from_secs(600);

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}
