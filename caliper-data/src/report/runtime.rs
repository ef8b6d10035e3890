//! The `runtime-report`: the call tree over ranks, then its threaded regions.

use super::table::Table;
use super::{Style, amount, framed, percent, seconds};
use crate::config_syntax::quote;
use crate::profile::{
    Header, SmallRegion, Spread, Summary, ThreadLoad, column, small_regions, spot,
};
use crate::text::printable;
use crate::unit::Unit;

const MAX_FLAGGED: usize = 5;

struct Report<'a> {
    header: &'a Header,
    summary: &'a Summary,
    style: &'a Style,
    /// Paths with their depths, in the order shown.
    rows: Vec<(usize, usize)>,
}

pub fn runtime(header: &Header, summary: &Summary, style: &Style) -> String {
    let mut tree = Report {
        header,
        summary,
        style,
        rows: header.tree.preorder(),
    };
    if style.orders_by_time {
        // The bits of non-negative floats sort as the numbers do.
        let longest_first =
            |path| std::cmp::Reverse(tree.spread(path, column::INCLUSIVE).sum.to_bits());
        tree.rows = header.tree.preorder_by_key(longest_first);
    }
    // The times, their share and the visits.
    let mut body = style.fit(&tree.times(), if summary.ranks() > 1 { 5 } else { 4 });
    if tree.rows.iter().any(|&(path, _)| tree.is_estimated(path)) {
        body += "~ estimated by sampling. The exclusive time is within `time margin` in 95 of 100 runs. Visits are exact.\n";
    }
    let flags = tree.distorted_regions();
    let threaded = (0..header.tree.len()).filter(|&path| tree.is_threaded(path));
    let shown: foldhash::HashSet<_> = threaded
        .flat_map(|path| header.tree.ancestors(path))
        .collect();
    tree.rows.retain(|(path, _)| shown.contains(path));
    if !tree.rows.is_empty() {
        body += &format!(
            "\nTimes above are summed over threads. Per rank that entered:\n{}",
            style.fit(&tree.threads(), usize::MAX)
        );
    }
    framed(header, style, &body) + &flags
}

impl Report<'_> {
    fn times(&self) -> Table {
        let mut table = self.names("Path");
        let (ranks, total) = (self.summary.ranks(), self.total());
        let exclusive = self.style.shows_exclusive;
        if ranks == 1 {
            self.add_time(&mut table, "Time (E)", column::TIME, Spread::mean);
            self.add_time(&mut table, "Time (I)", column::INCLUSIVE, Spread::mean);
        } else {
            self.add_time_over_ranks(&mut table, "", column::INCLUSIVE);
        }
        if self.style.shows_variance {
            self.add(&mut table, spot::VARIANCE, |path| {
                format!("{:.3e}", self.summary.variance(path))
            });
        }
        self.add(&mut table, "Time %", |path| {
            percent(self.spread(path, column::INCLUSIVE).sum, total)
        });
        if exclusive && ranks > 1 {
            self.add_time_over_ranks(&mut table, " (E)", column::TIME);
        }
        if exclusive {
            self.add(&mut table, "Time % (E)", |path| {
                percent(self.spread(path, column::TIME).sum, total)
            });
        }
        self.add(&mut table, "Visits", |path| {
            amount(self.spread(path, column::COUNT).sum)
        });
        let is_skipped = |path| self.summary.entered(path) < ranks;
        if self.rows.iter().any(|&(path, _)| is_skipped(path)) {
            let if_skipped = |path, text: String| {
                if is_skipped(path) {
                    text
                } else {
                    String::new()
                }
            };
            self.add(&mut table, "Ranks", |path| {
                if_skipped(path, format!("{} of {ranks}", self.summary.entered(path)))
            });
            self.add(&mut table, "Avg if entered", |path| {
                if_skipped(path, seconds(self.entered(path, column::INCLUSIVE).mean()))
            });
        }
        if self.style.shows_visit_lengths {
            self.add_visit_lengths(&mut table);
        }
        self.add_metrics(&mut table);
        if self.style.shows_source {
            self.add(&mut table, "Source", |path| {
                let source = self.header.tree.source(path);
                source.map_or_else(String::new, |at| {
                    format!("{}:{}", printable(&at.file), at.line)
                })
            });
        }
        table
    }

    fn add_time_over_ranks(&self, table: &mut Table, suffix: &str, column: &str) {
        self.add_time(table, &format!("Min time/rank{suffix}"), column, |spread| {
            spread.min
        });
        self.add_time(
            table,
            &format!("Avg time/rank{suffix}"),
            column,
            Spread::mean,
        );
        self.add_time(table, &format!("Max time/rank{suffix}"), column, |spread| {
            spread.max
        });
    }

    fn add_time(&self, table: &mut Table, title: &str, column: &str, pick: fn(&Spread) -> f64) {
        self.add(table, title, |path| {
            let mark = if self.is_estimated(path) { "~" } else { "" };
            format!("{mark}{}", seconds(pick(&self.spread(path, column))))
        });
    }

    fn add_visit_lengths(&self, table: &mut Table) {
        let nanoseconds = |seconds: f64| format!("{:.0}", seconds * 1e9);
        self.add(table, "Nsec/visit (min)", |path| {
            nanoseconds(self.entered(path, column::VISIT_MIN).min)
        });
        self.add(table, "Nsec/visit (avg)", |path| {
            nanoseconds(self.entered(path, column::VISIT_MEAN).mean())
        });
        self.add(table, "Nsec/visit (max)", |path| {
            nanoseconds(self.entered(path, column::VISIT_MAX).max)
        });
    }

    fn add_metrics(&self, table: &mut Table) {
        let names = (self.header.columns.iter()).filter(|name| *name != column::BUSIEST);
        for name in names.filter(|name| !column::ALWAYS.contains(&name.as_str())) {
            let column = column::of(name);
            let value = |path| self.spread(path, name).merged(column.over_ranks);
            if self.rows.iter().any(|&(path, _)| value(path) != 0.0) {
                self.add(table, name, |path| match (value(path), column.unit) {
                    (0.0, _) => String::new(),
                    (value, Unit::Seconds) if column.is_additive() => seconds(value),
                    // Sums stay exact, to be checked against the program's own.
                    (value, _) if column.is_additive() => amount(value),
                    (value, unit) => unit.show(value),
                });
            }
        }
    }

    fn threads(&self) -> Table {
        let mut table = self.names("Threaded path");
        let mean = |path, column| self.entered(path, column).mean();
        self.add(&mut table, "Wall", |path| seconds(mean(path, column::WALL)));
        self.add(&mut table, "Wait", |path| seconds(mean(path, column::WAIT)));
        self.add(&mut table, "Threads", |path| {
            amount(self.entered(path, column::THREADS).max)
        });
        self.add(&mut table, "Busy min", |path| {
            seconds(self.entered(path, column::BUSY_MIN).min)
        });
        self.add(&mut table, "Busy mean", |path| {
            seconds(mean(path, column::BUSY_MEAN))
        });
        self.add(&mut table, "Busy max", |path| {
            seconds(self.entered(path, column::BUSY_MAX).max)
        });
        self.add(&mut table, "Utilisation %", |path| {
            let load = ThreadLoad::at(self.header, self.summary, path);
            percent(load.utilisation().unwrap_or(0.0), 1.0)
        });
        table
    }

    fn distorted_regions(&self) -> String {
        let flag = |region: &SmallRegion| {
            let name = printable(&quote(region.name));
            format!(
                "Note: {name} is too small to time well; add exclude_regions({name}) or overhead=1%\n"
            )
        };
        let small = small_regions(self.header, self.summary);
        small.iter().take(MAX_FLAGGED).map(flag).collect()
    }

    fn names(&self, title: &str) -> Table {
        let names = self
            .rows
            .iter()
            .map(|&(path, depth)| (self.header.tree.name(path), depth));
        Table::new(title, names, self.style.name_width())
    }

    fn add(&self, table: &mut Table, title: &str, cell: impl Fn(usize) -> String) {
        table.column(title, self.rows.iter().map(|&(path, _)| cell(path)));
    }

    fn total(&self) -> f64 {
        (0..self.header.tree.len())
            .map(|path| self.spread(path, column::TIME).sum)
            .sum()
    }

    fn is_threaded(&self, path: usize) -> bool {
        // A pool of one shows only as its caller's wait; a little wait is just rayon's splitting.
        self.spread(path, column::THREADS).max > 1.0
            || self.spread(path, column::WAIT).sum > self.spread(path, column::WALL).sum / 2.0
    }

    fn is_estimated(&self, path: usize) -> bool {
        self.spread(path, column::TIME_ERROR).max > 0.0
    }

    fn spread(&self, path: usize, column: &str) -> Spread {
        self.summary.named(self.header, path, column)
    }

    fn entered(&self, path: usize, column: &str) -> Spread {
        self.header
            .column(column)
            .map(|column| self.summary.spread_among_entered(path, column))
            .unwrap_or_default()
    }
}
