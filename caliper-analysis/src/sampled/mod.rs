//! What the elapsed time of a sampled run went to. Seconds are means over ranks.

pub mod code;
pub mod diff;
pub mod phases;
pub mod shares;
#[cfg(test)]
mod tests;

use std::ops::{AddAssign, Index, Range};

use anyhow::{Context, Result};
use caliper_data::profile::activity::{Activity, Cell, Class};
use caliper_data::profile::key;
use caliper_data::unit::{Unit, ratio};
use serde::{Serialize, Serializer};

use crate::profile::Profile;
use crate::range::TimeRange;

/// The name in CSV and JSON.
pub fn field_of(class: Class) -> &'static str {
    ["serial", "parallel", "mpi", "io", "idle"][class as usize]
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

    fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self(self.0.map(change))
    }

    /// `serial 73.0%, parallel 9.0%`: shares of `whole`, without those that round to nothing.
    pub fn phrase(&self, whole: f64) -> String {
        let parts = Class::ALL.iter().filter_map(|&class| {
            let share = ratio(self[class], whole).filter(|&share| share >= 0.0005)?;
            let is_acronym = matches!(class, Class::Mpi | Class::Io);
            let name = if is_acronym {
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

/// A stretch of a sampled run, in whole slices.
#[derive(Clone)]
pub struct Sampled<'a> {
    pub profile: &'a Profile,
    pub activity: &'a Activity,
    pub slices: Range<u32>,
    /// Seconds of the whole run, which ends within its last slice.
    length: f64,
}

impl<'a> Sampled<'a> {
    /// The whole run, if it was sampled.
    pub fn of(profile: &'a Profile) -> Option<Self> {
        let activity = profile.header().activity.as_ref()?;
        let last = activity.cells.iter().map(|cell| cell.slice).max()?;
        let [start, end] = [last, last + 1].map(|at| f64::from(at) * activity.slice_seconds);
        let elapsed = profile.header().number(key::ELAPSED);
        Some(Self {
            profile,
            activity,
            slices: 0..last + 1,
            length: elapsed.filter(|&at| at > start).unwrap_or(end).min(end),
        })
    }

    pub fn required(profile: &'a Profile) -> Result<Self> {
        Self::of(profile).with_context(|| match profile.header().activity {
            Some(_) => format!(
                "{}: the run ended before its first sample; record a longer one",
                profile.label
            ),
            None if profile.is_sampled() => format!(
                "{}: this copy has the call tree but not the activity; name the file that the run wrote",
                profile.label
            ),
            None => format!(
                "{}: it holds no sampled activity; build the program with the feature `sampling`, \
                 and record with `cali record --sample -- COMMAND`",
                profile.label
            ),
        })
    }

    /// Moves both ends to the nearest edge of a slice, and keeps at least one slice.
    pub fn between(&self, range: TimeRange) -> Result<Self> {
        let time = range.within(self.length, &self.profile.label)?;
        let edge = |time: f64| match time < self.length {
            true => (time / self.activity.slice_seconds).round() as u32,
            false => self.slices.end,
        };
        let first = edge(time.start).min(self.slices.end - 1);
        Ok(self.part(first..edge(time.end).max(first + 1)))
    }

    pub fn part(&self, slices: Range<u32>) -> Self {
        Self { slices, ..*self }
    }

    /// Seconds since the run began.
    pub fn time(&self) -> Range<f64> {
        let at = |slice| (f64::from(slice) * self.activity.slice_seconds).min(self.length);
        at(self.slices.start)..at(self.slices.end)
    }

    /// Says which time and ranks the figures cover.
    pub fn coverage(&self) -> String {
        let [from, to, length] = [self.time().start, self.time().end, self.length];
        let show = |time| Unit::Seconds.show(time);
        let time = match to - from < length {
            true => format!("{} to {} of {}", show(from), show(to), show(length)),
            false => show(length),
        };
        format!("{time}, {}", self.profile.coverage())
    }

    pub fn seconds(&self) -> ByClass {
        self.sums(1, |_| 0)[0]
    }

    pub fn by_slice(&self) -> Vec<ByClass> {
        self.sums(self.slices.len(), |cell| cell.slice - self.slices.start)
    }

    fn by_stack(&self) -> Vec<ByClass> {
        self.sums(self.activity.stacks.len(), |cell| cell.stack)
    }

    fn sums(&self, groups: usize, group: impl Fn(&Cell) -> u32) -> Vec<ByClass> {
        let mut sums = vec![ByClass::default(); groups];
        let cells = self.activity.cells.iter();
        for cell in cells.filter(|cell| self.slices.contains(&cell.slice)) {
            sums[group(cell) as usize].0[cell.class as usize] +=
                f64::from(cell.seconds) / f64::from(self.activity.ranks);
        }
        sums
    }

    /// How often, over all ranks, the threads were looked at in each second.
    pub fn ticks_per_second(&self) -> f64 {
        self.activity.ticks as f64 / self.length
    }

    /// Seconds between two samples of a thread.
    pub fn period(&self) -> f64 {
        ratio(self.activity.ranks.into(), self.ticks_per_second()).unwrap_or(0.0)
    }
}
