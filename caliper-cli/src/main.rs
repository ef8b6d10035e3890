//! `cali`: analyses and reports of Caliper profiles.
//!
//! `commands` hand the results of `caliper_analysis` to `output` or to the viewer.

mod commands;
mod formats;
mod library;
mod load;
mod options;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// As in diff(1), 1 is left for a comparison that fails.
const TROUBLE: u8 = 2;

/// Where did the time go? Answers from Caliper profiles.
///
/// A profile is a json-split, .cali or pprof file or the output of perf script, gzipped or not, a
/// folder of snapshots or per-rank files, a trace, or - for standard input.
#[derive(Parser)]
#[command(name = "cali", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cali {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "Examples:
  cali record -- mpirun -np 8 ./solver
  cali summary run.json
  cali top run.json -n 10
  cali diff before.json after.json --fail-above 5%
  cali report run-*.json -o report.html";

fn main() -> ExitCode {
    let words = commands::cargo::own_flags_first(std::env::args_os().collect());
    match Cali::parse_from(words).command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(&format!("{error:#}"));
            if error.is::<commands::Regression>() {
                ExitCode::FAILURE
            } else {
                ExitCode::from(TROUBLE)
            }
        }
    }
}
