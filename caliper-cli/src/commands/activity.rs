use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::cores::SharedCores;
use caliper_analysis::paths::JSON_VERSION;
use caliper_analysis::sampled::Sampled;
use caliper_analysis::sampled::phases::{self, Phase};
use caliper_analysis::sampled::shares::Shares;
use caliper_data::profile::activity::Class;
use caliper_data::profile::by_class::ByClass;
use caliper_data::profile::code::Code;
use caliper_data::unit::Unit;
use serde::Serialize;

use crate::load;
use crate::options::Print;
use crate::options::TimeFlags;
use crate::output::{self, BAR, Cell, Format, Link, Screen, Sheet, Table};

/// Characters across the chart.
const COLUMNS: usize = 64;

/// Split a sampled run into Python, serial, parallel, MPI, I/O and idle time
///
/// Shows each kind's share of the elapsed time and its course over the run, the phases of the run,
/// and the most that more threads can gain. Idle time includes threading overhead.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali record --sample -o run.json -- ./solver
  cali activity run.json
  cali activity run.json --from 2s --to 50% --format json")]
pub struct Args {
    /// The sampled profile
    file: PathBuf,
    #[command(flatten)]
    print: Print,
    #[command(flatten)]
    range: TimeFlags,
}

/// The field names are public interface.
#[derive(Serialize)]
struct Report<'a> {
    format_version: u32,
    file: &'a str,
    from: f64,
    to: f64,
    #[serde(flatten)]
    split: Shares,
    phases: Vec<Phase>,
    shared_cores: Option<SharedCores>,
    notes: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let profile = load::profile(&self.file)?;
        let run = Sampled::required(&profile)?.between(self.range.get())?;
        let report = || Report {
            format_version: JSON_VERSION,
            file: &profile.label,
            from: run.time().start,
            to: run.time().end,
            split: Shares::new(&run),
            phases: phases::of(&run, &Code::new(run.activity)),
            shared_cores: profile.shared_cores(),
            notes: profile.notes(),
        };
        match self.print.format {
            Format::Json => output::print_json(&report()),
            Format::Csv => output::print_as_rows(&report()),
            Format::Table => screen(&run, &Code::new(run.activity)).print(),
        }
    }
}

pub fn screen(run: &Sampled, code: &Code) -> Screen {
    let split = Shares::new(run);
    let mut screen = Screen::untitled();
    match run.profile.shared_cores() {
        Some(shared) => screen.cores([&shared], "The shares"),
        None => screen.lines("Threads", false, &split.thread_verdict(run)),
    }
    let classes = Class::shown(run.activity.has_python());
    let phases = phase_table(&phases::of(run, code), &classes);
    screen.above([shares(&split, run, &classes), phases])
}

fn shares(split: &Shares, run: &Sampled, classes: &[Class]) -> Sheet {
    let Shares {
        seconds,
        shares,
        margins,
        ..
    } = *split;
    let slices = run.by_slice();
    let mut table = Table::of(classes);
    table.title(format!("{}: {}", run.profile.label, run.coverage()));
    table.display("Activity", |class| Cell::text(class.title()));
    table.display("Time", |&class| Cell::number(seconds[class], Unit::Seconds));
    table.display("Share", |&class| Cell::number(shares[class], Unit::Share));
    table.display("±", |&class| Cell::number(margins[class], Unit::Share));
    let [from, to] = [run.time().start, run.time().end].map(|time| Unit::Seconds.show(time));
    let axis = format!("{from}{to:>0$}", COLUMNS - from.chars().count());
    table.display(&axis, |&class| {
        Cell::text(course(&slices, class)).styled(BAR)
    });
    table.footer(
        "± covers the chance of sampling in 95 of 100 runs. Idle includes threading overhead.",
    );
    table.sheet("Shares")
}

/// The share of `class` over time, as the heights of blocks.
fn course(slices: &[ByClass], class: Class) -> String {
    const HEIGHTS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let height = |column: usize| {
        let [first, end] = [column, column + 1].map(|edge| edge * slices.len() / COLUMNS);
        let mut sum = ByClass::default();
        for &slice in &slices[first..end.max(first + 1)] {
            sum += slice;
        }
        HEIGHTS[(sum.shares()[class] * 8.0).round() as usize]
    };
    let blocks: String = (0..COLUMNS).map(height).collect();
    blocks.trim_end().to_owned()
}

fn phase_table(phases: &[Phase], classes: &[Class]) -> Sheet {
    let mut table = Table::of(phases);
    table.display("Phase from", |row| Cell::number(row.from, Unit::Seconds));
    table.display("To", |row| Cell::number(row.to, Unit::Seconds));
    for &class in classes {
        table.display(class.title(), move |row| {
            Cell::share_if_any(row.shares[class])
        });
    }
    table.display("Largest function", |row| {
        Cell::text(row.function.as_deref().unwrap_or_default())
    });
    table.footer("cali lines, with --from and --to, ranks the lines of a phase.");
    table.link(|row| Link {
        time: Some([row.from, row.to]),
        ..Link::default()
    });
    table.sheet("Phases")
}
