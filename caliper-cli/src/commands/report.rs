use std::path::PathBuf;

use anyhow::Result;

use crate::analysis::scaling::Kind;
use crate::report::Report;
use crate::{input, output};

/// Write an interactive report as one offline HTML file
///
/// It has the summary, a flame graph, the call tree, a heat map of ranks and regions, the message
/// matrix and the time per iteration. Several profiles add scaling plots, and the difference of
/// each from the first.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cali report run.json
  cali report before.json after.json -o change.html
  cali report --weak --title LULESH lulesh-*ranks.json -o report.html")]
pub struct Args {
    /// The profiles
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The file to write; - is standard output
    #[arg(long, short, value_name = "OUT", default_value = "report.html")]
    output: PathBuf,
    /// The heading of the page [default: the name of the profile]
    #[arg(long)]
    title: Option<String>,
    /// Open the scaling plots as weak scaling
    #[arg(long)]
    weak: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        output::protect_inputs(&self.output, &self.files)?;
        let profiles = input::load_all(&self.files)?;
        let kind = if self.weak { Kind::Weak } else { Kind::Strong };
        let report = Report::new(&profiles, self.title, kind)?;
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
