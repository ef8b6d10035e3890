use std::path::PathBuf;

use anyhow::Result;

use crate::formats::FileFormat;
use crate::load;
use crate::output;

/// Convert a profile, also for pprof, speedscope and the Firefox Profiler
///
/// Folded stacks and CSV are read if the file's name ends in .folded or .csv. They hold no
/// metadata. Files of pprof and the output of perf script are known by their content.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali convert run.cali -o run.json
  cali convert run.json -o run.csv.gz
  cali convert run.json -o run.pprof
  cali convert run.json -o run.speedscope.json
  cali convert run.json --to folded --rank 0 | inferno-flamegraph > flame.svg
  cali convert run.json --to dot | dot -Tpdf > tree.pdf")]
pub struct Args {
    /// The profile
    file: PathBuf,
    /// The file to write; - is standard output
    #[arg(long, short, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The format to write [default: from the name of OUT]
    #[arg(
        long,
        value_enum,
        value_name = "FORMAT",
        required_unless_present = "output"
    )]
    to: Option<FileFormat>,
    /// Write this rank only
    #[arg(long, short)]
    rank: Option<u32>,
    /// The column that a viewer shows, or with pprof shows first
    #[arg(long, short, value_name = "COLUMN", default_value = "time")]
    metric: String,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let format = FileFormat::choose(self.to, &self.output)?;
        output::protect_inputs(&self.output, &[&self.file])?;
        let profile = load::profile(&self.file)?.restrict(self.rank)?;
        format.save(&profile, &self.metric, &self.output)
    }
}
