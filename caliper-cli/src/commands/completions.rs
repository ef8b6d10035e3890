use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cali, output};

/// Print a script for tab completion
#[derive(clap::Args)]
#[command(after_help = "Examples, for the shell's start-up file:
  source <(cali completions bash)
  source <(cali completions zsh)
  cali completions fish | source")]
pub struct Args {
    /// The shell that will run the script
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // Not straight to standard output: `generate` panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cali::command(), "cali", &mut script);
        Ok(output::print(&String::from_utf8(script)?)?)
    }
}
