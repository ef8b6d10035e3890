use std::path::PathBuf;

use anyhow::{Result, ensure};
use caliper_analysis::input;
use caliper_analysis::input::source::SourceOptions;
use caliper_analysis::profile::Profile;
use caliper_analysis::scaling::Kind;
use caliper_analysis::trace::is_trace;

use super::Report;
use super::timeline::Traced;
use crate::commands::scaling::models;
use crate::options::{SelectionFlags, SourceFlags};
use crate::output;

/// Write an interactive report as one offline HTML file
///
/// It has the summary, a flame graph, the call tree, a heat map of ranks and regions, the message
/// matrix and the time per iteration. Several profiles add scaling plots, and the difference of
/// each from the first. A trace adds the timeline, a chart builder, the waits, and the functions and
/// source lines that call MPI. Its tasks add the space-time view, the ready counts and the iteration
/// plot. The JSON of cali-mpibench adds plots of the network, and may come alone.
/// A sampled profile adds the activity over time, and the source with time per line.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali report run.json
  cali report before.json after.json -o change.html
  cali report --weak --title LULESH lulesh-*ranks.json -o report.html
  cali report run-*.json --predict ranks=1024
  cali report network.json -o network.html
  cali report cali-trace.1 -o trace.html
  cali report cali-trace.1 --from 2s --to 3s --ranks 0-7")]
pub struct Args {
    /// The profiles or traces, and at most one network file
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The file to write; - is standard output
    #[arg(long, short, value_name = "OUT", default_value = "report.html")]
    output: PathBuf,
    /// The heading of the page [default: the name of the profile]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Open the scaling plots as weak scaling
    #[arg(long)]
    weak: bool,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    sources: SourceFlags,
    /// Include whole source files, not just the lines around those that the report ranks or links to
    #[arg(long, conflicts_with = "no_source", help_heading = "Source code")]
    whole_source: bool,
    #[command(flatten)]
    models: models::Flags,
}

impl Args {
    pub fn run(mut self) -> Result<()> {
        output::protect_inputs(&self.output, &self.files)?;
        let (profiles, network) = input::load_with_network(&mut self.files)?;
        let can_select =
            self.selection.get().is_everything() || self.files.iter().any(|file| is_trace(file));
        ensure!(
            can_select || !profiles.iter().any(Profile::is_sampled),
            "--from, --to and --ranks select a part of a trace; in the report of a sampled run, \
             drag over the activity chart"
        );
        ensure!(
            can_select,
            "--from, --to and --ranks select a part of a trace, and a profile has only totals; \
             record with `cali record --trace`"
        );
        let sources = SourceOptions {
            whole_files: self.whole_source,
            ..self.sources.get()
        };
        let traced = |file: &PathBuf| match is_trace(file) {
            true => Traced::load(file, &self.selection.get(), &sources),
            false => Ok(Traced::default()),
        };
        let traces = self.files.iter().map(traced).collect::<Result<_>>()?;
        let kind = if self.weak { Kind::Weak } else { Kind::Strong };
        let (title, request) = (self.title, self.models.request());
        let report = Report::new(&profiles, traces, network, &sources, title, kind, request)?;
        for summary in report.summaries() {
            output::tell_notes(&summary.file, &summary.notes);
        }
        output::save(&self.output, |out| report.write(out))?;
        if self.output != *"-" {
            output::tell(&format!(
                "wrote {}; open it in a browser",
                self.output.display()
            ));
        }
        Ok(())
    }
}
