use std::path::PathBuf;

use anyhow::Result;
use caliper_analysis::input;
use caliper_analysis::profile::Profile;
use caliper_data::profile::column;
use caliper_data::text;

use crate::formats::FileFormat;
use crate::load;
use crate::output;

/// Join snapshots or per-rank files into one profile
///
/// Ranks that have no file are named, and the result is marked as partial. The other commands
/// also read such a folder directly.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali merge run.snapshots -o run.json
  cali merge rank-0.json rank-1.json -o run.cali")]
pub struct Args {
    /// A folder of one run's files, or the files themselves
    #[arg(required = true, value_name = "FOLDER")]
    inputs: Vec<PathBuf>,
    /// The file to write; - is standard output
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// The format to write [default: from the name of OUT, or else json-split]
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Option<FileFormat>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let format = FileFormat::choose(self.to, &self.output).unwrap_or(FileFormat::JsonSplit);
        output::protect_inputs(&self.output, &self.inputs)?;
        let profile = Profile::new(
            self.output.display().to_string(),
            input::merge(&self.inputs)?,
        );
        load::tell_notes(&profile);
        format.save(&profile, column::TIME, &self.output)?;
        output::tell(&format!(
            "merged {} into {}",
            text::counted(profile.ranks(), "rank"),
            profile.label
        ));
        Ok(())
    }
}
