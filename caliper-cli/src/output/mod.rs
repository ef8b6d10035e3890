//! Results as a table, CSV or JSON, and messages to the user.

mod cell;
mod link;
pub mod markdown;
mod object;
mod progress;
mod screen;
mod sheet;
mod table;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use caliper_analysis::cores::{self, SharedCores};
use caliper_data::format::WholeFile;
use caliper_data::text;
use clap::ValueEnum;

pub use cell::Cell;
pub use link::Link;
pub use object::{print_as_rows, print_json};
pub use progress::Bar;
pub use screen::Screen;
pub use sheet::Sheet;
pub use table::Table;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAR: Style = AnsiColor::Blue.on_default();

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

/// Prints to standard output. Styles are dropped unless that is a terminal.
pub fn print(styled: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(styled.as_bytes())?;
    out.flush()
}

/// One line on standard error. If that is closed, there is nobody to tell.
pub fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "cali: {}", text::printable(message));
}

/// What the reader must know to trust the figures of `file`.
pub fn tell_notes(file: &str, notes: impl IntoIterator<Item: Display>) {
    for note in notes {
        tell(&format!("{file}: note: {note}"));
    }
}

/// For output that has no place for a lack of cores.
pub fn tell_cores<'a>(runs: impl IntoIterator<Item = &'a SharedCores>) {
    for line in cores::warning(runs, "The figures") {
        tell(&format!("note: {line}"));
    }
}

/// Whether the reader of the output has merely seen enough.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Writes a whole file or none. `-` is standard output, and a name in `.gz` is compressed.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    if path == "-" {
        let mut out = io::BufWriter::new(io::stdout().lock());
        write(&mut out)?;
        return Ok(out.flush()?);
    }
    let write_file = || -> Result<()> {
        let mut file = WholeFile::create(path)?;
        if path.extension().is_some_and(|extension| extension == "gz") {
            let mut packed =
                io::BufWriter::new(flate2::write::GzEncoder::new(&mut file, <_>::default()));
            write(&mut packed)?;
            packed
                .into_inner()
                .map_err(|error| error.into_error())?
                .finish()?;
        } else {
            write(&mut file)?;
        }
        Ok(file.commit()?)
    };
    write_file().with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses to replace one of a command's own inputs, or a rank's file in a folder among them.
pub fn protect_inputs(output: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
    let Ok(target) = output.canonicalize() else {
        return Ok(());
    };
    let is_of_a_rank = target
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"rank-"));
    let folder = target.parent().filter(|_| is_of_a_rank);
    let is_target = |input: &Path| {
        input
            .canonicalize()
            .is_ok_and(|input| input == target || Some(&*input) == folder)
    };
    anyhow::ensure!(
        !inputs.iter().any(|input| is_target(input.as_ref())),
        "{} is an input too; choose another name for the output",
        output.display()
    );
    Ok(())
}
