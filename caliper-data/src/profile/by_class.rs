//! Sums over the samples of a run. Seconds are means over ranks.

use std::ops::{AddAssign, Index, Range};

use serde::{Serialize, Serializer};

use super::activity::{Activity, Cell, Class};
use crate::unit::{Unit, ratio};

/// The name in CSV and JSON.
pub fn field_of(class: Class) -> &'static str {
    ["serial", "parallel", "mpi", "io", "idle", "python"][class as usize]
}

/// A figure for each kind of activity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ByClass([f64; Class::ALL.len()]);

impl ByClass {
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn shares(&self) -> Self {
        self.map(|part| ratio(part, self.total()).unwrap_or(0.0))
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self(self.0.map(change))
    }

    /// `serial 73.0%, parallel 9.0%`: shares of `whole`, without those that round to nothing.
    pub fn phrase(&self, whole: f64) -> String {
        let parts = Class::shown(true).into_iter().filter_map(|class| {
            let share = ratio(self[class], whole).filter(|&share| share >= 0.0005)?;
            let has_capitals = matches!(class, Class::Mpi | Class::Io | Class::Python);
            let name = if has_capitals {
                class.title()
            } else {
                field_of(class)
            };
            Some(format!("{name} {}", Unit::Share.show(share)))
        });
        parts.collect::<Vec<_>>().join(", ")
    }
}

impl Index<Class> for ByClass {
    type Output = f64;

    fn index(&self, class: Class) -> &f64 {
        &self.0[class as usize]
    }
}

impl AddAssign for ByClass {
    fn add_assign(&mut self, other: Self) {
        for (sum, part) in self.0.iter_mut().zip(other.0) {
            *sum += part;
        }
    }
}

impl Serialize for ByClass {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Class::ALL.map(|class| (field_of(class), self[class])))
    }
}

impl Activity {
    pub fn seconds(&self, slices: &Range<u32>) -> ByClass {
        self.sums(slices, 1, |_| 0)[0]
    }

    pub fn by_slice(&self, slices: &Range<u32>) -> Vec<ByClass> {
        self.sums(slices, slices.len(), |cell| cell.slice - slices.start)
    }

    pub fn by_stack(&self, slices: &Range<u32>) -> Vec<ByClass> {
        self.sums(slices, self.stacks.len(), |cell| cell.stack)
    }

    fn sums(
        &self,
        slices: &Range<u32>,
        groups: usize,
        group: impl Fn(&Cell) -> u32,
    ) -> Vec<ByClass> {
        let mut sums = vec![ByClass::default(); groups];
        for cell in self
            .cells
            .iter()
            .filter(|cell| slices.contains(&cell.slice))
        {
            sums[group(cell) as usize].0[cell.class as usize] +=
                f64::from(cell.seconds) / f64::from(self.ranks);
        }
        sums
    }
}
