//! What the reader of a trace must know to trust it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use caliper_data::profile::Header;
use caliper_data::text::{counted, ranges};
use caliper_data::trace::EXTENSION;
use caliper_data::unit::Unit;

use super::{CallId, Exit, Partner, Time, Trace, seconds};

/// More would bury the notes that follow.
const SHOWN_STUCK: usize = 8;

const NO_FILE: &str =
    "no file was found; if hosts have disks of their own, copy all files to one folder";
const EMPTY_FILE: &str =
    "the file is cut short before its first event, by a full disk or an early kill";
pub const NO_EVENTS: &str = "the trace is cut short before its first event; make room on the \
     disk if it is full, and record again";
pub const UNENDED: &str = "the run was killed or had not ended, or a full disk cut the file \
     short; open regions count up to the last whole block";
pub const PARTIAL: &str = "the run was stopped or crashed, so the trace is partial; `cali summary` \
     names the cause";
pub const DAMAGED: &str = "the file is cut short, as by a full disk, or damaged, and was read \
     up to its last whole block";
pub const CAPPED: &str =
    "the size cap was reached; raise trace.limit, or leave hot regions out with exclude_regions";
pub const SKIPPED: &str =
    "some records were not understood and are left out; a newer cali may read them";
pub const OTHER_JOB: &str = "the file seems to be from another run than the first rank's";
pub const UNMEASURED: &str = "no clock offset was measured, so times rest on the hosts' calendars";
pub const MEASURED_ONCE: &str = "the clock offset was measured only once, so drift is not removed";

/// What loading has found out about the files.
#[derive(Default)]
pub struct Remarks {
    /// The ranks of which each remark is true.
    pub ranks: BTreeMap<&'static str, Vec<u32>>,
    pub dropped: u64,
    /// Those that end before their first event.
    pub cut_files: Vec<PathBuf>,
}

/// Says why each of the `missing` ranks has no data: its trace is among `files`, or it is not.
pub fn note_missing_ranks(header: &mut Header, missing: &[u32], files: &[PathBuf]) {
    let rank_of = |file: &PathBuf| {
        let stem = file
            .file_stem()
            .filter(|_| file.extension() == Some(EXTENSION.as_ref()))?;
        stem.to_str()?.strip_prefix("rank-")?.parse().ok()
    };
    let named: BTreeSet<u32> = files.iter().filter_map(rank_of).collect();
    let (cut, absent): (Vec<u32>, _) = missing.iter().partition(|rank| named.contains(rank));
    header.note_missing_ranks(&cut, EMPTY_FILE);
    header.note_missing_ranks(&absent, NO_FILE);
    if !cut.is_empty() && !absent.is_empty() {
        header.set(caliper_data::profile::key::MISSING_RANKS, ranges(missing));
    }
}

impl Remarks {
    pub fn why_empty(&self) -> String {
        if self.dropped > 0 {
            format!("the trace holds no events: {CAPPED}")
        } else if !self.cut_files.is_empty() {
            NO_EVENTS.to_owned()
        } else {
            "the trace holds no events; check that the program entered a region while recording"
                .to_owned()
        }
    }

    /// Before the ranks' `parallel` times are cut to what all cover.
    pub fn notes(&self, trace: &Trace) -> Vec<String> {
        let missing = (0..trace.world_size).filter(|&rank| trace.rank(rank).is_none());
        let mut header = Header::default();
        note_missing_ranks(&mut header, &missing.collect::<Vec<_>>(), &self.cut_files);
        let mut notes = header.notes;
        if !notes.is_empty() && !trace.calls.is_empty() {
            notes.push("waits for a rank without data count only if they never ended".to_owned());
        }
        let remarks = self.ranks.iter();
        notes.extend(remarks.map(|(remark, ranks)| about(trace, ranks, remark)));
        if self.dropped > 0 {
            notes.push(format!(
                "at least {} dropped",
                counted(self.dropped, "event")
            ));
        }
        if let Some(end) = trace
            .known_until()
            .filter(|&end| end <= trace.parallel_time().end)
        {
            notes.push(format!(
                "the analyses cover the first {} of the trace, which is as far as every thread \
                 of every rank is recorded",
                show(end)
            ));
        }
        notes.extend(stuck_calls(trace).take(SHOWN_STUCK));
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
}

fn show(time: Time) -> String {
    Unit::Seconds.show(seconds(time))
}

fn named(ranks: &[u32]) -> String {
    match ranks {
        [rank] => format!("rank {rank}"),
        _ => format!("ranks {}", ranges(ranks)),
    }
}

fn about(trace: &Trace, ranks: &[u32], remark: &str) -> String {
    match trace.world_size {
        1 => remark.to_owned(),
        _ => format!("{}: {remark}", named(ranks)),
    }
}

/// The calls at one place that never returned.
#[derive(Default)]
struct Stuck {
    ranks: BTreeSet<u32>,
    awaited: BTreeSet<u32>,
    longest: Time,
}

fn stuck_calls(trace: &Trace) -> impl Iterator<Item = String> {
    let mut places: BTreeMap<String, Stuck> = BTreeMap::new();
    for id in trace
        .threads
        .iter()
        .filter_map(|it| it.calls.clone().last())
    {
        let (id, call) = (id as CallId, &trace.calls[id]);
        if call.exit != Exit::Never {
            continue;
        }
        let site = trace.site(id);
        let line = site.line().map(|line| format!(" at {line}"));
        let place = format!("{}{}", site.function, line.unwrap_or_default());
        let stuck = places.entry(place).or_default();
        stuck.ranks.insert(trace.rank_of(id));
        stuck.longest = stuck.longest.max(call.end - call.start);
        let own = &trace.loose_ends[trace.loose_ends.partition_point(|end| end.call < id)..];
        for end in own.iter().take_while(|end| end.call == id) {
            if let Partner::Absent(rank) = end.partner {
                stuck.awaited.insert(rank);
            }
        }
    }
    places.into_iter().map(|(place, stuck)| {
        let time = show(stuck.longest);
        let mut note = format!("the trace ends inside {place}, which did not return in {time}");
        if !stuck.awaited.is_empty() {
            note += &format!(" and waited for {}", named(&Vec::from_iter(stuck.awaited)));
        }
        about(trace, &Vec::from_iter(stuck.ranks), &note)
    })
}
