//! The columns of Spot's summaries.

use super::column;

/// Of inclusive time.
pub const VARIANCE: &str = "Variance time/rank";

/// One of our columns, and Spot's names for its minimum, maximum, mean and total.
pub struct Figure {
    pub column: &'static str,
    pub attribute: &'static str,
    pub titles: [&'static str; 4],
}

pub const SUMMARIZED: [Figure; 3] = [
    Figure {
        column: column::INCLUSIVE,
        attribute: "inclusive#sum#time.duration",
        titles: [
            "Min time/rank",
            "Max time/rank",
            "Avg time/rank",
            "Total time",
        ],
    },
    Figure {
        column: column::TIME,
        attribute: "scale#sum#time.duration.ns",
        titles: [
            "Min time/rank (exc)",
            "Max time/rank (exc)",
            "Avg time/rank (exc)",
            "Total time (exc)",
        ],
    },
    Figure {
        column: column::COUNT,
        attribute: "sum#rc.count",
        titles: [
            "Calls/rank (min)",
            "Calls/rank (max)",
            "Calls/rank (avg)",
            "Calls (total)",
        ],
    },
];

impl Figure {
    pub fn has_title(&self, title: &str) -> bool {
        self.titles.contains(&title)
    }

    pub fn max_title(&self) -> &'static str {
        self.titles[1]
    }

    pub fn mean_title(&self) -> &'static str {
        self.titles[2]
    }

    pub fn total_title(&self) -> &'static str {
        self.titles[3]
    }
}
