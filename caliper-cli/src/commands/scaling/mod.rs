pub mod models;

use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::efficiency::ACCEPTABLE;
use caliper_analysis::scaling::model::Models;
use caliper_analysis::scaling::{Basis, Kind, Scaling, Series};
use caliper_data::unit::Unit;

use super::{indentation, region_cell};
use crate::load;
use crate::options::{self, Print};
use crate::output::{self, BAD, Cell, Format, Link, Screen, Table};

const NAMED_CULPRITS: usize = 5;

/// Show how each region scales over ranks or threads, or predict a larger run
///
/// Sizes come from the profiles' metadata, and the smallest is the baseline. Values are those of
/// the slowest rank; runs of one size give their median. A region stops scaling at the size from
/// which its efficiency stays below 80%.
///
/// With --fit or --predict, it gives a formula for each region's cost instead, and names the region
/// that will be largest in a run that was not made. That needs five values of each parameter.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali scaling threads-1.json threads-2.json threads-4.json
  cali scaling --weak lulesh-*ranks.json
  cali scaling run-*.json --threshold 0% --format csv
  cali scaling run-*.json --predict ranks=1024
  cali scaling run-*.json --fit ranks,problem_size")]
pub struct Args {
    /// Profiles of at least two sizes, in any order
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The problem is the same at every size (the default)
    #[arg(long, conflicts_with = "weak")]
    strong: bool,
    /// The problem grows with the ranks and threads
    #[arg(long)]
    weak: bool,
    /// Leave out regions that stay below this share of every run
    #[arg(long, short, value_name = "PERCENT", value_parser = options::percentage, default_value = "1%")]
    threshold: f64,
    /// The column to compare [default: wall, or inclusive for profiles without it]
    #[arg(long, short, value_name = "COLUMN")]
    metric: Option<String>,
    #[command(flatten)]
    print: Print,
    #[command(flatten)]
    models: models::Flags,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let profiles = self.files.iter().map(|file| load::profile(file));
        let profiles = profiles.collect::<Result<Vec<_>>>()?;
        if let Some(request) = self.models.request() {
            let models = Models::new(&profiles, self.metric.as_deref(), &request, self.threshold)?;
            return models::print(&models, self.print.format);
        }
        let kind = if self.weak { Kind::Weak } else { Kind::Strong };
        let scaling = Scaling::new(&profiles, self.metric.as_deref(), kind, self.threshold)?;
        if scaling.basis == Basis::Mean {
            output::tell(&format!(
                "note: a summary over ranks does not tell the slowest rank's {}, so all values are means",
                scaling.metric.name
            ));
        }
        match self.print.format {
            Format::Table => screen(&scaling, kind).print(),
            format => print_by_region_and_size(&scaling, format),
        }
    }
}

pub fn screen(scaling: &Scaling, kind: Kind) -> Screen {
    let (unit, last) = (scaling.metric.unit, scaling.sizes.len() - 1);
    let mut table = Table::of(&scaling.series);
    table.title(format!(
        "{} scaling over {}: {}{}",
        if kind == Kind::Weak { "Weak" } else { "Strong" },
        scaling.axis(),
        scaling.measure(),
        if scaling.has_repeats {
            ", median of repeated runs"
        } else {
            ""
        }
    ));
    for size in 0..=last {
        table.display(&scaling.size_label(size), move |series| {
            Cell::number(series.points[size].value, unit)
        });
    }
    table.display("Speed-up", |series| {
        Cell::number(series.points[last].speedup, Unit::Factor)
    });
    table.display("Efficiency", |series| {
        let cell = Cell::number(series.points[last].efficiency, Unit::Share);
        if series.stops_at.is_some() {
            cell.styled(BAD)
        } else {
            cell
        }
    });
    table.display("Stops at", |series| {
        Cell::text(
            series
                .stops_at
                .map(|size| scaling.size_label(size))
                .unwrap_or_default(),
        )
        .right()
    });
    table.display("Region", |series| {
        Cell::text(scaling.name(series)).after(&indentation(series.depth))
    });
    table.link(|series| (series.path).map(|path| Link::region(scaling.tree.path_text(path))));
    table.depth(|series| series.depth);

    let largest = format!("{} {}", scaling.size_label(last), scaling.axis());
    table.footer(format!(
        "Speed-up and efficiency are at {largest}. A region stops where it stays below {:.0}%.",
        ACCEPTABLE * 100.0
    ));
    if kind == Kind::Strong && scaling.series[0].points[last].speedup < Some(1.0) {
        table.footer("If the problem grows with the size, use --weak.");
    }
    let losses = scaling.losses(NAMED_CULPRITS);
    let mut lost = Table::of(&losses);
    lost.title(format!(
        "Lost against ideal scaling at {largest}: {}",
        unit.show(scaling.series[0].own_loss)
    ));
    lost.display("Lost", |&(_, loss)| Cell::number(loss, unit));
    lost.display("Region, without callees", |&(path, _)| match path {
        Some(path) => region_cell(&scaling.tree, path),
        None => Cell::text("(all else)"),
    });
    lost.link(|&(path, _)| path.map(|path| Link::region(scaling.tree.path_text(path))));
    if scaling.hides_waiting {
        lost.footer(
            "No MPI calls were recorded, so a region may lose by waiting for another rank.",
        );
    }
    let lost = (!losses.is_empty()).then(|| lost.sheet("Losses"));
    let mut screen = Screen::untitled();
    screen.cores(
        scaling.shared_cores.iter().flatten(),
        "The loss of efficiency",
    );
    screen.above([table.sheet("Scaling by region")].into_iter().chain(lost))
}

fn print_by_region_and_size(scaling: &Scaling, format: Format) -> Result<()> {
    output::tell_cores(scaling.shared_cores.iter().flatten());
    let rows: Vec<(&Series, usize)> = (scaling.series.iter())
        .flat_map(|series| (0..scaling.sizes.len()).map(move |size| (series, size)))
        .collect();
    let mut table = Table::of(&rows);
    table.field("name", |(series, _)| Cell::text(scaling.name(series)));
    table.field("path", |(series, _)| {
        Cell::text(
            series
                .path
                .map(|path| scaling.tree.path_text(path))
                .unwrap_or_default(),
        )
    });
    table.field("value", |&(series, size)| {
        Cell::number(series.points[size].value, scaling.metric.unit)
    });
    table.field("ranks", |&(_, size)| {
        Cell::integer(scaling.sizes[size].ranks)
    });
    table.field("threads", |&(_, size)| {
        Cell::integer(scaling.sizes[size].threads)
    });
    table.field("speedup", |&(series, size)| {
        Cell::number(series.points[size].speedup, Unit::Factor)
    });
    table.field("efficiency", |&(series, size)| {
        Cell::number(series.points[size].efficiency, Unit::Share)
    });
    table.field("stopped", |&(series, size)| {
        Cell::flag(series.stops_at.is_some_and(|stop| size >= stop))
    });
    table.print(format)
}
