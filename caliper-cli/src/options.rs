//! Flags and kinds of value that several commands share.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use caliper_analysis::input::source::SourceOptions;
use caliper_analysis::range::{Amount, TimeRange};
use caliper_analysis::trace::Selection;
use clap::Args;

use crate::output::{Format, Table};

#[derive(Args)]
pub struct Print {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Args)]
pub struct MetricChoice {
    /// The column to analyse, such as time (or exclusive), inclusive, wall or count
    #[arg(
        long = "metric",
        short = 'm',
        value_name = "COLUMN",
        default_value = "time"
    )]
    pub name: String,
}

#[derive(Args)]
pub struct Limit {
    /// How many rows to print; 0 prints all
    #[arg(short = 'n', long = "limit", value_name = "N", default_value_t = 20)]
    pub rows: usize,
}

impl Limit {
    pub fn first<'a, T>(&self, rows: &'a [T]) -> &'a [T] {
        match self.rows {
            0 => rows,
            limit => &rows[..limit.min(rows.len())],
        }
    }
}

/// For a command whose screen has several tables.
#[derive(Args)]
pub struct ScreenLimit {
    /// How many rows of each list to print; 0 prints all, as CSV and JSON always do
    #[arg(short = 'n', long = "limit", value_name = "N", default_value_t = 8)]
    pub rows: usize,
}

impl ScreenLimit {
    pub fn table<'a, Row>(&self, rows: &'a [Row]) -> Table<'a, Row> {
        let mut table = Table::of(Limit { rows: self.rows }.first(rows));
        table.first_of(rows.len());
        table
    }
}

#[derive(Args)]
#[command(next_help_heading = "Part of the run")]
pub struct TimeFlags {
    /// Start here: a time since the run began (1.5s, 20ms), or a share of it (25%)
    #[arg(long, value_name = "TIME", value_parser = amount)]
    from: Option<Amount>,
    /// End here
    #[arg(long, visible_alias = "until", value_name = "TIME", value_parser = amount)]
    to: Option<Amount>,
}

impl TimeFlags {
    pub fn get(&self) -> TimeRange {
        let Self { from, to } = *self;
        TimeRange { from, to }
    }
}

#[derive(Args)]
pub struct SelectionFlags {
    #[command(flatten)]
    time: TimeFlags,
    /// Only these ranks, such as 0-3,7
    #[arg(long, value_name = "RANKS", value_delimiter = ',', value_parser = rank_range)]
    ranks: Vec<RangeInclusive<u32>>,
}

impl SelectionFlags {
    pub fn get(&self) -> Selection {
        let (time, ranks) = (self.time.get(), self.ranks.clone());
        Selection { time, ranks }
    }
}

fn rank_range(text: &str) -> Result<RangeInclusive<u32>, String> {
    numbers(text).ok_or_else(|| "expected ranks such as 0-3,7".to_owned())
}

#[derive(Args)]
#[command(next_help_heading = "Source code")]
pub struct SourceFlags {
    /// Look here first for the program's source files; may be repeated
    #[arg(long = "source-dir", value_name = "DIR", value_parser = folder)]
    folders: Vec<PathBuf>,
    /// Keep source code out of the output
    #[arg(long, conflicts_with = "folders")]
    no_source: bool,
}

impl SourceFlags {
    pub fn get(&self) -> SourceOptions {
        let (folders, no_source) = (self.folders.clone(), self.no_source);
        SourceOptions {
            folders,
            no_source,
            whole_files: false,
        }
    }
}

fn folder(text: &str) -> Result<PathBuf, String> {
    match Path::new(text).is_dir() {
        true => Ok(text.into()),
        false => Err("there is no such folder".to_owned()),
    }
}

/// `3` or `3-7`.
pub fn numbers(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
}

/// `5%` as 0.05. The sign is required, since a bare 0.05 could mean either.
pub fn percentage(text: &str) -> Result<f64, String> {
    let percent = text.strip_suffix('%').and_then(non_negative);
    let share = percent.map(|percent| percent / 100.0);
    share.ok_or_else(|| "expected a percentage, such as 5%".to_owned())
}

pub fn amount(text: &str) -> Result<Amount, String> {
    const UNITS: [(&str, f64); 6] = [
        ("ns", 1e9),
        ("us", 1e6),
        ("µs", 1e6),
        ("ms", 1e3),
        ("s", 1.0),
        ("", 1.0),
    ];
    let absolute = || {
        UNITS.iter().find_map(|(unit, per_second)| {
            let number = non_negative(text.strip_suffix(unit)?)?;
            Some(Amount::Absolute(number / per_second))
        })
    };
    let share = percentage(text).ok().map(Amount::Share);
    share.or_else(absolute).ok_or_else(|| {
        "expected a share of the total (1%), a time (10ms, 0.5s) or a number".to_owned()
    })
}

fn non_negative(text: &str) -> Option<f64> {
    let number: f64 = text.trim().parse().ok()?;
    (number.is_finite() && number >= 0.0).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_take_units() {
        assert_eq!(amount("10ms"), Ok(Amount::Absolute(0.01)));
        assert_eq!(amount("2"), Ok(Amount::Absolute(2.0)));
        assert_eq!(amount("50%"), Ok(Amount::Share(0.5)));
        for bad in ["", "-1", "nan", "inf%", "3 weeks"] {
            assert!(amount(bad).is_err(), "{bad}");
        }
        assert!(percentage("5").is_err());
    }
}
