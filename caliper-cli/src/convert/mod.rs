//! The formats that profiles convert to and from. Each reader stands beside its writer.

pub mod csv;
mod dot;
pub mod folded;
pub mod task_graph;

use std::path::Path;

use anyhow::{Context, Result};
use caliper::__private::data::{Data, Tree, column};
use caliper::__private::format::{self, Columns};
use clap::ValueEnum;

use crate::output;
use crate::profile::Profile;

/// The readers here hold one number for each rank, path and column: at most 4 GB.
const MAX_VALUES: usize = 500_000_000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FileFormat {
    /// .json: what Hatchet's from_caliper reads
    #[value(alias = "json")]
    JsonSplit,
    /// .cali: Caliper's own
    Cali,
    /// .folded: stacks for flame graph tools, mean over ranks, times in microseconds
    Folded,
    /// .csv: one row for each rank and call path
    Csv,
    /// .dot: a Graphviz drawing of the call tree; cannot be read back
    Dot,
}

impl FileFormat {
    /// The format that a file's name suggests, with or without `.gz`.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
        match extension {
            "gv" => Some(Self::Dot),
            "collapsed" => Some(Self::Folded),
            _ => Self::from_str(extension, false).ok(),
        }
    }

    /// The format that was asked for, or else the one that the name suggests.
    pub fn choose(asked: Option<Self>, path: &Path) -> Result<Self> {
        asked.or_else(|| Self::of(path)).with_context(|| {
            format!(
                "cannot tell the format from the name \"{}\"; \
                 end it in .json, .cali, .folded, .csv or .dot, or use --to",
                path.display()
            )
        })
    }

    /// Folded stacks and DOT show `metric` only; the others hold every column.
    pub fn save(self, profile: &Profile, metric: &str, path: &Path) -> Result<()> {
        let metric = profile.metric(metric)?;
        let data = &profile.data;
        output::save(path, |mut out| {
            match self {
                Self::JsonSplit => {
                    format::write(&mut out, data, format::Format::JsonSplit, Columns::Ours)?
                }
                Self::Cali => format::write(&mut out, data, format::Format::Cali, Columns::Ours)?,
                Self::Folded => folded::write(out, profile, &metric)?,
                Self::Csv => csv::write(out, data)?,
                Self::Dot => dot::write(out, profile, &metric)?,
            }
            Ok(())
        })
    }
}

/// Adds the path with these names, and its callers.
pub fn insert_path(tree: &mut Tree, names: impl IntoIterator<Item: AsRef<str>>) -> Option<usize> {
    names.into_iter().fold(None, |parent, name| {
        Some(tree.insert(parent, name.as_ref()))
    })
}

/// Derives `time (inc)` from `time` where it is absent.
pub fn with_inclusive_time(data: Data) -> Data {
    let (Some(time), None) = (
        data.header.column(column::TIME),
        data.header.column(column::INCLUSIVE),
    ) else {
        return data;
    };
    let mut header = data.header.clone();
    let inclusive = header.columns.len();
    header.columns.push(column::INCLUSIVE.to_owned());
    let mut lanes = data.lanes_for(&header);
    for lane in &mut lanes {
        let mut sums: Vec<f64> = lane.column(time).collect();
        header.tree.accumulate(&mut sums);
        for (path, sum) in sums.into_iter().enumerate() {
            lane.row_mut(path)[inclusive] = sum;
        }
    }
    Data { header, lanes }
}
