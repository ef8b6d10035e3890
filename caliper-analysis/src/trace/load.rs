//! Reads the ranks' files one by one, and joins them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::correction;
use crate::progress::Progress;
use anyhow::{Context, Result, ensure};
use caliper_data::profile::{Header, Tree};
use caliper_data::text::{counted, ranges};
use caliper_data::trace::{EXTENSION, Process};
use caliper_data::unit::Unit;

use super::clock::{RankClock, Reference};
use super::matching::Matcher;
use super::rank_file::RankFile;
use super::sites::Sites;
use super::{CallId, PathId, Rank, Step, Trace};

/// Loading takes about ten times this in memory.
const MAX_GIB: u64 = 16;
/// More would bury the notes that follow.
const SHOWN_UNFINISHED: usize = 8;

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
        let added = read.map_err(Into::into).and_then(|_| loader.add(&bytes));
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
    unfinished: Vec<CallId>,
    /// The ranks of which each remark is true.
    remarks: BTreeMap<&'static str, Vec<u32>>,
    dropped: u64,
}

impl Loader {
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let file = RankFile::read(bytes)?;
        let Some(process) = &file.process else {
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
        let mut site = |function, stack: &[u64]| self.sites.number(function, stack, &file.modules);
        let decoded = file.decode(rank, &clock, trace, &mut site);
        let handles =
            (self.matcher.communicators).add_rank(&file.communicators, process.ranks, &clock);
        self.matcher
            .add_rank(rank, decoded.operations, &handles, &mut trace.calls);
        let time = clock.start()..decoded.end;
        let within = |ticks| clock.time(ticks).clamp(time.start, time.end);
        let start = file.mpi_started.map_or(time.start, within);
        trace.ranks.push(Rank {
            rank,
            host: process.host.clone(),
            parallel: start..file.mpi_ending.map_or(time.end, within).max(start),
            time,
            threads: first_thread..trace.threads.len(),
            tasks: decoded.tasks,
        });
        self.unfinished
            .extend(decoded.unfinished.iter().filter(|_| file.dropped == 0));
        self.dropped = self.dropped.saturating_add(file.dropped);
        let remarks = [
            (file.end.is_none() && file.unread == 0, UNENDED),
            (file.unread > 0, DAMAGED),
            (file.dropped > 0, CAPPED),
            (file.skipped > 0 || decoded.skipped > 0, SKIPPED),
            (
                first.job != process.job && file.mpi_started.is_some(),
                OTHER_JOB,
            ),
            (clock.error.is_none(), UNMEASURED),
            (
                clock.error.is_some_and(|error| error > 0) && file.offsets.len() == 1,
                MEASURED_ONCE,
            ),
        ];
        for (_, remark) in remarks.into_iter().filter(|(is_true, _)| *is_true) {
            self.remarks.entry(remark).or_default().push(rank);
        }
        Ok(())
    }

    pub fn finish(self, label: String, progress: &dyn Progress) -> Result<Trace> {
        let mut trace = self.trace;
        ensure!(
            self.dropped == 0 || !trace.threads.is_empty(),
            "{label}: the trace holds no events: {CAPPED}"
        );
        let (Some((first, _)), false) = (self.first, trace.threads.is_empty()) else {
            anyhow::bail!(
                "{label}: the trace holds no events; check that the program entered a region \
                 while recording, and that it ran for a moment before it was killed"
            );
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
        trace.notes = notes(&trace, &self.remarks, self.dropped, &self.unfinished);
        trace.notes.extend(site_notes);
        Ok(trace)
    }
}

pub const NO_FILE: &str =
    "no file was found; if hosts have disks of their own, copy all files to one folder";
pub(super) const UNENDED: &str =
    "the run was killed or had not ended; open regions count up to the last whole block";
pub(super) const DAMAGED: &str =
    "the file is cut short or damaged, and was read up to its last whole block";
const CAPPED: &str =
    "the size cap was reached; raise trace.limit, or leave hot regions out with exclude_regions";
const SKIPPED: &str =
    "some records were not understood and are left out; a newer cali may read them";
const OTHER_JOB: &str = "the file seems to be from another run than the first rank's";
const UNMEASURED: &str = "no clock offset was measured, so times rest on the hosts' calendars";
const MEASURED_ONCE: &str = "the clock offset was measured only once, so drift is not removed";

fn notes(
    trace: &Trace,
    remarks: &BTreeMap<&str, Vec<u32>>,
    dropped: u64,
    unfinished: &[CallId],
) -> Vec<String> {
    let about = |ranks: &[u32], remark: &str| match ranks {
        _ if trace.world_size == 1 => remark.to_owned(),
        [rank] => format!("rank {rank}: {remark}"),
        _ => format!("ranks {}: {remark}", ranges(ranks)),
    };
    let is_missing = |rank: &u32| {
        trace
            .ranks
            .binary_search_by_key(rank, |known| known.rank)
            .is_err()
    };
    let missing: Vec<u32> = (0..trace.world_size).filter(is_missing).collect();
    let mut notes = Vec::new();
    if !missing.is_empty() {
        let mut header = Header::default();
        header.note_missing_ranks(&missing, NO_FILE);
        notes = header.notes;
    }
    notes.extend(remarks.iter().map(|(remark, ranks)| about(ranks, remark)));
    if dropped > 0 {
        notes.push(format!("at least {} dropped", counted(dropped, "event")));
    }
    let mut stuck: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    for &call in unfinished {
        let site = trace.site(call);
        let place = site
            .line()
            .map(|line| format!(" at {line}"))
            .unwrap_or_default();
        let ranks = stuck
            .entry(format!("the trace ends inside {}{place}", site.function))
            .or_default();
        ranks.push(trace.rank_of(call));
        ranks.dedup();
    }
    notes.extend(
        stuck
            .iter()
            .take(SHOWN_UNFINISHED)
            .map(|(remark, ranks)| about(ranks, remark)),
    );
    let (unmatched, alignment) = (trace.unmatched, trace.alignment);
    if unmatched != Default::default() {
        notes.push(format!(
            "unmatched: {}, {} and {}",
            counted(unmatched.sends, "send"),
            counted(unmatched.receives, "receive"),
            counted(unmatched.collectives, "collective call")
        ));
    }
    if alignment.corrected > 0 {
        notes.push(format!(
            "{} ended before the data was sent, by the clocks, and moved later by at most {}",
            counted(alignment.corrected, "call"),
            Unit::Seconds.show(alignment.largest_correction)
        ));
    }
    notes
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
