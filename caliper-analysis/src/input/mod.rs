//! The one place where a file or a folder becomes a profile.

mod bytes;
mod folder;
mod network;
pub mod repeats;
mod samples;
pub mod source;
mod unfinished;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use caliper_data::format;
use caliper_data::format::foreign::Foreign;
use caliper_data::profile::{Data, column};
use caliper_data::secrets;

use crate::profile::Profile;

pub use folder::merge;
pub use network::{NetworkFile, load_network, load_with_network};
pub use samples::sampled_programs;

/// Output spells out whole paths, so it grows with the square of the depth.
const MAX_DEPTH: usize = 10_000;

/// With a `metric` it is faster, and the profile may lack the columns that the metric does not need.
pub fn open(path: &Path, metric: Option<&str>) -> Result<Profile> {
    let data = if path.is_dir() || samples::is_raw(path) {
        folder::read(path)?
    } else if let Some(remains) = unfinished::remains(path) {
        let mut data = open(&remains, metric)?.data;
        data.header.note(&format!(
            "cali record was killed or still runs, so the file is empty and these figures are from {0}. \
             Once the job has ended, this fills it: cali merge {0} -o {1}",
            remains.display(),
            path.display()
        ));
        data
    } else {
        let data = read_file(path, metric)?;
        refuse_cut_trace(&[path.to_owned()], std::slice::from_ref(&data))?;
        data
    };
    let profile = Profile::new(label(path), data);
    check(&profile).with_context(|| profile.label.clone())?;
    Ok(profile)
}

/// Fails if there is no data because a trace's files end too early.
fn refuse_cut_trace(files: &[PathBuf], parts: &[Data]) -> Result<()> {
    let is_cut = |file: &&PathBuf| {
        let bytes = crate::trace::is_rank_file(file).then(|| bytes::read(file));
        bytes.is_some_and(|bytes| {
            bytes.is_ok_and(|bytes| crate::trace::is_cut_before_events(&bytes))
        })
    };
    if parts.iter().all(|part| part.lanes.is_empty())
        && let Some(file) = files.iter().find(is_cut)
    {
        anyhow::bail!("{}: {}", file.display(), crate::trace::NO_EVENTS);
    }
    Ok(())
}

/// Refuses what no analysis could make sense of.
fn check(profile: &Profile) -> Result<()> {
    ensure!(
        !profile.tree().is_empty() && profile.ranks() > 0,
        "the profile holds no regions; check that the program entered one while recording"
    );
    ensure!(
        profile
            .tree()
            .preorder()
            .iter()
            .all(|&(_, depth)| depth < MAX_DEPTH),
        "calls are nested more than {MAX_DEPTH} deep; leave the recursive region out when recording"
    );
    let time = profile.metric(column::TIME)?;
    ensure!(
        profile.total(&time).is_finite(),
        "the times are too large to add up; the file is damaged: copy or record it again"
    );
    Ok(())
}

/// In lower case, without `.gz`, and the usual one where a format has two.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz");
    match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "json" if name.ends_with(".speedscope.json") => "speedscope",
        "json" if name.ends_with(".firefox.json") => "firefox",
        "pb" => "pprof",
        "gv" => "dot",
        "collapsed" => "folded",
        usual => usual,
    }
    .to_owned()
}

fn label(path: &Path) -> String {
    if path == "-" {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

fn read_file(path: &Path, metric: Option<&str>) -> Result<Data> {
    let parse = |bytes: bytes::Bytes| match extension(path).as_str() {
        _ if crate::trace::is_rank_file(path) => crate::trace::profile_of_rank(&bytes),
        "folded" => format::folded::read(&bytes),
        "csv" | "tsv" => format::csv::read(&bytes),
        "dot" => {
            anyhow::bail!("a DOT file is a drawing; name the profile that it was made from")
        }
        viewer @ ("speedscope" | "firefox") => format::read(&bytes).with_context(|| {
            format!("a file for {viewer} cannot be read; name the profile that it was made from")
        }),
        _ => match Foreign::recognise(&bytes)? {
            Some(format) => format.read(&bytes),
            None => format::read_columns(&bytes, &columns_for(metric))
                .map_err(|cause| network::explain(cause.into(), path, &bytes)),
        },
    };
    let mut data = (bytes::read(path).and_then(parse)).with_context(|| label(path))?;
    secrets::hide_in_metadata(&mut data.header.metadata);
    Ok(data)
}

/// Refuses a long input by its first bytes, as [`read_file`] would by all of them.
fn check_start(path: &Path, start: &[u8]) -> Result<()> {
    match extension(path).as_str() {
        _ if crate::trace::is_rank_file(path) => Ok(()),
        "folded" => format::folded::check_start(start),
        "csv" | "tsv" => format::csv::check_start(start),
        _ if Foreign::recognise(start)?.is_some() => Ok(()),
        _ => Ok(format::recognise(start).map(drop)?),
    }
}

/// With the metric go the columns that tell who entered a region.
fn columns_for(metric: Option<&str>) -> Vec<&str> {
    metric.map_or_else(Vec::new, |metric| vec![metric, column::TIME, column::COUNT])
}
