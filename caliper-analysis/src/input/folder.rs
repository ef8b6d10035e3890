//! Snapshots and per-rank files, joined into one profile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use caliper_data::profile::{Data, Strides, Tree, key};

const MAX_RANKS: u32 = 1 << 24;
/// Ranks of one job start within this many seconds.
const START_TOLERANCE: f64 = 120.0;

/// Every rank gets a row for every path, so paths of single ranks make the rows grow with the
/// square of the ranks. There may be this many for each row of the files, and those below.
const GROWTH: usize = 32;
const FREE_ROWS_TO_WRITE: usize = 4_000_000;
const FREE_ROWS_TO_READ: usize = 32_000_000;

/// Joins the ranks in `inputs`, which are files or folders of them, for a file.
pub fn merge(inputs: &[PathBuf]) -> Result<Data> {
    join(inputs, FREE_ROWS_TO_WRITE)
}

pub fn read(folder: &Path) -> Result<Data> {
    join(&[folder.to_owned()], FREE_ROWS_TO_READ)
}

fn join(inputs: &[PathBuf], free_rows: usize) -> Result<Data> {
    let mut files = Vec::new();
    for input in inputs {
        if input.is_dir() {
            files.extend(rank_files(input).with_context(|| input.display().to_string())?);
        } else {
            files.push(input.clone());
        }
    }
    if files.iter().all(|file| super::samples::is_raw(file)) {
        return super::samples::busiest(&files);
    }
    let read = |file: &PathBuf| super::read_file(file, None).map(with_stated_rank);
    let mut parts = files.iter().map(read).collect::<Result<Vec<_>>>()?;
    // Rows by thread or by iteration repeat the main profiles beside them.
    let has_ranks = |part: &Data| part.ranks().next().is_some();
    if parts.iter().any(has_ranks) {
        let is_main = |(_, part): &(PathBuf, Data)| has_ranks(part) || part.lanes.is_empty();
        (files, parts) = files.into_iter().zip(parts).filter(is_main).unzip();
    }
    check_rows(&parts, free_rows)?;
    let present = ranks_of_one_job(&files, &parts)?;
    super::refuse_cut_trace(&files, &parts)?;
    let starts = parts
        .iter()
        .filter_map(|part| part.header.number(key::START_TIME));
    let start_gap = starts.clone().fold(f64::MIN, f64::max) - starts.fold(f64::MAX, f64::min);
    agree_on_strides(&mut parts);

    let mut merged = Data::merge(parts);
    let header = &mut merged.header;
    header.metadata.remove(key::RANK);
    let world_size = header.number(key::WORLD_SIZE).unwrap_or(0.0) as u32;
    ensure!(
        world_size <= MAX_RANKS,
        "{}: {} is above the limit of {MAX_RANKS}",
        files[0].display(),
        key::WORLD_SIZE
    );
    let missing: Vec<u32> = (0..world_size)
        .filter(|rank| present.binary_search(rank).is_err())
        .collect();
    crate::trace::note_missing_ranks(header, &missing, &files);
    if start_gap > START_TOLERANCE {
        header.note(&format!(
            "the ranks started {start_gap:.0} s apart; some files may be left from another run"
        ));
    }
    Ok(merged)
}

fn check_rows(parts: &[Data], free_rows: usize) -> Result<()> {
    let (mut tree, mut lanes, mut rows) = (Tree::default(), 0, 0);
    for part in parts {
        tree.merge(&part.header.tree);
        lanes += part.lanes.len();
        rows += part.lanes.len() * part.header.tree.len();
    }
    let (paths, limit) = (tree.len(), free_rows + GROWTH * rows);
    ensure!(
        lanes * paths <= limit,
        "{lanes} ranks with {paths} different paths make {} rows, nearly all of zeros, and the \
         limit is {limit}; name fewer files, or keep what differs by rank out of the regions' names",
        lanes * paths
    );
    Ok(())
}

/// Our `rank-N.json` files if there are any, so that a merged profile can lie beside them.
fn rank_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if let runs @ [first, _, ..] = &super::repeats::runs_in(folder)[..] {
        bail!(
            "it holds {} runs, for cali diff; name one of them, such as {}",
            runs.len(),
            first.display()
        );
    }
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_profile = ["json", "cali"].contains(&super::extension(&entry.path()).as_str())
            || super::samples::is_raw(&entry.path());
        if (is_profile || crate::trace::is_rank_file(&entry.path())) && !name.starts_with('.') {
            // Opening a pipe would wait for a writer.
            let is_special = entry.path().metadata().is_ok_and(|facts| !facts.is_file());
            ensure!(!is_special, "{name} in it is not a file; move it away");
            files.push((name, entry.path()));
        }
    }
    if files.iter().any(|(name, _)| name.starts_with("rank-")) {
        files.retain(|(name, _)| name.starts_with("rank-"));
    }
    if files.iter().any(|(_, file)| super::samples::is_raw(file)) {
        files.retain(|(_, file)| super::samples::is_raw(file));
    }
    ensure!(
        !files.is_empty(),
        "the folder holds no .json or .cali file; name a profile, or a folder of rank-N.json files"
    );
    // Puts rank-2 before rank-10: the first rank's metadata and order of regions are kept.
    files.sort_by_key(|(name, _)| (name.len(), name.clone()));
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

/// Caliper's per-rank files state the rank in their metadata only.
fn with_stated_rank(mut part: Data) -> Data {
    if let (Some(rank), 1) = (part.header.number(key::RANK), part.ranks().count()) {
        for lane in &mut part.lanes {
            lane.rank = rank as u32;
        }
    }
    part
}

/// The ranks that have data, ascending.
fn ranks_of_one_job(files: &[PathBuf], parts: &[Data]) -> Result<Vec<u32>> {
    let world_size = |part: &Data| part.header.number(key::WORLD_SIZE);
    let mut owners = BTreeMap::new();
    for (file, part) in files.iter().zip(parts) {
        if let (Some(first), Some(this)) = (world_size(&parts[0]), world_size(part)) {
            ensure!(
                first == this,
                "{} is from a job of {first} ranks and {} from one of {this}; \
                 name the files of one run only",
                files[0].display(),
                file.display()
            );
        }
        for lanes in part.lanes.chunk_by(|a, b| a.rank == b.rank) {
            let lane = &lanes[0];
            if let Some(other) = owners.insert(lane.rank, file) {
                bail!(
                    "{} and {} both hold rank {}; name the files of one run only",
                    other.display(),
                    file.display(),
                    lane.rank
                );
            }
        }
    }
    Ok(owners.into_keys().collect())
}

/// Ranks that were stopped at different iterations may have blocks of different lengths.
fn agree_on_strides(parts: &mut [Data]) {
    let mut strides = Strides::default();
    for part in parts.iter() {
        strides.include(&part.header);
    }
    for part in parts {
        strides.widen(&mut part.header, &mut part.lanes);
    }
}
