use serde::{Deserialize, Serialize};

use super::column::Merge;

/// One figure over ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    pub ranks: u32,
    /// The first rank that has `max`.
    pub max_rank: u32,
}

impl Spread {
    pub fn of(rank: u32, value: f64) -> Self {
        Self {
            min: value,
            max: value,
            sum: value,
            ranks: 1,
            max_rank: rank,
        }
    }

    pub fn merge(&mut self, other: Spread) {
        if self.ranks == 0 {
            *self = other;
        } else if other.ranks > 0 {
            if other.max > self.max {
                (self.max, self.max_rank) = (other.max, other.max_rank);
            }
            self.min = self.min.min(other.min);
            self.sum += other.sum;
            self.ranks += other.ranks;
        }
    }

    /// The figure of all ranks together.
    pub fn merged(&self, how: Option<Merge>) -> f64 {
        match how {
            Some(Merge::Sum) => self.sum,
            Some(Merge::Min) => self.min,
            Some(Merge::Max) => self.max,
            Some(Merge::Squares) | None => self.mean(),
        }
    }

    pub fn mean(&self) -> f64 {
        self.sum / f64::from(self.ranks.max(1))
    }
}
