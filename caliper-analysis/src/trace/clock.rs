//! Puts all ranks on one clock.

use caliper_data::trace::{Moment, Offset, Process};

use super::{Alignment, Time, seconds};

/// 52 days. It keeps sums of the times in a damaged file from overflowing.
const LONGEST: f64 = (1_u64 << 52) as f64;
/// What turning ticks into the host's nanoseconds may cost.
const CALIBRATION_ERROR: Time = 100;
/// Calendars that agree this well, on hosts of one name, belong to one kernel.
const SAME_KERNEL: i128 = 1_000_000;

/// The first rank of a trace, against which those without a measured offset are placed.
pub struct Reference {
    host: String,
    is_rank_0: bool,
    /// Rank 0's monotonic clock at the trace's time 0.
    origin: i128,
    first: Moment,
}

impl Reference {
    pub fn new(process: &Process, first: Moment, offsets: &[Offset]) -> Self {
        let ahead = offsets.first().map_or(0, |offset| offset.ahead);
        Self {
            host: process.host.clone(),
            is_rank_0: process.rank == 0,
            origin: i128::from(first.monotonic) + i128::from(ahead),
            first,
        }
    }
}

/// Turns one rank's ticks into the trace's time, along straight lines between known points.
pub struct RankClock {
    points: Vec<(u64, Time)>,
    /// What was added to the rank's monotonic clock, at its start.
    pub offset: f64,
    pub error: Option<Time>,
}

impl RankClock {
    /// `moments` is sorted and not empty.
    pub fn new(process: &Process, moments: &[Moment], offsets: &[Offset], to: &Reference) -> Self {
        let gap = |moment: Moment| i128::from(moment.calendar) - i128::from(moment.monotonic);
        let by_calendar = gap(moments[0]) - gap(to.first);
        let could_be_zero = |at: &Offset| at.ahead.saturating_abs() <= at.round_trip / 2 + 1;
        let shares_clock = process.host == to.host
            && by_calendar.abs() < SAME_KERNEL
            && (!to.is_rank_0 || offsets.iter().all(could_be_zero));
        let references_own = to.origin - i128::from(to.first.monotonic);
        let ahead = |monotonic: i64| match offsets {
            _ if shares_clock => references_own,
            [] => references_own + by_calendar,
            [only] => only.ahead.into(),
            [first, .., last] => interpolate(first, last, monotonic),
        };
        let point = |moment: Moment| {
            let time = i128::from(moment.monotonic) + ahead(moment.monotonic) - to.origin;
            (moment.ticks, (time as f64).clamp(-LONGEST, LONGEST) as Time)
        };
        // The correction bends at each measurement, so a line must not pass over one.
        let bends = offsets.iter().filter(|_| !shares_clock);
        let bends = bends.filter_map(|offset| moment_at(offset.monotonic, moments));
        let mut points: Vec<_> = moments.iter().copied().chain(bends).map(point).collect();
        points.sort_by_key(|point| point.0);
        let measured = offsets.iter().map(|offset| offset.round_trip / 2).max();
        Self {
            points,
            offset: ahead(moments[0].monotonic) as f64 / 1e9,
            error: if shares_clock { Some(0) } else { measured },
        }
    }

    pub fn start(&self) -> Time {
        self.points[0].1
    }

    pub fn time(&self, ticks: u64) -> Time {
        self.cursor().time(ticks)
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor(&self.points)
    }

    pub fn add_to(&self, alignment: &mut Alignment) {
        let errors = alignment.residual_error.zip(self.error);
        alignment.residual_error =
            errors.map(|(worst, own)| worst.max(seconds(own.saturating_add(CALIBRATION_ERROR))));
        alignment.largest_offset = alignment.largest_offset.max(self.offset.abs());
    }
}

/// On the line between the moments around it, if there are such.
fn moment_at(monotonic: i64, moments: &[Moment]) -> Option<Moment> {
    let next = moments.partition_point(|moment| moment.monotonic <= monotonic);
    let (from, to) = (*moments.get(next.checked_sub(1)?)?, moments.get(next)?);
    let share =
        monotonic.abs_diff(from.monotonic) as f64 / to.monotonic.abs_diff(from.monotonic) as f64;
    let ticks = share * to.ticks.saturating_sub(from.ticks) as f64;
    Some(Moment {
        ticks: from.ticks.saturating_add(ticks as u64),
        monotonic,
        ..from
    })
}

/// Constant outside the two measurements, where a line through noisy points could go far astray.
fn interpolate(first: &Offset, last: &Offset, monotonic: i64) -> i128 {
    let between = |from: i64, to: i64| (i128::from(to) - i128::from(from)) as f64;
    let share =
        between(first.monotonic, monotonic) / between(first.monotonic, last.monotonic).max(1.0);
    i128::from(first.ahead) + (share.clamp(0.0, 1.0) * between(first.ahead, last.ahead)) as i128
}

/// For ticks that never decrease.
pub struct Cursor<'a>(&'a [(u64, Time)]);

impl Cursor<'_> {
    #[inline]
    pub fn time(&mut self, ticks: u64) -> Time {
        while let [(from_ticks, from), (to_ticks, to), ..] = *self.0 {
            if ticks < to_ticks {
                let share =
                    ticks.saturating_sub(from_ticks) as f64 / (to_ticks - from_ticks) as f64;
                return from + (share * (to - from) as f64).round() as Time;
            }
            // Not one by one: each thread starts at the first point, and each adds points.
            self.0 = &self.0[self.0.partition_point(|point| point.0 <= ticks) - 1..];
        }
        self.0[0].1
    }
}
