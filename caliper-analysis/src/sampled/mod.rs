//! What the elapsed time of a sampled run went to. Seconds are means over ranks.

pub mod phases;
pub mod shares;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use caliper_data::margin;
use caliper_data::profile::activity::{Activity, Frame};
use caliper_data::profile::by_class::ByClass;
use caliper_data::profile::key;
use caliper_data::unit::{Unit, ratio};

use crate::input::source::Build;
use crate::profile::Profile;
use crate::range::TimeRange;

/// For files that do not state it: that of most Linux systems, in seconds.
const USUAL_KERNEL_TICK: f64 = 0.004;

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
            None if let Some(format) = profile.read_from() => format!(
                "{}: a file from {format} gives call paths, but no activity or lines; \
                 use cali top or cali tree, or record with `cali record --sample -- COMMAND`",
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

    /// Moves both ends to the nearest edge of a slice, and keeps at least one slice. The end of the
    /// run is an edge, also as it is printed.
    pub fn between(&self, range: TimeRange) -> Result<Self> {
        let time = range.within(self.length, &self.profile.label)?;
        let edge = |time: f64| {
            let nearest = (time / self.activity.slice_seconds).round();
            match self.length - time <= (time - nearest * self.activity.slice_seconds).abs() {
                true => self.slices.end,
                false => nearest as u32,
            }
        };
        let first = edge(time.start).min(self.slices.end - 1);
        let end = match Unit::Seconds.show(time.end) == Unit::Seconds.show(self.length) {
            true => self.slices.end,
            false => edge(time.end),
        };
        Ok(self.part(first..end.max(first + 1)))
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

    /// Whether the program's functions have no names. The sampler then knows them by their file,
    /// and cannot tell the program's work from that of rayon's scheduler.
    pub fn is_stripped(&self) -> bool {
        let file = self.activity.program.file.rsplit('/').next();
        let unnamed = format!("[{}", file.unwrap_or_default());
        let frames = || self.activity.frames.iter();
        // Only outside Rust is `main` the program's own, and there the scheduler is a library.
        let is_named = |frame: &Frame| {
            frame.source.is_some() || frame.function.contains("::") || frame.function == "main"
        };
        frames().any(|frame| frame.function.starts_with(&unnamed))
            && !frames().any(|frame| frame.is_own && is_named(frame))
    }

    /// What the source files are held against. The age of an interpreter says nothing of them.
    pub fn build(&self) -> Build {
        if !self.activity.has_python() {
            return Build::of(&self.activity.program);
        }
        // The date was rounded down.
        let start = self.profile.header().number(key::START_TIME);
        let start = start.and_then(|start| Duration::try_from_secs_f64(start + 1.0).ok());
        Build::run_at(start.and_then(|start| UNIX_EPOCH.checked_add(start)))
    }

    pub fn seconds(&self) -> ByClass {
        self.activity.seconds(&self.slices)
    }

    pub fn by_slice(&self) -> Vec<ByClass> {
        self.activity.by_slice(&self.slices)
    }

    /// How often, over all ranks, the threads were looked at in each second.
    pub fn ticks_per_second(&self) -> f64 {
        self.activity.ticks as f64 / self.length
    }

    /// How many independent samples the shares of this stretch are worth.
    pub fn independent_samples(&self) -> f64 {
        let activity = self.activity;
        let stated = |figure: f64, or: f64| if figure > 0.0 { figure } else { or };
        let ranks = f64::from(activity.ranks);
        let moments = self.length / stated(activity.kernel_tick, USUAL_KERNEL_TICK);
        let of_rank =
            (stated(activity.independent_ticks, activity.ticks as f64) / ranks).min(moments);
        // The ranks of a host are seen at the same ticks of its kernel, and may well keep step.
        let neighbours = (ranks / activity.hosts.len().max(1) as f64 - 1.0).max(0.0);
        let all = ranks * of_rank / (1.0 + neighbours * of_rank / moments);
        all * (self.time().end - self.time().start) / self.length
    }

    /// How far these seconds of the stretch may be off by chance.
    pub fn margin(&self, seconds: f64) -> f64 {
        let whole = self.time().end - self.time().start;
        whole * margin::of_share(seconds / whole, self.independent_samples())
    }

    /// Seconds between two samples of a thread.
    pub fn period(&self) -> f64 {
        ratio(self.activity.ranks.into(), self.ticks_per_second()).unwrap_or(0.0)
    }
}
