//! Pairs sends with receives.
//!
//! The k-th send of a [`Channel`] belongs to the k-th receive that was posted for it (MPI 4.1, "Semantics
//! of Point-to-Point Communication"). That holds for a receive that is freed or fails, too. It does not
//! hold between threads, whose calls MPI may take in any order.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::halves::{Channel, Half, Halves, Vague};
use super::loose_ends::LooseEnds;
use crate::trace::causality::may_need_receiver;
use crate::trace::{CallId, Message, Partner, Reason, Time, Trace};

/// How many candidates a search for a partner looks at. That keeps the whole linear.
const LOOK_AHEAD: usize = 256;

pub fn pair(halves: &mut Halves, trace: &mut Trace, loose_ends: &mut LooseEnds) {
    sort(&mut halves.sends, trace);
    place_vague_receives(halves, trace, loose_ends);
    sort(&mut halves.receives, trace);
    (halves.probes).sort_by_key(|&(channel, call)| (channel, trace.call(call).start));
    let (mut sends, mut receives) = (&mut halves.sends[..], &mut halves.receives[..]);
    let mut probes = &halves.probes[..];
    while let Some(channel) = [sends.first(), receives.first()]
        .into_iter()
        .flatten()
        .map(|half| half.channel)
        .min()
    {
        let (sends, receives) = (take(&mut sends, channel), take(&mut receives, channel));
        let Some(channel) = channel else {
            trace.unmatched.sends += sends.len() as u64;
            trace.unmatched.receives += receives.len() as u64;
            continue;
        };
        probes = &probes[probes.partition_point(|probe| probe.0 < channel)..];
        // A probe sees the first message that no earlier receive has claimed.
        let seen = |&(_, probe): &(Channel, CallId)| {
            let is_earlier = |half: &Half| start(trace, half) < trace.call(probe).start;
            (receives.partition_point(is_earlier), probe)
        };
        let own = probes.iter().take_while(|probe| probe.0 == channel);
        let seen: Vec<_> = own.map(seen).collect();
        reorder_threads(sends, receives, trace);
        for (position, probe) in seen {
            if let Some(send) = sends.get_mut(position) {
                send.probe.get_or_insert(probe);
            }
        }
        for position in 0..sends.len().max(receives.len()) {
            add(
                channel,
                sends.get(position),
                receives.get(position),
                trace,
                loose_ends,
            );
        }
    }
    trace.messages.sort_by_key(|message| message.send);
}

fn start(trace: &Trace, half: &Half) -> Time {
    trace.call(half.claim).start
}

/// By channel, and within one in the order in which the calls began.
fn sort(halves: &mut Vec<Half>, trace: &Trace) {
    halves.retain(|half| !half.is_cancelled);
    halves.sort_by_key(|half| half.channel);
    for own in halves.chunk_by_mut(|a, b| a.channel == b.channel) {
        own.sort_by_key(|half| start(trace, half));
    }
}

fn take<'a>(halves: &mut &'a mut [Half], channel: Option<Channel>) -> &'a mut [Half] {
    let count = halves
        .iter()
        .take_while(|half| half.channel == channel)
        .count();
    halves.split_off_mut(..count).unwrap_or_default()
}

/// A channel with more sends than known receives.
struct Surplus<'a> {
    sends: &'a [Half],
    spare: usize,
    /// The receives that were posted so far.
    claimed: usize,
}

/// Gives each the first message that it accepts, on a channel that has one to spare.
fn place_vague_receives(halves: &mut Halves, trace: &Trace, loose_ends: &mut LooseEnds) {
    // A pending receive of an older trace could be for anything, and a trace that ends early has
    // spare messages everywhere.
    let is_usable = |vague: &&Vague| {
        vague.is_stated
            || trace
                .rank(vague.to)
                .is_some_and(|rank| rank.known_until.is_none())
    };
    let usable = halves.vague.iter().filter(is_usable);
    let vague: HashMap<usize, &Vague> = usable.map(|vague| (vague.receive, vague)).collect();
    if vague.is_empty() {
        return;
    }
    let mut channels = BTreeMap::new();
    for sends in halves.sends.chunk_by(|a, b| a.channel == b.channel) {
        let surplus = Surplus {
            sends,
            spare: sends.len(),
            claimed: 0,
        };
        channels.extend(sends[0].channel.map(|channel| (channel, surplus)));
    }
    for receive in halves.receives.iter().filter(|half| !half.is_cancelled) {
        if let Some(surplus) = receive.channel.and_then(|it| channels.get_mut(&it)) {
            surplus.spare = surplus.spare.saturating_sub(1);
        }
    }
    channels.retain(|_, surplus| surplus.spare > 0);
    for (position, receive) in halves.receives.iter_mut().enumerate() {
        let vague = vague.get(&position);
        if let Some(vague) = vague {
            receive.channel = first_accepted(vague, &channels, trace);
            if let (None, Some(end)) = (receive.channel, receive.end) {
                let sender = vague
                    .from
                    .or_else(|| loose_ends.suspect_among_peers(trace, vague.view, vague.to));
                loose_ends.add_absent(trace, end, Reason::Sender, sender);
            }
        }
        if let Some(channel) = receive.channel.filter(|_| !receive.is_cancelled)
            && let Some(surplus) = channels.get_mut(&channel)
        {
            surplus.claimed += 1;
            surplus.spare -= usize::from(vague.is_some());
            if surplus.spare == 0 {
                channels.remove(&channel);
            }
        }
    }
}

fn first_accepted(
    vague: &Vague,
    channels: &BTreeMap<Channel, Surplus>,
    trace: &Trace,
) -> Option<Channel> {
    let bound = |from, tag| Channel {
        to: vague.to,
        communicator: vague.view.communicator,
        from: vague.from.unwrap_or(from),
        tag,
    };
    let near = channels.range(bound(0, i32::MIN)..=bound(u32::MAX, i32::MAX));
    let accepted = (near.take(LOOK_AHEAD * LOOK_AHEAD))
        .filter(|(channel, _)| vague.tag.is_none_or(|tag| tag == channel.tag));
    let next = accepted.take(LOOK_AHEAD).filter_map(|(&channel, surplus)| {
        Some((start(trace, surplus.sends.get(surplus.claimed)?), channel))
    });
    next.min().map(|(_, channel)| channel)
}

/// Where several threads share a channel, puts each send at the place of a receive of its size.
fn reorder_threads(sends: &mut [Half], receives: &mut [Half], trace: &Trace) {
    let has_one_thread = |halves: &[Half]| {
        let thread = |half: &Half| trace.call(half.claim).thread;
        halves
            .windows(2)
            .all(|pair| thread(&pair[0]) == thread(&pair[1]))
    };
    if has_one_thread(sends) && has_one_thread(receives) {
        return;
    }
    for next in 0..sends.len().min(receives.len()) {
        let (sends, receives) = (&mut sends[next..], &mut receives[next..]);
        let first_fit = |candidates: fn(&[Half], &Trace) -> Vec<usize>, minds_clocks: bool| {
            let fits = |send: &Half, receive: &Half| {
                let arrived = receive.probe.or(receive.end).map(|end| trace.call(end).end);
                let is_too_late = arrived.is_some_and(|arrived| start(trace, send) > arrived);
                let differ = send.bytes.zip(receive.bytes).is_some_and(|(a, b)| a != b);
                !(differ || (minds_clocks && is_too_late))
            };
            let others = candidates(receives, trace);
            candidates(sends, trace).into_iter().find_map(|send| {
                let receive = others
                    .iter()
                    .find(|&&at| fits(&sends[send], &receives[at]))?;
                Some((send, *receive))
            })
        };
        if let Some((send, receive)) =
            first_fit(at_once, true).or_else(|| first_fit(next_of_each_thread, false))
        {
            sends[..=send].rotate_right(1);
            receives[..=receive].rotate_right(1);
        }
    }
}

/// The first halves, as far as their calls all overlap. One that ends sooner was served sooner.
fn at_once(halves: &[Half], trace: &Trace) -> Vec<usize> {
    let (mut found, mut first_end) = (Vec::new(), Time::MAX);
    for (position, half) in halves.iter().enumerate().take(LOOK_AHEAD) {
        let is_same_call = position > 0 && half.claim == halves[position - 1].claim;
        if start(trace, half) >= first_end || is_same_call {
            break;
        }
        first_end = first_end.min(trace.call(half.claim).end);
        found.push(position);
    }
    found.sort_by_key(|&position| trace.call(halves[position].claim).end);
    found
}

fn next_of_each_thread(halves: &[Half], trace: &Trace) -> Vec<usize> {
    let mut seen = foldhash::HashSet::default();
    let positions = 0..halves.len().min(LOOK_AHEAD);
    positions
        .filter(|&at| seen.insert(trace.call(halves[at].claim).thread))
        .collect()
}

/// A message if its receive has ended. Otherwise, what each side waited for.
fn add(
    channel: Channel,
    send: Option<&Half>,
    receive: Option<&Half>,
    trace: &mut Trace,
    loose_ends: &mut LooseEnds,
) {
    let has_returned = |call: &CallId| trace.call(*call).has_returned();
    let probes = [send, receive]
        .into_iter()
        .flatten()
        .filter_map(|half| half.probe);
    let probe = probes.min_by_key(|&probe| trace.call(probe).start);
    let arrival = receive.and_then(|receive| receive.end);
    if let (Some(send), Some(receive), Some(end)) = (send, receive, arrival.filter(has_returned)) {
        loose_ends.explain(send.end);
        return trace.messages.push(Message {
            from: channel.from,
            to: channel.to,
            communicator: channel.communicator,
            tag: channel.tag,
            bytes: send.bytes.or(receive.bytes).unwrap_or(0),
            mode: send.mode,
            send: send.call,
            send_end: send.end,
            probe,
            claim: receive.claim,
            post: receive.call,
            receive: end,
        });
    }
    let partner = |half: Option<&Half>, rank| {
        half.map_or(Partner::Absent(rank), |half| Partner::Began(half.call))
    };
    for call in probe.into_iter().chain(arrival) {
        loose_ends.add(trace, call, Reason::Sender, partner(send, channel.from));
    }
    let blocked = send.filter(|send| may_need_receiver(send.mode, send.bytes.unwrap_or(0)));
    if let Some(end) = blocked.and_then(|send| send.end) {
        loose_ends.add(trace, end, Reason::Receiver, partner(receive, channel.to));
    }
    match (send, receive) {
        (Some(send), None) if has_returned(&send.call) => trace.unmatched.sends += 1,
        (None, Some(receive)) if has_returned(&receive.call) => trace.unmatched.receives += 1,
        _ => {}
    }
}
