use std::path::{Path, PathBuf};

use anyhow::Result;
use caliper_analysis::input;
use caliper_analysis::network::NetworkUse;
use caliper_analysis::profile::Profile;
use caliper_analysis::summary::{About, Finding, RunSummary, TraceFacts};
use caliper_analysis::trace;
use caliper_data::profile::files::FileUse;
use caliper_data::text::counted;
use caliper_data::unit::Unit;

use super::{ESTIMATE_LEGEND, named_with_caller};
use crate::options::{MetricChoice, Print};
use crate::output::{self, Bar, Cell, Format, Link, Screen, Sheet, Table};

/// More would not fit on the screen. CSV and JSON have all.
const NETWORK_REGIONS: usize = 10;
const FILES: usize = 8;

/// Say on one screen what limits the run
///
/// Shows compute against MPI, the POP efficiencies, the worst imbalance, the use of threads, and
/// regions so small that measuring distorts them. --metric applies to the imbalance and to the
/// largest regions. A trace also tells why ranks wait.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali summary run.json
  cali summary run.snapshots
  cali summary run.json --network network.json
  cali summary run.json --format json")]
pub struct Args {
    /// The profile or trace
    file: PathBuf,
    /// Split each region's MPI time into latency, bandwidth and waiting, by this JSON from
    /// cali-mpibench
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
    #[command(flatten)]
    metric: MetricChoice,
    #[command(flatten)]
    print: Print,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let profile = input::open(&self.file, None)?;
        let metric = profile.metric(&self.metric.name)?;
        let mut summary = match trace_facts(&self.file, &profile) {
            Ok(trace) => RunSummary::new(&profile, &metric, trace.as_ref())?,
            Err(cause) => {
                let mut summary = RunSummary::new(&profile, &metric, None)?;
                (summary.notes).push(format!("only the ranks' totals are used: {cause:#}"));
                summary
            }
        };
        if let Some(path) = &self.network {
            let file = input::load_network(path)?;
            summary.add_network(NetworkUse::new(&profile, &file.network, file.label)?);
        }
        if self.print.format != Format::Table {
            output::tell_notes(&summary.file, &summary.notes);
        }
        match self.print.format {
            Format::Table => screen(&summary, &profile).print()?,
            Format::Json => output::print_json(&summary)?,
            Format::Csv => output::print_as_rows(&summary)?,
        }
        Ok(())
    }
}

/// Events add nothing to what the profile tells of a single rank.
fn trace_facts(file: &Path, profile: &Profile) -> Result<Option<TraceFacts>> {
    let facts = || TraceFacts::of(&trace::load(file, &Bar::new())?);
    (profile.ranks() > 1 && trace::is_trace(file))
        .then(facts)
        .transpose()
}

pub fn screen(summary: &RunSummary, profile: &Profile) -> Screen {
    let facts = format!(
        "{}{} on {} × {}",
        Unit::Seconds.show(summary.elapsed),
        if profile.is_summary() && summary.ranks > 1 {
            " in the mean,"
        } else {
            ""
        },
        counted(summary.ranks, "rank"),
        counted(summary.threads, "thread")
    );
    let facts = match profile.stand_in().and_then(|name| profile.column(name)) {
        Some(main) => format!("{} of {}", main.unit.show(profile.total(&main)), main.name),
        None => facts,
    };
    let mut screen = Screen::new(&summary.file, &facts, summary.command.as_deref(), 12);
    // A lack of cores comes even before the notes.
    let (first, rest) = (summary.findings).split_at(summary.shared_cores.iter().len());
    for finding in first {
        add_finding(&mut screen, finding);
    }
    screen.notes(&summary.notes);
    for finding in rest {
        add_finding(&mut screen, finding);
    }

    let mut table = Table::of(&summary.top);
    table.display(&summary.metric, |row| {
        Cell::number(row.value, summary.unit).estimated_if(row.estimated)
    });
    table.display("Share", |row| Cell::number(row.share, Unit::Share));
    table.display("", |row| Cell::bar(row.share));
    table.display(&format!("Largest regions, {}", profile.coverage()), |row| {
        named_with_caller(&row.region.name, &row.region.caller)
    });
    table.link(|row| Link::region(&row.region.path));
    if summary.top.iter().any(|row| row.estimated) {
        table.footer(ESTIMATE_LEGEND);
    }
    let network = (summary.network.iter()).map(|usage| network_table(usage, profile));
    let files = (!summary.files.is_empty()).then(|| files_table(&summary.files, summary.ranks));
    screen.above(
        [table.sheet("Largest regions")]
            .into_iter()
            .chain(files)
            .chain(network),
    )
}

fn files_table(files: &[FileUse], ranks: u32) -> Sheet {
    let mut table = Table::of(&files[..files.len().min(FILES)]);
    let if_any = |value: f64, unit| Cell::number((value > 0.0).then_some(value), unit);
    table.display("I/O time", |file| Cell::number(file.seconds, Unit::Seconds));
    table.display("Read", move |file| if_any(file.bytes_read, Unit::Bytes));
    table.display("Reads", move |file| if_any(file.reads, Unit::Count));
    table.display("Written", move |file| {
        if_any(file.bytes_written, Unit::Bytes)
    });
    table.display("Writes", move |file| if_any(file.writes, Unit::Count));
    if ranks > 1 {
        table.display("Ranks", |file| Cell::integer(file.ranks));
    }
    table.display("Busiest files", |file| Cell::text(&file.name));
    if files.len() > FILES {
        table.footer(format!(
            "{FILES} of {} files; --format json has all.",
            files.len()
        ));
    }
    table.sheet("Busiest files")
}

pub fn add_finding(screen: &mut Screen, finding: &Finding) {
    let link = finding.about.as_ref().map(|about| match about {
        About::Region(path, ranks) => Link::region(path).on(ranks),
        About::Line(line) => Link {
            source: Some(line.clone()),
            ..Link::default()
        },
    });
    screen.linked_lines(finding.topic, finding.needs_attention, &finding.lines, link);
}

fn network_table(usage: &NetworkUse, profile: &Profile) -> Sheet {
    let mut table = Table::of(&usage.regions[..usage.regions.len().min(NETWORK_REGIONS)]);
    let seconds = |value| Cell::number(value, Unit::Seconds);
    table.display("MPI time", move |row| seconds(row.parts.mpi));
    table.display("Latency", move |row| seconds(row.parts.latency));
    table.display("Bandwidth", move |row| seconds(row.parts.bandwidth));
    table.display("Waiting", move |row| seconds(row.parts.waiting));
    table.display("", |row| Cell::text(if row.capped { "*" } else { "" }));
    table.display(&format!("Callers of MPI, {}", profile.coverage()), |row| {
        named_with_caller(&row.region.name, &row.region.caller)
    });
    table.link(|row| Link::region(&row.region.path));
    if usage.regions.len() > NETWORK_REGIONS {
        let all = usage.regions.len();
        table.footer(format!(
            "{NETWORK_REGIONS} of {all} rows; --format json has all."
        ));
    }
    table.footer(format!("Estimated from {}:", usage.file));
    for note in &usage.notes {
        table.footer(format!("- {note}"));
    }
    table.sheet("Callers of MPI")
}
