use std::path::PathBuf;

use anyhow::{Result, ensure};
use caliper_analysis::trace::{self};

use crate::formats::TraceFormat;
use crate::options::SelectionFlags;
use crate::output::{self, Bar};

/// Write a trace for Perfetto, Vampir, ViTE and other viewers
///
/// Exports the regions of every thread, the MPI calls, the messages and the collectives, on one
/// clock for all ranks.
#[derive(clap::Args)]
// Here `--to` names the format, as it does for `convert`.
#[command(mut_arg("to", |end| end.long("until").visible_alias(None)))]
#[command(after_help = "Examples:
  cali export cali-trace.1 --to chrome -o trace.json.gz
  cali export cali-trace.1 --to otf2 -o archive
  cali export cali-trace.1 -o part.paje --from 2s --until 3s --ranks 0-3")]
pub struct Args {
    /// The trace's folder
    trace: PathBuf,
    /// The file to write, or for OTF2 a new folder or NAME.otf2; - is standard output
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// The format to write; the end time is --until [default: from the name of OUT]
    #[arg(long = "to", value_enum, value_name = "FORMAT")]
    format: Option<TraceFormat>,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let format = TraceFormat::choose(self.format, &self.output)?;
        ensure!(
            !trace::is_rank_file(&self.output),
            "{} is part of a trace; choose another name for the output",
            self.output.display()
        );
        let progress = Bar::new();
        let trace = self
            .selection
            .get()
            .apply(trace::load(&self.trace, &progress)?)?;
        let saved = format.save(&trace, &self.output, &progress);
        drop(progress);
        output::tell_notes(&trace.label, &trace.notes);
        saved
    }
}
