//! Makes the arguments with which `cargo cali` runs our other commands.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

pub fn parser<Command: clap::Args>() -> clap::Command {
    Command::augment_args(clap::Command::new("cali").no_binary_name(true))
}

/// Flags that are not given have their defaults.
pub fn arguments<Command: clap::Args>(
    flags: impl IntoIterator<Item = OsString>,
    operands: impl IntoIterator<Item: Into<OsString>>,
) -> Result<Command> {
    let words = flags.into_iter().chain(["--".into()]);
    let words = words.chain(operands.into_iter().map(Into::into));
    let matches = parser::<Command>().try_get_matches_from(words)?;
    Ok(Command::from_arg_matches(&matches)?)
}

pub fn output_flag(path: &Path) -> OsString {
    OsString::from_iter(["--output=".as_ref(), path.as_os_str()])
}
