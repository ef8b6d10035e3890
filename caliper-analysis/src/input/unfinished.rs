//! `cali record` reserves its output as an empty file, and fills it when the command has ended. It may
//! be killed before that: Slurm does so at the time limit, as soon as the job's shell has died.

use std::path::{Path, PathBuf};

/// If `output` is empty, what the programs have left beside it since it was reserved.
pub fn remains(output: &Path) -> Option<PathBuf> {
    let file = output.metadata().ok();
    let file = file.filter(|it| it.is_file() && it.len() == 0)?;
    let reserved = file.modified().ok()?;
    let stem = format!("{}-", output.file_stem()?.to_str()?);
    let extension = output.extension()?.to_str()?;
    let entries = std::fs::read_dir(output.with_file_name(".")).ok()?;
    let found = entries.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let rank = preference(name.strip_prefix(&stem)?, extension)?;
        (entry.metadata().ok()?.modified().ok()? >= reserved).then_some((rank, name))
    });
    Some(output.with_file_name(found.min()?.1))
}

/// A program's own profile comes first, as it would have. `name` is what follows the output's stem.
fn preference(name: &str, extension: &str) -> Option<u8> {
    let is_job = |job: &str| job.bytes().all(|it| it.is_ascii_hexdigit());
    let is_process = |name: &str| {
        let numbers = name.split_once('-');
        numbers.is_some_and(|(start, id)| start.parse::<u64>().is_ok() && id.parse::<u32>().is_ok())
    };
    match name.split('.').collect::<Vec<_>>()[..] {
        [process, part, ending] if is_process(process) && part.starts_with("part") => {
            (ending == extension).then_some(0)
        }
        [job, "snapshots"] if is_job(job) => Some(1),
        [job, "samples"] if is_job(job) => Some(2),
        _ => None,
    }
}
