//! Real traces with planted times, for tests that need both true events and known durations.

use std::collections::BTreeMap;
use std::path::Path;

use caliper_data::trace::{Block, Blocks, Event, Events, Moment, Operation, Record, signature};

use crate::Scratch;

const MICROSECOND: u64 = 1_000;

/// Rewrites each block of a rank's file. `edit` gets the block and its tail.
pub fn edit_blocks(file: &Path, mut edit: impl FnMut(&mut Block, &mut Vec<u8>)) {
    let (old, mut new) = (std::fs::read(file).unwrap(), signature());
    for (mut block, tail) in Blocks::of(&old).unwrap() {
        let mut tail = tail.to_vec();
        edit(&mut block, &mut tail);
        block.write(&tail, &mut new);
    }
    std::fs::write(file, new).unwrap();
}

/// Gives a rank's events new times in nanoseconds, in their old order over all threads. `plant`
/// gets the time of the one before, the event, and the name of the region that it happens in.
/// An event takes a microsecond at least.
pub fn retime(file: &Path, mut plant: impl FnMut(u64, Event, &str) -> u64) {
    let bytes = std::fs::read(file).unwrap();
    let (mut paths, mut events) = (vec![(0, String::new())], Vec::new());
    let mut clocks = BTreeMap::<u32, u64>::new();
    for (block, tail) in Blocks::of(&bytes).unwrap() {
        match block {
            Block::Paths(more) => paths.extend(more.into_iter().map(|it| (it.parent, it.name))),
            Block::Events { thread } => events.extend(Events(tail).map(|(elapsed, event)| {
                let ticks = clocks.entry(thread).or_default();
                *ticks += elapsed;
                (*ticks, thread, event)
            })),
            _ => {}
        }
    }
    events.sort_by_key(|&(ticks, ..)| ticks);

    let (mut now, mut old_and_new) = (0, Vec::new());
    let mut threads = BTreeMap::<u32, (u32, u64, Vec<u8>)>::new();
    for (ticks, thread, event) in events {
        let (path, written, out) = threads.entry(thread).or_default();
        let (parent, region) = &paths[*path as usize];
        now = plant(now, event, region).max(now + MICROSECOND);
        event.write(now - std::mem::replace(written, now), |byte| out.push(byte));
        old_and_new.push((ticks, now));
        match event {
            Event::Leave => *path = *parent,
            Event::Enter(inner) | Event::Switch(inner) => *path = inner,
            Event::Record(_) => {}
        }
    }

    let planted = |ticks: u64| {
        let earlier = old_and_new.iter().rfind(|(old, _)| *old <= ticks);
        earlier.map_or(0, |(_, new)| *new)
    };
    let mut moments = 0..;
    edit_blocks(file, |block, tail| match block {
        Block::Events { thread } => {
            *tail = std::mem::take(&mut threads.entry(*thread).or_default().2)
        }
        Block::Moment(moment) => {
            let ticks = moments.next().unwrap() * now;
            let (monotonic, calendar) = (ticks as i64, ticks as i64);
            *moment = Moment {
                ticks,
                monotonic,
                calendar,
            };
        }
        Block::Cores(host) => *host = Default::default(),
        Block::Offset(offset) => offset.ahead = 0,
        Block::Communicator(communicator) => communicator.ticks = planted(communicator.ticks),
        Block::MpiStarted { ticks } | Block::MpiEnding { ticks } | Block::End { ticks } => {
            *ticks = planted(*ticks)
        }
        _ => {}
    });
}

/// Retimes a trace of `examples/ring --slow` as on a quiet machine: MPI starts in 300 ms, each
/// message takes 200 µs, and the slow one 200 ms more.
pub fn retime_slow_ring(scratch: &Scratch, folder: &str, ranks: u64) {
    const START: u64 = 300_000 * MICROSECOND;
    const HOP: u64 = 200 * MICROSECOND;
    const DELAY: u64 = 200_000 * MICROSECOND;
    let slow = 5 * ranks + ranks / 2 - 1;
    let arrival = |message| START + (message + 1) * HOP + u64::from(message >= slow) * DELAY;
    for rank in 0..ranks {
        let (mut message, mut has_received) = ((rank + ranks - 1) % ranks, false);
        let plant = |now, event: Event, region: &str| match event {
            Event::Leave if region.starts_with("MPI_Init") => START,
            Event::Leave if region == "dawdle" => arrival(slow) - HOP / 2,
            Event::Record(bytes) => match Record::decode(bytes) {
                Some(Record::Operation(Operation::Receive { .. })) => {
                    has_received = true;
                    now
                }
                Some(Record::Return) if std::mem::take(&mut has_received) => {
                    message += ranks;
                    arrival(message - ranks)
                }
                _ => now,
            },
            _ => now,
        };
        retime(&scratch.path(&format!("{folder}/rank-{rank}.trace")), plant);
    }
}
