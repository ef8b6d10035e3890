use std::path::PathBuf;

use anstyle::Style;
use anyhow::Result;
use caliper_analysis::profile::{Metric, Profile};
use caliper_analysis::range::Amount;
use caliper_analysis::tree::{Filter, Row};
use caliper_data::profile::column;

use super::{add_participation, add_spread, indentation, region_table};
use crate::load;
use crate::options::{self, Print};
use crate::output::{self, Cell, STRONG, Table};

/// Print the call tree
///
/// Values are means over all ranks, unless --rank picks one. The largest callee comes first, and
/// a * marks the hot path.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali tree run.json --depth 3 --threshold 1%
  cali tree run.json --rank 2 --name halo
  cali tree run.json --hot-path --metric wall")]
pub struct Args {
    /// The profile
    file: PathBuf,
    /// Show this rank only
    #[arg(long, short)]
    rank: Option<u32>,
    /// Show this many levels
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    depth: Option<u32>,
    /// Leave out subtrees below this share of the total (1%) or this time (10ms)
    #[arg(long, short, value_name = "AMOUNT", value_parser = options::amount, default_value = "0")]
    threshold: Amount,
    /// Show only regions whose name holds this text, in any case, and their callers
    #[arg(long, value_name = "TEXT")]
    name: Vec<String>,
    /// Show only the chain of the heaviest calls
    #[arg(long)]
    hot_path: bool,
    /// The column to show, such as inclusive, time (or exclusive), wall or count
    #[arg(long, short, value_name = "COLUMN", default_value = "inclusive")]
    metric: String,
    #[command(flatten)]
    print: Print,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let profile = load::profile(&self.file)?.restrict(self.rank)?;
        let metric = profile.metric(&self.metric)?;
        load::tell_cores(&profile, &metric);
        let filter = Filter {
            depth: self.depth,
            threshold: self.threshold,
            names: &self.name,
            only_hot: self.hot_path,
            only_entered: self.rank.is_some(),
        };
        let rows = filter.rows(&profile, &metric);
        if rows.is_empty() {
            output::tell_notes(&profile.label, ["no region passes the filters"]);
        }
        table(&profile, &metric, &rows).print(self.print.format)
    }
}

pub fn table<'a>(profile: &'a Profile, metric: &'a Metric, rows: &'a [Row]) -> Table<'a, Row> {
    let (tree, unit) = (profile.tree(), metric.unit);
    let estimated = move |row: &Row| profile.estimates(row.path, metric);

    let mut table = region_table(rows, tree, |row| row.path);
    add_spread(
        &mut table,
        profile,
        metric,
        |row| profile.spread(row.path, metric),
        estimated,
    );
    add_participation(
        &mut table,
        profile,
        |row| profile.entered(row.path),
        move |row| Cell::number(profile.mean_among_entered(row.path, metric), unit),
    );
    let beside = [
        ("exclusive", "Own", column::TIME, true),
        ("wall", "Wall", column::WALL, profile.threads() > 1),
        ("count", "Visits", column::COUNT, true),
    ];
    for (field, heading, name, wanted) in beside {
        let other = profile.column(name);
        let shown = wanted && other.is_some() && name != metric.name;
        table.column_if(shown, field, heading, move |row| {
            let cell = |other: &Metric| {
                Some(Cell::number(
                    profile.mean_if_known(row.path, other)?,
                    other.unit,
                ))
            };
            other.as_ref().and_then(cell).unwrap_or_default()
        });
    }
    table.field("depth", |row| Cell::integer(row.depth as u64));
    table.field("hot", |row| Cell::flag(row.is_hot));
    table.field("estimated", move |row| Cell::flag(estimated(row)));
    table.display("  Region", |row| {
        let (mark, style) = if row.is_hot {
            ('*', STRONG)
        } else {
            (' ', Style::new())
        };
        Cell::text(tree.name(row.path))
            .after(&format!("{mark} {}", indentation(row.depth)))
            .styled(style)
    });
    table.depth(|row| row.depth);
    table
}
