//! Our columns, in seconds, from those that another tool's file or a summary has.

use super::Assembly;
use crate::format::meaning::Unit;
use crate::profile::{column, key, spot};

impl Assembly {
    pub(super) fn add_derived_columns(&mut self) {
        let mut derived = Vec::new();
        if self.is_summary() {
            derived.extend(spot::SUMMARIZED.iter().filter_map(|figure| {
                self.header
                    .column(figure.mean_title())
                    .map(|_| figure.column)
            }));
        }
        let times = [column::TIME, column::INCLUSIVE];
        let known = |name: &&str| derived.contains(name) || self.header.column(name).is_some();
        if times.iter().any(known) {
            derived.extend(times);
        }
        for name in derived {
            if self.header.column(name).is_none() {
                self.header.columns.push(name.to_owned());
            }
        }
    }

    /// Whether the rows are statistics over ranks, as Spot's are.
    pub(super) fn is_summary(&self) -> bool {
        let has_mean = |figure: &spot::Figure| self.header.column(figure.mean_title()).is_some();
        self.rank_field.is_none() && spot::SUMMARIZED.iter().any(has_mean)
    }

    pub(super) fn convert_units(&mut self) {
        let mut unstated = self
            .routes
            .iter()
            .filter(|route| route.unit == Unit::Unstated);
        let in_microseconds = unstated.all(|route| {
            let mut values = self.lanes.iter().flat_map(|lane| lane.column(route.column));
            values.all(|value| value.fract() == 0.0)
        });
        for route in &self.routes {
            let per_second = match route.unit {
                Unit::Unstated if in_microseconds => {
                    self.header.note(
                        "the file states no unit and its times are whole numbers: \
                         they were taken as microseconds, as early Caliper wrote them",
                    );
                    1e6
                }
                Unit::Unstated | Unit::PerSecond(1.0) => continue,
                Unit::PerSecond(per_second) => per_second,
            };
            for lane in &mut self.lanes {
                for path in 0..self.header.tree.len() {
                    lane.row_mut(path)[route.column] /= per_second;
                }
            }
        }
    }

    /// Fills our columns from a summary's, and adds them to those `measured`.
    pub(super) fn take_means(&mut self, measured: &mut Vec<usize>) {
        let header = &mut self.header;
        let ranks = header.number(key::WORLD_SIZE).or(header.number("jobsize"));
        for figure in &spot::SUMMARIZED {
            // Caliper's own mean leaves out the ranks that never entered the region.
            let total = header.column(figure.total_title());
            let source = total.zip(ranks.filter(|&ranks| ranks >= 1.0));
            let source = source.or(header.column(figure.mean_title()).zip(Some(1.0)));
            let target = header
                .column(figure.column)
                .filter(|target| !measured.contains(target));
            let (Some((source, ranks)), Some(target)) = (source, target) else {
                continue;
            };
            for lane in &mut self.lanes {
                for path in 0..header.tree.len() {
                    let row = lane.row_mut(path);
                    row[target] = row[source] / ranks;
                }
            }
            measured.push(target);
        }
        header.note(
            "the file is a summary without single ranks: the mean over ranks is shown as rank 0, \
             and `Min time/rank` and `Max time/rank` give the spread",
        );
    }

    /// With `time.inclusive`, Caliper 2.15 counts nested regions more than once.
    fn check_inclusive(&mut self, exclusive: usize, inclusive: usize) {
        let Some(lane) = self.lanes.first() else {
            return;
        };
        let mut sums: Vec<f64> = lane.column(exclusive).collect();
        self.header.tree.accumulate(&mut sums);
        // The margin is for the rounding to microseconds.
        if lane
            .column(inclusive)
            .zip(sums)
            .any(|(stated, sum)| stated > 1.1 * sum + 1e-3)
        {
            self.header.note(
                "the file's `time (inc)` exceeds the sum of `time` over the subtree; \
                 it is shown as written, but `time` is the one to trust",
            );
        }
    }

    pub(super) fn derive_times(&mut self, measured: &[usize]) {
        let (header, tree) = (&self.header, &self.header.tree);
        let times = header
            .column(column::TIME)
            .zip(header.column(column::INCLUSIVE));
        let Some((exclusive, inclusive)) = times else {
            return;
        };
        let (source, target) = match [exclusive, inclusive].map(|time| measured.contains(&time)) {
            [true, false] => (exclusive, inclusive),
            [false, true] => (inclusive, exclusive),
            [true, true] if !self.ours => return self.check_inclusive(exclusive, inclusive),
            _ => return,
        };
        for lane in &mut self.lanes {
            let mut values: Vec<f64> = lane.column(source).collect();
            if source == exclusive {
                tree.accumulate(&mut values);
            } else {
                for path in 0..tree.len() {
                    if let Some(parent) = tree.parent(path) {
                        // Rounding in the file can make the children exceed their parent.
                        values[parent] = (values[parent] - lane.row(path)[source]).max(0.0);
                    }
                }
            }
            for (path, value) in values.into_iter().enumerate() {
                lane.row_mut(path)[target] = value;
            }
        }
    }
}
