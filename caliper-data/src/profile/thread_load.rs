use super::{Header, Summary, column};
use crate::unit::ratio;

/// How busy the threads were at one path. Seconds are means over ranks.
#[derive(Clone, Copy, Default)]
pub struct ThreadLoad {
    /// Of the average thread.
    pub busy: f64,
    pub wall: f64,
    /// The most of any rank.
    pub threads: f64,
}

impl ThreadLoad {
    pub fn at(header: &Header, summary: &Summary, path: usize) -> Self {
        let spread = |name| summary.named(header, path, name);
        let wall = spread(column::WALL).mean();
        Self {
            busy: spread(column::BUSY_MEAN).mean().min(wall),
            wall,
            threads: spread(column::THREADS).max,
        }
    }

    pub fn utilisation(&self) -> Option<f64> {
        ratio(self.busy, self.wall)
    }
}
