//! Adds what the recorder counted and timed to what the samples estimate.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::regions::{MAIN, RegionId};
use crate::profile::files::FileUse;
use crate::profile::status::Status;
use crate::profile::{Header, Lane, Traffic, column};

/// The recorder's totals over all threads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    pub columns: Vec<String>,
    pub rows: BTreeMap<RegionId, Vec<f64>>,
    pub sent: Vec<Traffic>,
    pub notes: Vec<String>,
    /// Those that met a construct of OpenMP.
    #[serde(default)]
    pub threads: Vec<ThreadFigures>,
    pub files: Vec<FileUse>,
    pub status: Status,
    /// That of the status's place.
    pub open: RegionId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreadFigures {
    pub is_main: bool,
    pub number_in_team: u32,
    /// Seconds of time and of wait, in the constructs and in the regions within them.
    pub seconds: Vec<(RegionId, [f64; 2])>,
}

/// Time, wait and samples, by thread and path.
pub(super) type Totals = HashMap<(u32, usize), [f64; 3]>;

impl Figures {
    pub fn value(&self, region: RegionId, column: &str) -> f64 {
        let at = self.columns.iter().position(|it| it == column);
        let value = self
            .rows
            .get(&region)
            .zip(at)
            .and_then(|(row, at)| row.get(at));
        value.copied().unwrap_or(0.0)
    }

    pub fn has_visits(&self) -> bool {
        (self.rows.keys()).any(|&region| self.value(region, column::COUNT) > 0.0)
    }

    /// Visits and metrics. The columns of time come from the samples.
    pub(super) fn counted_columns(&self) -> impl Iterator<Item = &String> {
        let is_estimate = |name| {
            [column::TIME_ERROR, column::TIME_MARGIN].contains(&name)
                || column::of(name).over_paths.is_none()
        };
        self.columns.iter().filter(move |name| {
            *name == column::COUNT || !(column::ALWAYS.contains(&&***name) || is_estimate(name))
        })
    }

    /// `paths` tells where each region stands in the tree.
    pub(super) fn add_to(&self, lane: &mut Lane, header: &Header, paths: &[(RegionId, usize)]) {
        lane.sent.clone_from(&self.sent);
        for name in self.counted_columns() {
            let (Some(at), Some(merge)) = (header.column(name), column::of(name).over_paths) else {
                continue;
            };
            for &(region, path) in paths {
                let cell = &mut lane.row_mut(path)[at];
                *cell = merge.apply(*cell, self.value(region, name));
            }
        }
    }
}

/// Gives the paths in `timed` their measured seconds. The rest of each thread's time is shared out
/// by its other samples, so that the total stays what it was.
pub(super) fn replace_estimates(totals: &mut Totals, timed: &HashMap<usize, f64>) {
    let mut estimates = HashMap::<usize, f64>::default();
    for (&(_, path), [time, ..]) in totals.iter() {
        *estimates.entry(path).or_default() += time;
    }
    for (&path, _) in timed.iter().filter(|it| !estimates.contains_key(it.0)) {
        totals.insert((MAIN, path), [0.0; 3]);
    }
    // By thread: the seconds that were estimated too many, and those of the other paths.
    let mut balances = HashMap::<u32, (f64, f64)>::default();
    for (&(thread, path), [time, wait, _]) in totals.iter_mut() {
        let (excess, others) = balances.entry(thread).or_default();
        match timed.get(&path) {
            Some(&measured) => {
                let estimate = estimates.get(&path).filter(|&&it| it > 0.0);
                let seconds = measured * estimate.map_or(1.0, |all| *time / all);
                *excess += std::mem::replace(time, seconds) - seconds;
            }
            None => *others += *time + *wait,
        }
    }
    for (&(thread, path), [time, wait, _]) in totals.iter_mut() {
        let (excess, others) = balances[&thread];
        if !timed.contains_key(&path) && others > 0.0 {
            let factor = (1.0 + excess / others).max(0.0);
            (*time, *wait) = (*time * factor, *wait * factor);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measured_calls_replace_their_estimates_and_each_thread_keeps_its_total() {
        let [solve, output, send, unseen] = [0, 1, 2, 3];
        let seconds = |time| [time, 0.0, 1.0];
        let mut totals = Totals::from_iter([
            ((MAIN, solve), seconds(3.0)),
            ((MAIN, output), seconds(1.0)),
            ((MAIN, send), seconds(6.0)),
            ((1, solve), seconds(10.0)),
        ]);
        replace_estimates(
            &mut totals,
            &HashMap::from_iter([(send, 1.5), (unseen, 0.5)]),
        );
        let times = [solve, output, send, unseen].map(|path| totals[&(MAIN, path)][0]);
        assert_eq!(times, [6.0, 2.0, 1.5, 0.5]);
        assert_eq!(totals[&(1, solve)][0], 10.0);
    }
}
