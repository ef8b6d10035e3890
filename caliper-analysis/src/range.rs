//! Parts of a run.

use std::ops::Range;

use caliper_data::unit::Unit;

/// A size in a metric's unit, or a share of its total.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Absolute(f64),
    Share(f64),
}

impl Amount {
    pub fn of(self, total: f64) -> f64 {
        match self {
            Self::Absolute(value) => value,
            Self::Share(share) => share * total,
        }
    }
}

/// Counted from the start of the run. The default is all of it.
#[derive(Clone, Copy, Default)]
pub struct TimeRange {
    pub from: Option<Amount>,
    pub to: Option<Amount>,
}

impl TimeRange {
    pub fn is_whole(self) -> bool {
        self.from.is_none() && self.to.is_none()
    }

    /// The chosen seconds of the run in `file`.
    pub fn within(self, length: f64, file: &str) -> anyhow::Result<Range<f64>> {
        let at = |amount: Amount| amount.of(length).min(length);
        let time = self.from.map_or(0.0, at)..self.to.map_or(length, at);
        anyhow::ensure!(
            self.is_whole() || !time.is_empty(),
            "the start and end times leave nothing of {file}, which lasts {}",
            Unit::Seconds.show(length)
        );
        Ok(time)
    }
}
