use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::cores::SharedCores;
use caliper_analysis::progress::Progress;
use caliper_analysis::replay::{self, Speedups};
use caliper_analysis::trace::causality::Needs;
use caliper_analysis::trace::{self, seconds};
use caliper_data::unit::{Unit, ratio};
use serde::Serialize;

use crate::options::Print;
use crate::output::{self, Bar, Cell, FAINT, Format, Screen, Table};

const ASSUMPTIONS: [&str; 5] = [
    "the regions inside a faster region speed up with it, but not its MPI calls",
    "all other work takes as long as before, although ranks may share cores, memory or links",
    "the same messages match in the same order, and each transfer takes as long as before",
    "a loop that polls with MPI_Test or MPI_Iprobe runs as many rounds as before",
    "while threads work inside their rank's current region, the rank goes at their mean pace",
];

/// Predict the run time if a region were faster
///
/// Replays the trace with the region shortened on every rank, and with every message and collective
/// still waiting for what it needed. Time off the critical path gains nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali whatif cali-trace.1 --speedup solve=2
  cali whatif cali-trace.1 --speedup step/pack=4 --speedup MPI_Allreduce=inf")]
pub struct Args {
    /// The trace's folder
    trace: PathBuf,
    /// A region's name, the end of its path, or an MPI function, and how many times faster it runs
    #[arg(long, short, required = true, value_name = "REGION=FACTOR", value_parser = speedup)]
    speedup: Vec<(String, f64)>,
    #[command(flatten)]
    print: Print,
}

fn speedup(text: &str) -> Result<(String, f64), String> {
    const SMALLEST: f64 = 1e-3;
    let parsed = text.rsplit_once('=').and_then(|(region, factor)| {
        let factor: f64 = factor.trim().parse().ok()?;
        (!region.is_empty() && factor >= SMALLEST).then(|| (region.to_owned(), factor))
    });
    parsed.ok_or_else(|| {
        format!("expected a region and a factor of at least {SMALLEST}, such as solve=2")
    })
}

/// Seconds.
#[derive(Serialize)]
struct Prediction {
    format_version: u32,
    file: String,
    recorded: f64,
    predicted: f64,
    speedup: Option<f64>,
    /// Until the end of `MPI_Init` and from `MPI_Finalize` on, which the two times leave out.
    startup: f64,
    /// By how much the ranks' work gets shorter, in the mean.
    work_saved: f64,
    shared_cores: Option<SharedCores>,
    assumptions: [&'static str; ASSUMPTIONS.len()],
    notes: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let progress = Bar::new();
        let trace = trace::load(&self.trace, &progress)?;
        let mut speedups = Speedups::none(&trace);
        for (region, factor) in &self.speedup {
            speedups.add(&trace, region, *factor)?;
        }
        progress.stage("Replaying", 1);
        let replayed = replay::run(&trace, &Needs::observed(&trace), &speedups);
        drop(progress);
        let mut notes = trace.notes.clone();
        if replayed.saved == 0.0 && self.speedup.iter().any(|&(_, factor)| factor != 1.0) {
            let note = "no rank is known to wait for that region. It ran outside MPI_Init and \
                        MPI_Finalize, or on threads that do not carry their caller's Context";
            notes.push(note.to_owned());
        }
        output::tell_notes(&trace.label, &notes);
        let time = trace.parallel_time();
        let recorded = seconds(time.end - time.start);
        let prediction = Prediction {
            recorded,
            predicted: replayed.elapsed,
            speedup: ratio(recorded, replayed.elapsed),
            startup: seconds(
                trace.known_until().unwrap_or(trace.time.end) - (time.end - time.start),
            ),
            work_saved: replayed.saved / trace.ranks.len() as f64,
            shared_cores: SharedCores::of(&trace.cores),
            assumptions: ASSUMPTIONS,
            notes,
            file: trace.label,
            format_version: caliper_analysis::paths::JSON_VERSION,
        };
        match self.print.format {
            Format::Table => Ok(output::print(&self.screen(&prediction))?),
            Format::Json => output::print_json(&prediction),
            Format::Csv => print_csv(prediction),
        }
    }

    fn screen(&self, prediction: &Prediction) -> String {
        let time = |seconds| Unit::Seconds.show(seconds);
        let changes = self
            .speedup
            .iter()
            .map(|(region, factor)| match factor.is_finite() {
                true => format!("{region} ran {factor} times as fast"),
                false => format!("{region} took no time"),
            });
        let changes = changes.collect::<Vec<_>>().join(" and ");
        let mut screen = Screen::new(&prediction.file, &format!("if {changes}"), None, 12);
        screen.cores(&prediction.shared_cores, "The predicted gain, or its lack,");
        let mut line = |topic: &str, text: String| screen.line(topic, &text);
        let startup = match prediction.startup {
            0.0 => String::new(),
            rest => format!(
                ", without {} up to MPI_Init and from MPI_Finalize on",
                time(rest)
            ),
        };
        line("Recorded", time(prediction.recorded) + &startup);
        let speedup = prediction
            .speedup
            .map(|factor| format!(", a speed-up of {factor:.2}"));
        line(
            "Predicted",
            time(prediction.predicted) + &speedup.unwrap_or_default(),
        );
        let signed = |seconds: f64| Unit::Seconds.show_signed(seconds);
        let (run, work) = (
            prediction.predicted - prediction.recorded,
            -prediction.work_saved,
        );
        line(
            "Change",
            format!(
                "{} for the run, from {} of work per rank",
                signed(run),
                signed(work)
            ),
        );
        let list = prediction.assumptions.join("\n- ");
        format!("{screen}\n{FAINT}This assumes that\n- {list}{FAINT:#}\n")
    }
}

fn print_csv(prediction: Prediction) -> Result<()> {
    output::tell_cores(&prediction.shared_cores);
    let rows = [prediction];
    let mut table = Table::of(&rows);
    table.field("recorded", |row| Cell::number(row.recorded, Unit::Seconds));
    table.field("predicted", |row| {
        Cell::number(row.predicted, Unit::Seconds)
    });
    table.field("speedup", |row| Cell::number(row.speedup, Unit::Factor));
    table.field("startup", |row| Cell::number(row.startup, Unit::Seconds));
    table.field("work_saved", |row| {
        Cell::number(row.work_saved, Unit::Seconds)
    });
    table.print(Format::Csv)
}
