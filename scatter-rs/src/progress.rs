//! A progress bar that appears only once a run has proved long, and only on a terminal.

use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const DELAY: Duration = Duration::from_millis(500);

pub struct Progress {
    bar: ProgressBar,
    reveal: Once,
}

impl Progress {
    pub fn new(rows: usize) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} rows, {eta} left")
            .expect("the template is valid");
        let bar = ProgressBar::with_draw_target(Some(rows as u64), ProgressDrawTarget::hidden());
        Self {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            reveal: Once::new(),
        }
    }

    pub fn advance(&self) {
        if self.bar.elapsed() >= DELAY {
            // This target draws nothing unless standard error is a terminal.
            self.reveal
                .call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(1);
    }
}
