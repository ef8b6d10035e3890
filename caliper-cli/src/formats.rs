//! The formats that `--to` can name, and saving in them.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use caliper_analysis::export::{Timeline, chrome, otf2, paje};
use caliper_analysis::input::extension;
use caliper_analysis::profile::{Metric, Profile};
use caliper_analysis::progress::Progress;
use caliper_analysis::trace::Trace;
use caliper_data::format::foreign::{firefox, pprof, speedscope};
use caliper_data::format::{self, Columns, csv, dot, folded};
use clap::ValueEnum;
use flate2::write::GzEncoder;

use crate::output;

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
    /// .pprof or .pb.gz: every column that adds up, with the label rank
    Pprof,
    /// .speedscope.json: a profile for each rank, and their mean; cannot be read back
    Speedscope,
    /// .firefox.json: for the Firefox Profiler, a track for each rank; cannot be read back
    Firefox,
}

impl FileFormat {
    /// The format that was asked for, or else the one that the name suggests.
    pub fn choose(asked: Option<Self>, path: &Path) -> Result<Self> {
        let suggested = Self::from_str(&extension(path), false).ok();
        asked.or(suggested).with_context(|| {
            format!(
                "cannot tell the format from the name \"{}\"; \
                 end it in .json, .cali, .folded, .csv, .dot, .pprof, .speedscope.json or \
                 .firefox.json, or use --to",
                path.display()
            )
        })
    }

    /// A format for a viewer shows `metric`; the others hold every column.
    pub fn save(self, profile: &Profile, metric: &str, path: &Path) -> Result<()> {
        let metric = profile.metric(metric)?;
        let (data, tree) = (&profile.data, profile.tree());
        let rows = profile.parts.as_ref().unwrap_or(data);
        if let Self::Folded | Self::Pprof | Self::Speedscope | Self::Firefox = self {
            ensure!(
                !metric.is_inclusive(),
                "stacks need an exclusive metric, such as time; \"{}\" would count callees twice",
                metric.name
            );
        }
        output::save(path, |mut out| {
            match self {
                Self::JsonSplit => {
                    format::write(&mut out, rows, format::Format::JsonSplit, Columns::Ours)?
                }
                Self::Cali => format::write(&mut out, rows, format::Format::Cali, Columns::Ours)?,
                Self::Folded => folded::write(out, tree, &profile.means(&metric), metric.unit)?,
                Self::Pprof => write_pprof(out, profile, &metric, path)?,
                Self::Speedscope => speedscope::write(out, data, metric.column, metric.unit)?,
                Self::Firefox => firefox::write(out, data, metric.column, metric.unit)?,
                Self::Csv => csv::write(out, data)?,
                Self::Dot => {
                    let mut title = vec![format!("{}, {}", metric.name, profile.coverage())];
                    title.extend(profile.notes());
                    dot::write(out, tree, &profile.means(&metric), metric.unit, &title)?
                }
            }
            Ok(())
        })
    }
}

/// pprof's files are gzipped whatever their name.
fn write_pprof(out: &mut dyn Write, profile: &Profile, first: &Metric, path: &Path) -> Result<()> {
    ensure!(
        path != "-" || !io::stdout().is_terminal(),
        "a pprof file is not text; name one with -o"
    );
    let is_wanted = |metric: &Metric| {
        metric.is_additive()
            && !metric.is_inclusive()
            && !metric.is_over_ranks()
            && metric.column != first.column
            && profile.means(metric).iter().any(|&mean| mean != 0.0)
    };
    let all = profile
        .header()
        .columns
        .iter()
        .filter_map(|name| profile.column(name));
    let metrics = std::iter::once(first.clone()).chain(all.filter(is_wanted));
    let columns: Vec<_> = metrics.map(|metric| (metric.column, metric.unit)).collect();
    if path.extension().is_some_and(|extension| extension == "gz") {
        return Ok(pprof::write(out, &profile.data, &columns)?);
    }
    let mut packed = GzEncoder::new(out, <_>::default());
    pprof::write(&mut packed, &profile.data, &columns)?;
    Ok(packed.try_finish()?)
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TraceFormat {
    /// .json: Chrome's trace events, for Perfetto and speedscope
    Chrome,
    /// .otf2: an archive of several files, for Vampir, Scalasca and Pipit
    Otf2,
    /// .paje or .trace: text, for ViTE and pj_dump
    Paje,
}

impl TraceFormat {
    /// The format that was asked for, or else the one that the name suggests.
    pub fn choose(asked: Option<Self>, path: &Path) -> Result<Self> {
        let suggested = match extension(path).as_str() {
            "json" => Some(Self::Chrome),
            "otf2" => Some(Self::Otf2),
            "paje" | "trace" => Some(Self::Paje),
            _ => None,
        };
        asked.or(suggested).with_context(|| {
            format!(
                "cannot tell the format from the name \"{}\"; \
                 end it in .json, .otf2 or .paje, or use --to",
                path.display()
            )
        })
    }

    pub fn save(self, trace: &Trace, path: &Path, progress: &dyn Progress) -> Result<()> {
        let timeline = Timeline::new(trace, progress);
        match self {
            Self::Chrome => output::save(path, |out| Ok(chrome::write(out, &timeline)?)),
            Self::Otf2 => otf2::save(path, &timeline),
            Self::Paje => output::save(path, |out| Ok(paje::write(out, &timeline)?)),
        }
    }
}
