//! Both ends of every message and all parts of every collective, by MPI's own rules of matching.

use std::collections::{BTreeMap, HashMap};

use caliper_data::trace::{Communicator, Envelope, Group, Operation};

use crate::rank::Rank;

/// The groups in a fixed order, and the ordinal.
pub type Identity = ([Group; 2], u64);
/// With the world ranks of the sender and the receiver, and the tag.
pub type Channel = (Identity, u32, u32, i32);
/// A function, and the world rank of its root where an intracommunicator has one.
pub type Part = (String, Option<u32>);

#[derive(Default)]
pub struct Ends {
    /// The sizes in order of sending.
    pub sent: BTreeMap<Channel, Vec<u64>>,
    /// The sizes in order of posting.
    pub received: BTreeMap<Channel, Vec<u64>>,
    /// What each member did, by world rank.
    pub collectives: BTreeMap<Identity, BTreeMap<u32, Vec<Part>>>,
    /// The paths of the calls whose requests never completed.
    pub left_open: Vec<String>,
}

struct End<'a> {
    is_send: bool,
    communicator: &'a Communicator,
    envelope: Option<Envelope>,
}

impl Ends {
    pub fn of(ranks: &[Rank]) -> Self {
        let mut all = Self::default();
        (0..).zip(ranks).for_each(|(own, rank)| all.add(own, rank));
        all
    }

    fn add(&mut self, own: u32, rank: &Rank) {
        let mut ends: Vec<End> = Vec::new();
        let mut open = HashMap::<u64, Vec<(Option<usize>, &str)>>::new();
        for call in &rank.calls {
            for &operation in &call.operations {
                let mut end = |is_send, handle, envelope| {
                    let communicator = rank.communicator(handle, call);
                    ends.push(End {
                        is_send,
                        communicator,
                        envelope,
                    });
                    Some(ends.len() - 1)
                };
                let (started, request) = match operation {
                    Operation::Send {
                        communicator,
                        to,
                        request,
                    } => (end(true, communicator, Some(to)), request),
                    Operation::Post {
                        communicator,
                        request,
                    } => (end(false, communicator, None), Some(request)),
                    Operation::Receive { communicator, from }
                    | Operation::Probe {
                        communicator,
                        from,
                        message: Some(_),
                    } => (end(false, communicator, Some(from)), None),
                    Operation::Probe { .. }
                    | Operation::Wants { .. }
                    | Operation::Freed { .. }
                    | Operation::Prepared { .. }
                    | Operation::Intent(_)
                    | Operation::Neighbour { .. }
                    | Operation::Access { .. }
                    | Operation::Read { .. }
                    | Operation::Truncated => continue,
                    Operation::Fetch { request, .. } => (None, request),
                    Operation::Collective {
                        communicator,
                        root,
                        request,
                        ..
                    } => {
                        let communicator = rank.communicator(communicator, call);
                        let root = root.filter(|_| communicator.remote.0.is_empty());
                        let part = (
                            call.function.clone(),
                            root.map(|root| world_rank(communicator, root)),
                        );
                        let members = self.collectives.entry(identity(communicator)).or_default();
                        members.entry(own).or_default().push(part);
                        (None, request)
                    }
                    Operation::Complete { request, .. } | Operation::Cancelled { request } => {
                        let (started, _) = open.get_mut(&request).unwrap().pop().unwrap();
                        match (started.map(|at| &mut ends[at]), operation) {
                            (Some(end), Operation::Cancelled { .. }) => end.envelope = None,
                            (Some(end), Operation::Complete { status, .. }) if !end.is_send => {
                                end.envelope = status
                            }
                            _ => {}
                        }
                        continue;
                    }
                };
                if let Some(request) = request {
                    open.entry(request).or_default().push((started, &call.path));
                }
            }
        }
        (self.left_open).extend(open.values().flatten().map(|open| open.1.to_owned()));
        for end in ends {
            let Some(Envelope { peer, tag, bytes }) = end.envelope else {
                continue;
            };
            let (identity, peer) = (
                identity(end.communicator),
                world_rank(end.communicator, peer),
            );
            let sizes = match end.is_send {
                true => self.sent.entry((identity, own, peer, tag)),
                false => self.received.entry((identity, peer, own, tag)),
            };
            sizes.or_default().push(bytes);
        }
    }
}

fn identity(communicator: &Communicator) -> Identity {
    let mut groups = [communicator.members.clone(), communicator.remote.clone()];
    groups.sort();
    (groups, communicator.ordinal)
}

fn world_rank(communicator: &Communicator, rank: u32) -> u32 {
    let Communicator {
        members, remote, ..
    } = communicator;
    let peers = if remote.0.is_empty() { members } else { remote };
    peers.ranks().nth(rank as usize).unwrap()
}
