//! `cali-mpibench`: the latency and bandwidth of MPI operations.
//!
//! The package has no library, so `output` is compiled into both binaries.

mod binding;
mod notes;
mod operation;
mod print;
mod stdout;
mod sweep;
mod world;

#[allow(dead_code, unused_imports)]
#[path = "../output/mod.rs"]
mod output;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use operation::Operation;
use output::Format;
use stdout::Reserved;
use world::World;

const TROUBLE: u8 = 2;

/// Measure the latency and bandwidth of MPI operations
///
/// Sweeps message sizes on one pair of ranks and on all ranks at once, checks the data that
/// arrives, and fits time = latency + bytes / bandwidth in pieces. Rank r is paired with rank
/// r + N/2. Launch it as you launch your program, on an otherwise idle machine.
#[derive(Parser)]
#[command(name = "cali-mpibench", version, max_term_width = 100, after_help = EXAMPLES)]
struct Args {
    /// The operations, with commas between them [default: all]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "NAMES")]
    operations: Vec<Operation>,
    /// The largest message, from 8 bytes to 1GiB
    #[arg(long, value_name = "SIZE", default_value = "4MiB", value_parser = size)]
    max_bytes: u64,
    /// How often to go through all sizes, with 5 trials each [default: 9, or as many as fit in 15 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    sweeps: Option<u32>,
    /// The MPI library to measure [default: that of the launcher]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// How to print the result; cali reads the JSON
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

const EXAMPLES: &str = "Examples:
  mpirun -np 2 cali-mpibench
  mpirun -np 8 cali-mpibench --format json > network.json
  cali report network.json -o network.html
  cali summary run.json --network network.json";

fn size(text: &str) -> Result<u64, String> {
    const UNITS: [(&str, u64); 8] = [
        ("kib", 1 << 10),
        ("mib", 1 << 20),
        ("gib", 1 << 30),
        ("kb", 1_000),
        ("mb", 1_000_000),
        ("gb", 1_000_000_000),
        ("b", 1),
        ("", 1),
    ];
    let text = text.to_lowercase();
    let bytes = UNITS.iter().find_map(|(unit, bytes)| {
        let number: u64 = text.strip_suffix(unit)?.trim().parse().ok()?;
        number.checked_mul(*bytes)
    });
    // Whole doubles, for the reduction.
    let bytes = bytes.filter(|bytes| (8..=1 << 30).contains(bytes));
    (bytes.map(|bytes| bytes / 8 * 8))
        .ok_or_else(|| "expected a size from 8 to 1GiB, such as 65536, 64KiB or 1MB".to_owned())
}

fn main() -> ExitCode {
    let args = match Args::try_parse() {
        Err(help) if !help.use_stderr() => help.exit(),
        args => args,
    };
    let stdout = Reserved::take();
    let library = args.as_ref().ok().and_then(|it| it.library.as_deref());
    let world = match (World::start(library), &args) {
        (Ok(world), _) => world,
        (Err(_), Err(wrong_flag)) => wrong_flag.exit(),
        (Err(cause), _) => {
            let _ = writeln!(std::io::stderr(), "cali-mpibench: {cause:#}");
            return ExitCode::from(TROUBLE);
        }
    };
    // Every rank meets the same errors. Rank 0 tells them, before MPI ends and lets the launcher
    // kill it for another rank's exit code.
    let message = match args {
        Ok(args) => (run(&args, &world, &stdout).err())
            .filter(|error| !output::is_closed_pipe(error))
            .map(|error| format!("cali-mpibench: {error:#}\n")),
        Err(error) => Some(error.to_string()),
    };
    if let (Some(message), 0) = (&message, world.all().rank()) {
        let _ = write!(std::io::stderr(), "{message}");
    }
    world.finish();
    ExitCode::from(if message.is_some() { TROUBLE } else { 0 })
}

fn run(args: &Args, world: &World, stdout: &Reserved) -> Result<()> {
    let places = world.places();
    let measured = sweep::measure(args, world)?;
    if world.all().rank() != 0 {
        return Ok(());
    }
    let mut network = measured.into_network(world, &places);
    network.notes = notes::of(&network, &places);
    stdout.lend(|| print::print(&network, args.format))
}
