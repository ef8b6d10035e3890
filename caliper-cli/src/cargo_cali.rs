//! `cargo-cali`, by which Cargo finds `cargo cali`. It only starts the `cali` that lies beside it, so
//! that an installation holds one copy of that.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let beside = std::env::current_exe().map(|own| own.with_file_name("cali"));
    let cali = beside.ok().filter(|it| it.exists());
    let mut words = std::env::args_os().skip(1).peekable();
    // Cargo repeats the name of its subcommand.
    words.next_if(|word| word == "cali");
    let mut command = Command::new(cali.unwrap_or("cali".into()));
    let cause = command.arg("cargo").args(words).exec();
    eprintln!("cargo-cali: cannot run cali: {cause}; install all the programs of caliper-cli");
    ExitCode::from(127)
}
