//! The summary's words for memory, I/O, locks and slow visits.

use caliper_data::profile::{Spread, column};
use caliper_data::text::counted;
use caliper_data::unit::Unit::{Bytes, Count, Seconds, Share};
use caliper_data::unit::ratio;

use super::finding::{About, Finding, finding};
use super::loss::{Limit, Loss};
use crate::paths::{Region, largest_first};
use crate::profile::Profile;

const NAMED: usize = 3;
/// A smaller share of a figure is not named.
const NOTABLE: f64 = 0.05;
const NEARLY_ALL: f64 = 0.9;
/// So many calls, with fewer bytes each than below, cost more than their bytes do.
const MANY_CALLS: f64 = 1000.0;
const TINY_BYTES: f64 = 512.0;
/// tokio advises a hundredth of this.
const LONG_POLL: f64 = 0.01;
/// Fewer have no tail to speak of.
const MANY_VISITS: f64 = 20.0;

/// One profile's figures by the name of their column. A column that it lacks is 0.
struct Figures<'a>(&'a Profile);

pub fn findings(profile: &Profile) -> impl Iterator<Item = Finding> {
    let figures = Figures(profile);
    [
        figures.memory(),
        figures.io(),
        figures.locks(),
        figures.visits(),
        figures.polls(),
    ]
    .into_iter()
    .flatten()
}

/// Samples tell of I/O by themselves.
pub fn losses(profile: &Profile) -> Vec<Loss> {
    let figures = Figures(profile);
    let loss = |limit, name, what, advice: &str| {
        let &(path, _) = figures.largest(name).first()?;
        let effect = format!(
            "of the threads' time goes into {what}, above all in {}",
            figures.phrase(path)
        );
        let loss = Loss::new(limit, figures.share_of_time(name), &effect);
        Some(loss.and(advice.to_owned()).about(figures.about(path)))
    };
    let of_locks = loss(
        Limit::Locks,
        column::LOCK_TIME,
        "waiting for a lock",
        "Hold it for less time, or use finer locks.",
    );
    let of_io = loss(
        Limit::Io,
        column::IO_TIME,
        "reading and writing",
        "The table of files shows which are slow.",
    );
    let of_io = of_io.filter(|_| !profile.is_sampled());
    of_locks.into_iter().chain(of_io).collect()
}

impl Figures<'_> {
    fn has(&self, names: &[&str]) -> bool {
        names
            .iter()
            .all(|name| self.0.header().column(name).is_some())
    }

    fn at(&self, path: usize, name: &str) -> Spread {
        self.0.summary().named(self.0.header(), path, name)
    }

    /// Over all paths and ranks.
    fn sum(&self, name: &str) -> f64 {
        self.0.paths().map(|path| self.at(path, name).sum).sum()
    }

    /// Over the ranks, each of which has the sum of these columns on all paths.
    fn by_rank(&self, names: &[&str]) -> Spread {
        let columns = Vec::from_iter(names.iter().filter_map(|name| self.0.header().column(name)));
        let mut spread = Spread::default();
        for lane in self.0.data.ranks() {
            let values = self
                .0
                .paths()
                .flat_map(|path| columns.iter().map(move |&it| lane.row(path)[it]));
            spread.merge(Spread::of(lane.rank, values.sum()));
        }
        spread
    }

    fn largest(&self, name: &str) -> Vec<(usize, f64)> {
        self.largest_by(|path| self.at(path, name).sum)
    }

    fn largest_by(&self, value: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
        let mut rows = Vec::from_iter(self.0.paths().map(|path| (path, value(path))));
        largest_first(&mut rows, |row| row.1);
        let least = rows.first().map_or(0.0, |row| NOTABLE * row.1);
        rows.into_iter()
            .take(NAMED)
            .filter(|row| row.1 > least)
            .collect()
    }

    /// In a sampled run, a thread that sleeps beside others has `wait` in place of `time`.
    fn share_of_time(&self, name: &str) -> f64 {
        let asleep = if self.0.is_sampled() {
            self.sum(column::WAIT)
        } else {
            0.0
        };
        ratio(self.sum(name), self.sum(column::TIME) + asleep).map_or(0.0, |share| share.min(1.0))
    }

    fn phrase(&self, path: usize) -> String {
        Region::at(self.0.tree(), path).phrase()
    }

    fn about(&self, path: usize) -> About {
        About::region(&Region::at(self.0.tree(), path), &[])
    }

    fn memory(&self) -> Option<Finding> {
        let peaks = self
            .has(&column::HEAP)
            .then(|| self.by_rank(&[column::BYTES_AT_PEAK]))?;
        let lane = self
            .0
            .data
            .ranks()
            .find(|lane| lane.rank == peaks.max_rank)?;
        let [at_peak, at_exit] =
            [column::BYTES_AT_PEAK, column::BYTES_AT_EXIT].map(|it| self.0.header().column(it));
        let (at_peak, at_exit) = at_peak.zip(at_exit)?;
        let left: f64 = self.0.paths().map(|path| lane.row(path)[at_exit]).sum();

        let mut line = format!("The heap peaked at {}", Bytes.show(peaks.max));
        if peaks.ranks > 1 {
            line += &format!(" on rank {} (mean {})", lane.rank, Bytes.show(peaks.mean()));
        }
        if let Some(memory) = lane.status.as_ref().and_then(|it| it.memory.as_ref()) {
            line += &format!(
                ", and the whole process at {}",
                Bytes.show(memory.peaks()[1])
            );
        }
        let mut lines = vec![line + "."];
        let holders = self.largest_by(|path| lane.row(path)[at_peak]);
        lines.extend(holders.iter().map(|&(path, bytes)| {
            format!(
                "{} held {} ({}) then.",
                self.phrase(path),
                Bytes.show(bytes),
                Share.show(bytes / peaks.max)
            )
        }));
        let was_growing = self.0.header().is_partial() && left > NEARLY_ALL * peaks.max;
        if was_growing {
            lines.push("It was still at its peak when this profile was taken.".to_owned());
        } else if let Some(&(path, _)) = self
            .largest_by(|path| lane.row(path)[at_exit])
            .first()
            .filter(|_| left > NOTABLE * peaks.max)
        {
            lines.push(format!(
                "{} were left at the end, most from {}.",
                Bytes.show(left),
                self.phrase(path)
            ));
        }
        let busiest = self.largest(column::ALLOCATIONS).into_iter().take(1);
        lines.extend(
            busiest
                .filter(|it| it.1 >= MANY_CALLS)
                .map(|(path, blocks)| {
                    let each = Bytes.show(self.at(path, column::ALLOCATED).sum / blocks);
                    format!(
                        "{} allocates most often: {} blocks of {each}.",
                        self.phrase(path),
                        Count.show(blocks)
                    )
                }),
        );
        Some(
            finding("Memory", was_growing, lines).about(holders.first().map(|it| self.about(it.0))),
        )
    }

    fn io(&self) -> Option<Finding> {
        let seconds = self.has(&column::IO).then(|| self.sum(column::IO_TIME))?;
        if self.sum(column::READS) + self.sum(column::WRITES) == 0.0 {
            return Some(finding(
                "I/O",
                false,
                vec!["Nothing was read or written.".to_owned()],
            ));
        }
        let [read, written] =
            [column::BYTES_READ, column::BYTES_WRITTEN].map(|it| Bytes.show(self.sum(it)));
        let mut lines = vec![format!(
            "Reading {read} and writing {written} took {}.",
            Seconds.show(seconds)
        )];
        for (calls, bytes, what) in [
            (column::WRITES, column::BYTES_WRITTEN, "writes"),
            (column::READS, column::BYTES_READ, "reads"),
        ] {
            let each = |path| self.at(path, bytes).sum / self.at(path, calls).sum;
            let tiny = self.largest_by(|path| {
                if each(path) < TINY_BYTES {
                    self.at(path, calls).sum
                } else {
                    0.0
                }
            });
            lines.extend(
                tiny.into_iter()
                    .filter(|it| it.1 >= MANY_CALLS)
                    .map(|(path, count)| {
                        let (place, count, each) =
                            (self.phrase(path), Count.show(count), Bytes.show(each(path)));
                        format!(
                            "{place} makes {count} tiny {what}, of {each} each. Give them a buffer."
                        )
                    }),
            );
        }
        let bytes = self.by_rank(&[column::BYTES_READ, column::BYTES_WRITTEN]);
        let of_one =
            ratio(bytes.max, bytes.sum).filter(|&share| bytes.ranks > 1 && share > NEARLY_ALL);
        lines.extend(of_one.map(|share| {
            format!(
                "Rank {} does {} of the I/O, by bytes.",
                bytes.max_rank,
                Share.show(share)
            )
        }));
        let slowest = ratio(
            self.by_rank(&[column::IO_TIME]).max,
            self.by_rank(&[column::TIME]).max,
        );
        let place = self
            .largest(column::IO_TIME)
            .first()
            .map(|it| self.about(it.0));
        Some(finding("I/O", lines.len() > 1 && slowest > Some(NOTABLE), lines).about(place))
    }

    fn locks(&self) -> Option<Finding> {
        let blocked = self
            .has(&column::LOCKS)
            .then(|| self.sum(column::BLOCKED_TIME))?;
        let [blocked, on_locks] = [blocked, self.sum(column::LOCK_TIME)].map(|it| Seconds.show(it));
        let mut lines = vec![format!(
            "Threads slept for {blocked} in all, and for {on_locks} of that on locks."
        )];
        let contended = self.largest(column::LOCK_TIME);
        lines.extend(contended.iter().map(|&(path, seconds)| {
            let waits = counted(self.at(path, column::LOCK_WAITS).sum as u64, "wait");
            format!(
                "{}: {} in {waits}.",
                self.phrase(path),
                Seconds.show(seconds)
            )
        }));
        let is_costly = self.share_of_time(column::LOCK_TIME) > NOTABLE;
        Some(finding("Locks", is_costly, lines).about(contended.first().map(|it| self.about(it.0))))
    }

    fn visits(&self) -> Option<Finding> {
        let percentile = |path, share| self.0.header().percentile(path, share).unwrap_or(0.0);
        let visits = |path| self.at(path, column::COUNT).sum;
        let slowest = self.largest_by(|path| {
            if visits(path) < MANY_VISITS {
                0.0
            } else {
                percentile(path, 0.99)
            }
        });
        let describe = |&(path, slow): &(usize, f64)| {
            let [half, slow] = [percentile(path, 0.5), slow].map(|it| Seconds.show(it));
            let [running, awaiting] =
                [column::RUNNING, column::AWAITING].map(|it| self.at(path, it).sum);
            let share = ratio(awaiting, running + awaiting);
            let rest = share.map_or(String::new(), |it| format!(", {} awaiting", Share.show(it)));
            format!("{}: p50 {half}, p99 {slow}{rest}.", self.phrase(path))
        };
        let about = self.about(slowest.first()?.0);
        Some(finding("Slow visits", false, slowest.iter().map(describe).collect()).about(about))
    }

    /// A poll takes as long as those inside it, so the innermost is named.
    fn polls(&self) -> Option<Finding> {
        let tree = self.0.tree();
        // A span that is entered twice has polls too. Without tasks that await, it holds up nobody.
        let awaits = |&path: &usize| {
            self.at(path, column::AWAITING).sum > self.at(path, column::RUNNING).sum
                && self.at(path, column::COUNT).sum > 1.0
        };
        self.0.paths().find(awaits)?;
        let longest = Vec::from_iter(
            self.0
                .paths()
                .map(|path| self.at(path, column::LONGEST_POLL).max),
        );
        let mut own = longest.clone();
        for path in self.0.paths().filter(|&path| longest[path] > 0.0) {
            let explained = tree
                .ancestors(path)
                .skip(1)
                .filter(|&outer| longest[path] > longest[outer] / 2.0);
            explained.for_each(|outer| own[outer] = 0.0);
        }
        // An async `main` has a thread to itself.
        let is_main = |path| tree.parent(path).is_none() && tree.name(path) == "main";
        let blocking = self.largest_by(|path| {
            if own[path] < LONG_POLL || is_main(path) {
                0.0
            } else {
                own[path]
            }
        });
        let about = self.about(blocking.first()?.0);
        let describe = |&(path, seconds): &(usize, f64)| {
            format!(
                "{} ran for {} without yielding.",
                self.phrase(path),
                Seconds.show(seconds)
            )
        };
        let mut lines = Vec::from_iter(blocking.iter().map(describe));
        lines.push(
            "That holds up other tasks. Move such work to a thread, as with spawn_blocking."
                .to_owned(),
        );
        Some(finding("Async", true, lines).about(about))
    }
}
