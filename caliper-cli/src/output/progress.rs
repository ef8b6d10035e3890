use std::time::Duration;

use caliper_analysis::progress::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on standard error, if that is a terminal. It leaves no trace once dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {msg:10} {bar:30.blue} {percent}% {elapsed}");
        let bar = ProgressBar::new(1).with_finish(ProgressFinish::AndClear);
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }
}

impl Progress for Bar {
    fn stage(&self, name: &'static str, amount: u64) {
        self.0.update(|state| {
            state.set_pos(0);
            state.set_len(amount);
        });
        self.0.set_message(name);
    }

    fn advance(&self, amount: u64) {
        self.0.inc(amount);
    }
}
