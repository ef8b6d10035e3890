//! Makes profiles of the files in which the processes of a run have left their samples.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use caliper_data::profile::{Data, Header, key};
use caliper_data::samples::Binaries;
use caliper_data::samples::file::{EXTENSION, RawSamples};
use caliper_data::text::counted;

/// A process that computed for less than this, and ended within the time below, is a small helper
/// such as `dirname`, of which a script runs many.
const HELPERS_SECONDS: f64 = 0.02;
const HELPERS_LIFE: f64 = 1.0;

/// One profile's processes: the ranks of a job, or a program and its copies.
struct Group {
    first: Identity,
    /// By rank.
    members: BTreeMap<u32, Data>,
    processes: Vec<u32>,
}

#[derive(Clone)]
struct Identity {
    job: String,
    size: u32,
    host: String,
    program: String,
    uses_mpi: bool,
}

pub(super) fn is_raw(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == EXTENSION) && !file.is_dir()
}

/// A profile for each program that left samples in `folder`, in the order of starting. Small
/// helpers get none, unless one is `needed` and there is no other program.
pub fn sampled_programs(folder: &Path, needed: bool) -> Result<Vec<Data>> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries
        .map(|entry| entry.path())
        .filter(|file| is_raw(file));
    profiles(&Vec::from_iter(files), needed)
}

/// The profile of the program that computed longest. A note names any others.
pub(super) fn busiest(files: &[PathBuf]) -> Result<Data> {
    let mut all = profiles(files, true)?;
    all.sort_by(|a, b| running(&a.header).total_cmp(&running(&b.header)));
    let mut busiest = all.pop().context("there are no samples")?;
    let fact = |data: &Data, key| data.header.metadata.get(key).map(ToString::to_string);
    for other in all.iter().rev() {
        let [command, process] =
            [key::COMMAND, key::PID].map(|key| fact(other, key).unwrap_or_default());
        busiest.header.note(&format!(
            "process {process} ran another program, `{command}`; name its files alone to see it"
        ));
    }
    Ok(busiest)
}

fn profiles(files: &[PathBuf], needed: bool) -> Result<Vec<Data>> {
    // A file's name ends in the time of its start.
    let start = |file: &&PathBuf| {
        let name = file.file_stem()?.to_str()?;
        name.rsplit('-').next()?.parse::<u64>().ok()
    };
    let mut files = Vec::from_iter(files);
    files.sort_by_key(start);
    let (mut binaries, mut groups) = (Binaries::default(), Vec::new());
    let (mut helpers, mut helpers_seconds, mut largest_helper) = (0_usize, 0.0, None::<RawSamples>);
    for file in files {
        let read = super::bytes::read_checked(file, &|_| Ok(()))
            .and_then(|bytes| Ok(RawSamples::read(&bytes)?));
        let raw = read.with_context(|| file.display().to_string())?;
        if is_helper(&raw) {
            (helpers, helpers_seconds) = (helpers + 1, helpers_seconds + running(&raw.header));
            largest_helper.take_if(|it| running(&it.header) < running(&raw.header));
            largest_helper.get_or_insert(raw);
        } else {
            add(&mut groups, raw, &mut binaries);
        }
    }
    if let Some(raw) = largest_helper.filter(|_| needed && groups.is_empty()) {
        (helpers, helpers_seconds) = (helpers - 1, helpers_seconds - running(&raw.header));
        add(&mut groups, raw, &mut binaries);
    }
    let mut profiles: Vec<_> = groups.into_iter().map(Group::into_profile).collect();
    let kept: f64 = profiles.iter().map(|it| running(&it.header)).sum();
    if let Some(first) = profiles
        .first_mut()
        .filter(|_| helpers_seconds > (0.02 * kept).max(0.1))
    {
        first.header.note(&format!(
            "{} too short to be sampled, and computed for {helpers_seconds:.1} s in all; they are in no profile",
            counted(helpers, "other program") + " were"
        ));
    }
    Ok(profiles)
}

fn running(header: &Header) -> f64 {
    header.cores.hosts.iter().map(|host| host.running).sum()
}

fn is_helper(raw: &RawSamples) -> bool {
    !raw.log.figures.has_visits()
        && running(&raw.header) < HELPERS_SECONDS
        && raw.header.number(key::ELAPSED) < Some(HELPERS_LIFE)
}

fn add(groups: &mut Vec<Group>, raw: RawSamples, binaries: &mut Binaries) {
    let (log, lineage, rank) = (&raw.log, raw.lineage.clone(), raw.rank());
    let program = log.modules.first().map(|it| it.binary.file.clone());
    let own = Identity {
        job: raw.job.clone(),
        size: raw.header.number(key::WORLD_SIZE).unwrap_or(1.0) as u32,
        host: log.setting.host.clone(),
        program: program.unwrap_or_default(),
        uses_mpi: (log.figures.rows.keys()).any(|&it| log.regions.is_mpi_call(it)),
    };
    let takes = |Group {
                     first,
                     members,
                     processes,
                 }: &Group| match own.size {
        1 => {
            let is_below = lineage.iter().skip(1).any(|it| processes.contains(it));
            is_below && (first.size, &first.host, &first.program) == (1, &own.host, &own.program)
        }
        // A rank's script may run other programs before and after the one that starts MPI.
        _ => {
            (&first.job, first.uses_mpi) == (&own.job, own.uses_mpi)
                && (own.uses_mpi || first.program == own.program)
                && !members.contains_key(&rank)
        }
    };
    let at = groups.iter().position(takes).unwrap_or_else(|| {
        let (members, processes) = Default::default();
        groups.push(Group {
            first: own.clone(),
            members,
            processes,
        });
        groups.len() - 1
    });
    let group = &mut groups[at];
    let rank = if own.size == 1 {
        group.members.len() as u32
    } else {
        rank
    };
    group.processes.extend(lineage.first());
    group.members.insert(rank, raw.into_profile(rank, binaries));
}

impl Group {
    fn into_profile(self) -> Data {
        let (size, members) = (self.first.size, self.members.len());
        let missing = Vec::from_iter((0..size).filter(|rank| !self.members.contains_key(rank)));
        let mut merged = Data::merge(self.members.into_values().collect());
        let header = &mut merged.header;
        header.metadata.remove(key::RANK);
        header.note_missing_ranks(
            &missing,
            "they were killed early, ran a program that records itself or cannot be recorded, or \
             their hosts share no folder with this one",
        );
        if size == 1 && members > 1 {
            header.set(key::WORLD_SIZE, members);
            header.note(
                "rank 0 is the program, and the other ranks are the processes that it started",
            );
        }
        merged
    }
}
