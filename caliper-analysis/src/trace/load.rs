//! Reads the ranks' files one by one, and joins them.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::correction;
use crate::progress::Progress;
use anyhow::{Context, Result, ensure};
use caliper_data::profile::Tree;
use caliper_data::trace::{EXTENSION, Process};

use super::clock::{RankClock, Reference};
use super::matching::Matcher;
use super::notes::{self, Remarks};
use super::rank_file::RankFile;
use super::sites::Sites;
use super::{PathId, Rank, Step, Time, Trace, clip};

/// Loading takes about ten times this in memory.
const MAX_GIB: u64 = 16;

/// Whether `path` is a trace's folder, or one rank's file from it.
pub fn is_trace(path: &Path) -> bool {
    rank_files(path).is_ok_and(|files| !files.is_empty())
}

pub fn is_rank_file(path: &Path) -> bool {
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    path.extension() == Some(EXTENSION.as_ref()) && path.is_file() && !is_hidden
}

/// The caller shows the trace's notes.
pub fn load(path: &Path, progress: &dyn Progress) -> Result<Trace> {
    let label = path.display().to_string();
    let files = rank_files(path).context(label.clone())?;
    ensure!(
        !files.is_empty(),
        "{label} is not a trace; record one with `cali record --trace -- COMMAND`, and name its folder"
    );
    let sizes = files
        .iter()
        .map(|file| file.metadata().map_or(0, |facts| facts.len()));
    let size: u64 = sizes.sum();
    ensure!(
        size <= MAX_GIB << 30,
        "{label} is larger than the limit of {MAX_GIB} GiB; record less, with trace.limit or \
         exclude_regions, or copy some ranks' files to a folder of their own"
    );
    progress.stage("Reading", size);
    let (mut loader, mut bytes) = (Loader::default(), Vec::new());
    for file in &files {
        bytes.clear();
        let read = std::fs::File::open(file).and_then(|mut file| file.read_to_end(&mut bytes));
        let added = read
            .map_err(Into::into)
            .and_then(|_| loader.add(file, &bytes));
        added.with_context(|| file.display().to_string())?;
        progress.advance(bytes.len() as u64);
    }
    drop(bytes);
    loader.finish(label, progress)
}

/// In order of rank.
fn rank_files(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = match path.metadata()?.is_dir() {
        true => {
            (path.read_dir()?.map(|entry| Ok(entry?.path()))).collect::<std::io::Result<_>>()?
        }
        false => vec![path.to_owned()],
    };
    files.retain(|file| is_rank_file(file));
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

#[derive(Default)]
pub(super) struct Loader {
    trace: Trace,
    first: Option<(Process, Reference)>,
    matcher: Matcher,
    sites: Sites,
    remarks: Remarks,
}

impl Loader {
    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let file = RankFile::read(bytes)?;
        let (Some(process), false) = (&file.process, file.is_cut_before_events()) else {
            self.remarks.cut_files.push(path.to_owned());
            return Ok(());
        };
        let (trace, rank) = (&mut self.trace, process.rank);
        let (first, reference) = self.first.get_or_insert_with(|| {
            trace.alignment.residual_error = Some(0.0);
            (
                process.clone(),
                Reference::new(process, file.moments[0], &file.offsets),
            )
        });
        ensure!(
            first.ranks == process.ranks && trace.ranks.last().is_none_or(|last| last.rank < rank),
            "rank {rank} of {} does not go with the files before it; keep one run in a folder, \
             under the names that it wrote",
            process.ranks
        );
        let clock = RankClock::new(process, &file.moments, &file.offsets, reference);
        clock.add_to(&mut trace.alignment);
        trace.cores.merge(&file.cores());
        let first_thread = trace.threads.len();
        let mut site = |function, stack: &[u64]| {
            self.sites
                .number(function, stack, &file.modules, &file.python)
        };
        let decoded = file.decode(rank, &clock, trace, &mut site);
        let handles =
            (self.matcher.communicators).add_rank(&file.communicators, process.ranks, &clock);
        let (operations, unfinished) = (decoded.operations, &decoded.unfinished);
        let (meanings, calls) = (&self.sites.meanings, &mut trace.calls);
        (self.matcher).add_rank(rank, operations, unfinished, &handles, meanings, calls);
        let threads = trace.threads[first_thread..].iter().enumerate().rev();
        let leader = threads.max_by_key(|(_, thread)| thread.calls.len());
        let time = clock.start()..decoded.end;
        let within = |ticks| clock.time(ticks).clamp(time.start, time.end);
        let start = file.mpi_started.map_or(time.start, within);
        trace.ranks.push(Rank {
            rank,
            host: process.host.clone(),
            parallel: start..file.mpi_ending.map_or(time.end, within).max(start),
            known_until: file.known_until().map(within),
            time,
            leader: leader.map(|(position, _)| position),
            threads: first_thread..trace.threads.len(),
            tasks: decoded.tasks,
        });
        self.remarks.dropped = self.remarks.dropped.saturating_add(file.dropped);
        let remarks = [
            (file.end.is_none() && file.unread == 0, notes::UNENDED),
            (file.is_partial, notes::PARTIAL),
            (file.unread > 0, notes::DAMAGED),
            (file.dropped > 0, notes::CAPPED),
            (file.skipped > 0 || decoded.skipped > 0, notes::SKIPPED),
            (
                first.job != process.job && file.mpi_started.is_some(),
                notes::OTHER_JOB,
            ),
            (clock.error.is_none(), notes::UNMEASURED),
            (
                clock.error.is_some_and(|error| error > 0) && file.offsets.len() == 1,
                notes::MEASURED_ONCE,
            ),
        ];
        for (_, remark) in remarks.into_iter().filter(|(is_true, _)| *is_true) {
            self.remarks.ranks.entry(remark).or_default().push(rank);
        }
        Ok(())
    }

    pub fn finish(self, label: String, progress: &dyn Progress) -> Result<Trace> {
        let mut trace = self.trace;
        let (Some((first, _)), false) = (self.first, trace.threads.is_empty()) else {
            anyhow::bail!("{label}: {}", self.remarks.why_empty());
        };
        (trace.label, trace.command, trace.world_size) = (label, first.command, first.ranks);
        progress.stage("Matching", 3);
        let mut site_notes = Vec::new();
        trace.sites = self.sites.resolve(&mut site_notes);
        progress.advance(1);
        self.matcher.finish(&mut trace);
        progress.advance(1);
        correction::correct(&mut trace);
        start_at_zero(&mut trace);
        drop_unused_paths(&mut trace);
        progress.advance(1);
        trace.notes = self.remarks.notes(&trace);
        trace.notes.extend(site_notes);
        let known = Time::MIN..trace.known_until().unwrap_or(Time::MAX);
        for rank in &mut trace.ranks {
            rank.parallel = clip(rank.parallel.clone(), &known);
        }
        Ok(trace)
    }
}

fn start_at_zero(trace: &mut Trace) {
    let start = trace
        .ranks
        .iter()
        .map(|rank| rank.time.start)
        .min()
        .unwrap_or(0);
    for rank in (0..trace.ranks.len()).filter(|_| start != 0) {
        trace.shift_rank(rank, |time| time - start);
    }
    trace.time = 0..trace
        .ranks
        .iter()
        .map(|rank| rank.time.end)
        .max()
        .unwrap_or(0);
}

/// A process defines all its paths, also those of earlier sessions and those that filters removed.
pub(super) fn drop_unused_paths(trace: &mut Trace) {
    let old = std::mem::take(&mut trace.tree);
    let mut is_used = vec![false; old.len()];
    let steps = trace.threads.iter().flat_map(|thread| &thread.steps);
    let regions = trace.calls.iter().filter_map(|call| call.region);
    for path in steps.filter_map(Step::path).chain(regions) {
        is_used[path as usize] = true;
    }
    for path in (0..old.len()).rev() {
        if let Some(parent) = old.parent(path) {
            is_used[parent] |= is_used[path];
        }
    }
    let (mut tree, mut renumbered) = (Tree::default(), vec![0; old.len()]);
    for path in (0..old.len()).filter(|&path| is_used[path]) {
        renumbered[path] = tree.insert(
            old.parent(path).map(|parent| renumbered[parent]),
            old.name(path),
        );
        tree.set_kind(renumbered[path], old.kind(path));
        if let Some(source) = old.source(path) {
            tree.set_source(renumbered[path], source.clone());
        }
        if let Some(function) = old.function(path) {
            tree.set_function(renumbered[path], function);
        }
    }
    tree.name_functions();
    let renumber = |path: Option<PathId>| path.map(|path| renumbered[path as usize] as PathId);
    for step in trace
        .threads
        .iter_mut()
        .flat_map(|thread| &mut thread.steps)
    {
        *step = Step::new(step.time, renumber(step.path()), step.kind);
    }
    for call in &mut trace.calls {
        call.region = renumber(call.region);
    }
    trace.tree = tree;
}
