//! Names the results, and shows them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use caliper_analysis::input;
use caliper_data::profile::column;

use super::arguments::{arguments, output_flag};
use crate::commands::{report, summary};
use crate::output::{self, tell};

/// Of the longest program's time. Cargo runs many test programs that have next to nothing to do.
const LEAST_SHARE: f64 = 0.1;

/// Such as `run.3.json`, with a higher number than any earlier result. The folder is outside the
/// package, where a new file would make Cargo run the build script again.
pub fn next_name(folder: &Path, action: &str, is_trace: bool) -> PathBuf {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let number = name.strip_prefix(action)?.split(['.', '-']).nth(1)?;
        number.parse::<u32>().ok()
    });
    let number = numbers.max().map_or(1, |last| u64::from(last) + 1);
    let ending = if is_trace { "trace" } else { "json" };
    let here = std::env::current_dir().unwrap_or_default();
    let folder = folder.strip_prefix(here).unwrap_or(folder);
    folder.join(format!("{action}.{number}.{ending}"))
}

/// Prints the summaries, that of the longest program last, and opens the report of that one.
pub fn show(files: &[PathBuf], opens_report: bool) -> Result<()> {
    let mut timed = Vec::new();
    for file in files.iter().filter(|file| !is_by_thread_or_iteration(file)) {
        let profile = input::open(file, Some(column::TIME))?;
        timed.push((profile.total(&profile.metric(column::TIME)?), file));
    }
    timed.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let Some(&(most, longest)) = timed.last() else {
        return Ok(());
    };
    for (_, file) in timed.iter().filter(|it| it.0 >= LEAST_SHARE * most) {
        output::print("\n")?;
        arguments::<summary::Args>([], [file])?.run()?;
    }
    let names = Vec::from_iter(files.iter().map(|file| file.to_string_lossy()));
    let names = names.join(", ");
    if !opens_report {
        let file = longest.display();
        tell(&format!("recorded {names}; next: cali report {file}"));
        return Ok(());
    }
    tell(&format!("recorded {names}"));
    let page = longest.with_added_extension("html");
    arguments::<report::Args>([output_flag(&page)], [longest])?.run()?;
    open(&std::path::absolute(page)?);
    Ok(())
}

/// Such a file is a second view of a program that has a profile too.
fn is_by_thread_or_iteration(file: &Path) -> bool {
    let kind = Path::new(file.file_stem().unwrap_or_default()).extension();
    kind.is_some_and(|kind| kind == "threads" || kind == "iterations")
}

fn open(page: &Path) {
    let default = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let chosen = std::env::var_os("BROWSER").filter(|it| !it.is_empty());
    let browser = chosen.unwrap_or(default.into());
    let cause = match Command::new(&browser).arg(page).status() {
        Ok(status) if status.success() => return,
        Ok(status) => status.to_string(),
        Err(cause) => cause.to_string(),
    };
    tell(&format!(
        "cannot show it with {}: {cause}; name a browser in BROWSER",
        browser.display()
    ));
}
