//! A rank's profile, from its trace file.

use anyhow::Result;
use caliper_data::format;
use caliper_data::profile::{Data, Header, Lane, column, key};
use foldhash::HashMap;

use super::clock::{RankClock, Reference};
use super::load::drop_unused_paths;
use super::notes::{DAMAGED, UNENDED};
use super::rank_file::RankFile;
use super::{StepKind, Trace, seconds};

const COLUMNS: [&str; 5] = [
    column::TIME,
    column::INCLUSIVE,
    column::WALL,
    column::WAIT,
    column::COUNT,
];

pub fn is_cut_before_events(bytes: &[u8]) -> bool {
    RankFile::read(bytes).is_ok_and(|file| file.is_cut_before_events())
}

/// The profile that the rank saved at its end, or else the sums of its events.
/// A file that is cut short before its first event gives no rank.
pub fn profile_of_rank(bytes: &[u8]) -> Result<Data> {
    let file = RankFile::read(bytes)?;
    let process = match (&file.process, file.end) {
        (Some(_), Some((_, saved @ [_, ..]))) => return Ok(format::read(saved)?),
        (Some(process), None) if !file.is_cut_before_events() => process,
        _ => return Ok(Data::default()),
    };
    let reference = Reference::new(process, file.moments[0], &[]);
    let clock = RankClock::new(process, &file.moments, &[], &reference);
    let mut trace = Trace::default();
    let decoded = file.decode(process.rank, &clock, &mut trace, &mut |_, _| 0);
    drop_unused_paths(&mut trace);

    let mut header = Header {
        tree: trace.tree.clone(),
        cores: file.cores(),
        columns: COLUMNS.map(str::to_owned).into(),
        ..Header::default()
    };
    header.set(key::COMMAND, process.command.as_str());
    header.set(key::HOST, process.host.as_str());
    header.set(key::WORLD_SIZE, process.ranks);
    if process.ranks > 1 {
        header.set(key::RANK, process.rank);
    }
    header.set(key::ELAPSED, seconds(decoded.end - clock.start()));
    header.set(key::PARTIAL, true);
    header.note(if file.unread > 0 { DAMAGED } else { UNENDED });
    if file.dropped > 0 {
        header.note("the trace reached its size cap, and the figures end there");
    }
    let mut lane = Lane::zeroed(process.rank, &header);
    for (column, values) in sums(&trace).iter().enumerate() {
        for (path, value) in values.iter().enumerate() {
            lane.row_mut(path)[column] = *value;
        }
    }
    let lanes = vec![lane];
    Ok(Data { header, lanes })
}

/// A value per path for each of [`COLUMNS`].
fn sums(trace: &Trace) -> [Vec<f64>; COLUMNS.len()] {
    let zeros = || vec![0.0_f64; trace.tree.len()];
    let (mut time, mut wall, mut wait, mut count) = (zeros(), zeros(), zeros(), zeros());
    for thread in &trace.threads {
        for (step, next) in thread.steps.iter().zip(thread.steps.iter().skip(1)) {
            if let Some(path) = step.path() {
                let column = if step.kind == StepKind::Wait {
                    &mut wait
                } else {
                    &mut time
                };
                column[path as usize] += seconds(next.time - step.time);
            }
        }
        let mut own: HashMap<usize, f64> = HashMap::default();
        for span in thread
            .spans(&trace.tree)
            .iter()
            .filter(|span| span.is_visit)
        {
            *own.entry(span.path as usize).or_default() += seconds(span.time.end - span.time.start);
            count[span.path as usize] += 1.0;
        }
        for (path, own) in own {
            wall[path] = wall[path].max(own);
        }
    }
    let mut inclusive = time.clone();
    trace.tree.accumulate(&mut inclusive);
    [time, inclusive, wall, wait, count]
}
