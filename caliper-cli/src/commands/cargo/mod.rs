//! `cargo cali` runs Cargo twice: once to build, and then under `cali record`, when nothing is left
//! to build. So Cargo itself starts the programs, with the user's runner, folders and variables.

mod arguments;
mod build;
mod results;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::record;
use crate::output::{self, tell};
use arguments::{arguments, output_flag, parser};
use words::Invocation;

/// Build a Rust program, its tests or its benchmarks, record them and print the summary
///
/// This is `cargo cali`. The crate needs no change: it is built with line tables into a folder of
/// its own, such as target/cali-release, and sampled. A crate with annotations gives a profile of
/// its regions. The results go to target/cali.
///
/// Every flag that is not listed here goes to Cargo, such as --release, --profile, --bin, --example,
/// -p and --features. What follows -- goes to the program.
#[derive(clap::Args)]
#[command(
    version,
    display_name = "cargo-cali",
    override_usage = "cargo cali <run|test|bench> [OPTIONS] [CARGO'S FLAGS] [-- ARGUMENTS]",
    after_help = "Examples:
  cargo cali run --release -- input.dat
  cargo cali run --release --example heat --open
  cargo cali test -p solver converges
  cargo cali bench --bench kernels -o before.json"
)]
pub struct Args {
    /// Write the HTML report, and show it in $BROWSER or the default browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    manner: record::Manner,
    /// The profile's file, or the trace's folder
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// run, test or bench, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Our flags may stand among Cargo's, but clap takes all after `run` for Cargo's.
pub fn own_flags_first(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|command| command == "cargo") {
        let (own, others) = words::separate(words.split_off(2), parser::<Args>());
        words.extend(own.into_iter().chain(["--".into()]).chain(others));
    }
    words
}

impl Args {
    pub fn run(self) -> Result<()> {
        let invocation = Invocation::parse(&self.command)?;
        let target = match build::build(&invocation)? {
            build::Outcome::Built { target } => target,
            build::Outcome::Failed { code } => std::process::exit(code),
        };
        let output = match &self.output {
            Some(output) => output.clone(),
            None => results::next_name(&target.join("cali"), invocation.action, self.manner.trace),
        };
        let (code, files) = self.recorder(&output, &invocation)?.record()?;
        match results::show(&files, self.open) {
            Err(cause) if output::is_closed_pipe(&cause) => {}
            Err(cause) if code == 0 => return Err(cause),
            Err(cause) => tell(&format!("{cause:#}")),
            Ok(()) => {}
        }
        std::process::exit(code)
    }

    fn recorder(&self, output: &Path, invocation: &Invocation) -> Result<record::Args> {
        let mut recorder: record::Args = arguments([output_flag(output)], invocation.running())?;
        recorder.manner = self.manner;
        Ok(recorder)
    }
}
