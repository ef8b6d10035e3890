//! Pairs requests with their completions, sends with receives, and ranks' parts in collectives.
//!
//! MPI delivers the messages of one [`Channel`] in order, so its k-th send belongs to the k-th
//! receive that was posted for it. A wildcard's channel is known once its status is.

use std::cmp::Ordering;

use caliper_data::trace::{Envelope, Operation};
use foldhash::HashMap;

use super::communicators::{Communicators, Handles, View};
use super::{Call, CallId, Collective, Message, Part, Pattern, Trace};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Channel {
    from: u32,
    to: u32,
    communicator: u32,
    tag: i32,
}

/// A send or a receive. Without a channel it cannot be matched.
#[derive(Clone, Copy)]
struct Half {
    channel: Option<Channel>,
    bytes: u64,
    call: CallId,
    /// The first `call`, which a fetch replaces.
    claim: CallId,
    end: Option<CallId>,
    probe: Option<CallId>,
    is_cancelled: bool,
}

#[derive(Default)]
pub struct Matcher {
    pub communicators: Communicators,
    sends: Vec<Half>,
    receives: Vec<Half>,
    /// By communicator, in order.
    collectives: HashMap<u32, Vec<Gathering>>,
    stray_parts: u64,
}

struct Gathering {
    root: Option<u32>,
    parts: Vec<Part>,
}

/// What a request stands for.
enum Pending {
    Send(usize),
    Receive(usize, Option<View>),
    Fetch(usize),
    Collective { communicator: u32, number: usize },
}

/// Goes through one rank's operations.
struct RankMatcher<'a> {
    all: &'a mut Matcher,
    calls: &'a mut [Call],
    handles: &'a Handles,
    rank: u32,
    /// MPI reuses a handle only once its request is complete, so the latest use is the one to keep.
    requests: HashMap<u64, Pending>,
    /// Receives that a matched probe has taken, by the message's handle.
    taken: HashMap<u64, usize>,
    probes: HashMap<Channel, CallId>,
    collectives_so_far: HashMap<u32, usize>,
}

impl Matcher {
    pub fn add_rank(
        &mut self,
        rank: u32,
        mut operations: Vec<(CallId, Operation)>,
        handles: &Handles,
        calls: &mut [Call],
    ) {
        // Threads share handles. One is given up after its call begins, and reused before another ends.
        operations.sort_by_key(|&(call, operation)| {
            let call = &calls[call as usize];
            match operation {
                Operation::Complete { .. }
                | Operation::Cancelled { .. }
                | Operation::Fetch { .. } => call.start,
                _ => call.end,
            }
        });
        let mut matcher = RankMatcher {
            all: self,
            calls,
            handles,
            rank,
            requests: HashMap::default(),
            taken: HashMap::default(),
            probes: HashMap::default(),
            collectives_so_far: HashMap::default(),
        };
        for (call, operation) in operations {
            matcher.add(call, operation);
        }
    }

    pub fn finish(mut self, trace: &mut Trace) {
        trace.communicators = std::mem::take(&mut self.communicators.all);
        self.pair_messages(trace);
        trace.unmatched.collectives = self.stray_parts;
        for (communicator, gatherings) in self.collectives {
            for gathering in gatherings {
                add_collective(trace, communicator, gathering);
            }
        }
        trace
            .collectives
            .sort_by_key(|collective| collective.parts[0].call);
    }

    fn pair_messages(&mut self, trace: &mut Trace) {
        for halves in [&mut self.sends, &mut self.receives] {
            halves.retain(|half| !half.is_cancelled);
            halves.sort_by_key(|half| half.channel);
        }
        let (mut sends, mut receives) = (&self.sends[..], &self.receives[..]);
        while let ([send, ..], [receive, ..]) = (sends, receives) {
            let order = send.channel.cmp(&receive.channel);
            if let (Ordering::Equal, Some(channel), Some(end)) = (order, send.channel, receive.end)
            {
                trace.messages.push(Message {
                    from: channel.from,
                    to: channel.to,
                    communicator: channel.communicator,
                    tag: channel.tag,
                    bytes: send.bytes,
                    send: send.call,
                    send_end: send.end,
                    probe: receive.probe,
                    claim: receive.claim,
                    post: receive.call,
                    receive: end,
                });
            }
            sends = &sends[usize::from(order.is_le())..];
            receives = &receives[usize::from(order.is_ge())..];
        }
        trace.messages.sort_by_key(|message| message.send);
        trace.unmatched.sends = (self.sends.len() - trace.messages.len()) as u64;
        trace.unmatched.receives = (self.receives.len() - trace.messages.len()) as u64;
    }
}

/// Ranks that began to record at different points may not be in the same operation.
fn add_collective(trace: &mut Trace, communicator: u32, Gathering { root, parts }: Gathering) {
    let function = &trace.site(parts[0].call).function;
    let agree = parts
        .iter()
        .all(|part| trace.site(part.call).function == *function);
    let members = &trace.communicators[communicator as usize];
    let is_whole = agree && parts.len() as u64 == members.size;
    let pattern = match members.groups.len() {
        1 => Pattern::of(function),
        _ => Pattern::Other,
    };
    if !is_whole {
        trace.unmatched.collectives += parts.len() as u64;
    }
    if agree {
        trace.collectives.push(Collective {
            communicator,
            pattern,
            root,
            parts,
            is_whole,
        });
    }
}

impl RankMatcher<'_> {
    fn add(&mut self, call: CallId, operation: Operation) {
        let (handles, start) = (self.handles, self.calls[call as usize].start);
        let view = |handle| handles.at(handle, start);
        match operation {
            Operation::Send {
                communicator,
                to,
                request,
            } => {
                self.expect(request, Pending::Send(self.all.sends.len()));
                self.count_bytes(call, to.bytes, 0);
                let channel = self.channel(view(communicator), to);
                self.all.sends.push(Half {
                    channel: channel.map(|back| Channel {
                        from: back.to,
                        to: back.from,
                        ..back
                    }),
                    bytes: to.bytes,
                    end: request.is_none().then_some(call),
                    ..Half::at(call)
                });
            }
            Operation::Receive { communicator, from } => {
                let receive = self.post(call);
                self.identify(receive, view(communicator), from);
                self.arrive(receive, call);
            }
            Operation::Post {
                communicator,
                request,
            } => {
                let receive = self.post(call);
                self.expect(Some(request), Pending::Receive(receive, view(communicator)));
            }
            Operation::Complete { request, status } => self.complete(call, request, status),
            Operation::Cancelled { request } => match self.requests.remove(&request) {
                Some(Pending::Send(send)) => self.all.sends[send].is_cancelled = true,
                Some(Pending::Receive(receive, _)) => {
                    self.all.receives[receive].is_cancelled = true
                }
                _ => {}
            },
            Operation::Probe {
                communicator,
                from,
                message: None,
            } => {
                if let Some(channel) = self.channel(view(communicator), from) {
                    self.probes.entry(channel).or_insert(call);
                }
            }
            Operation::Probe {
                communicator,
                from,
                message: Some(message),
            } => {
                let receive = self.post(call);
                self.identify(receive, view(communicator), from);
                self.all.receives[receive].probe.get_or_insert(call);
                self.taken.insert(message, receive);
            }
            Operation::Fetch { message, request } => {
                let Some(receive) = self.taken.remove(&message) else {
                    return;
                };
                self.all.receives[receive].call = call;
                match request {
                    Some(_) => self.expect(request, Pending::Fetch(receive)),
                    None => self.arrive(receive, call),
                }
            }
            Operation::Collective {
                communicator,
                root,
                sent,
                received,
                request,
            } => {
                self.count_bytes(call, sent, received);
                match view(communicator) {
                    Some(view) => self.join_collective(call, view, root, request),
                    None => self.all.stray_parts += 1,
                }
            }
        }
    }

    fn complete(&mut self, call: CallId, request: u64, status: Option<Envelope>) {
        match (self.requests.remove(&request), status) {
            (Some(Pending::Send(send)), _) => self.all.sends[send].end = Some(call),
            (Some(Pending::Receive(receive, view)), Some(from)) => {
                self.identify(receive, view, from);
                self.arrive(receive, call);
            }
            (Some(Pending::Fetch(receive)), _) => self.arrive(receive, call),
            (
                Some(Pending::Collective {
                    communicator,
                    number,
                }),
                _,
            ) => {
                let gatherings = self.all.collectives.entry(communicator).or_default();
                // Ranks are added one after another, so the last part is ours.
                if let Some(part) = gatherings[number].parts.last_mut() {
                    part.end = Some(call);
                }
            }
            (Some(Pending::Receive(..)), None) | (None, _) => {}
        }
    }

    fn join_collective(
        &mut self,
        call: CallId,
        view: View,
        root: Option<u32>,
        request: Option<u64>,
    ) {
        let communicator = view.communicator;
        let so_far = self.collectives_so_far.entry(communicator).or_default();
        let number = std::mem::replace(so_far, *so_far + 1);
        self.expect(
            request,
            Pending::Collective {
                communicator,
                number,
            },
        );
        let root = root.and_then(|root| self.all.communicators.world_rank(view, root));
        let gatherings = self.all.collectives.entry(communicator).or_default();
        if number == gatherings.len() {
            let parts = Vec::new();
            gatherings.push(Gathering { root, parts });
        }
        let (gathering, end) = (&mut gatherings[number], request.is_none().then_some(call));
        gathering.root = gathering.root.or(root);
        gathering.parts.push(Part { call, end });
    }

    fn expect(&mut self, request: Option<u64>, pending: Pending) {
        self.requests
            .extend(request.map(|request| (request, pending)));
    }

    fn post(&mut self, call: CallId) -> usize {
        self.all.receives.push(Half::at(call));
        self.all.receives.len() - 1
    }

    fn identify(&mut self, receive: usize, view: Option<View>, from: Envelope) {
        let channel = self.channel(view, from);
        let half = &mut self.all.receives[receive];
        (half.channel, half.bytes) = (channel, from.bytes);
        // A probe cannot see a message that an earlier receive has claimed.
        let posted = self.calls[half.call as usize].start;
        let is_earlier = |probe: &CallId| self.calls[*probe as usize].start < posted;
        if let Some(channel) =
            channel.filter(|channel| self.probes.get(channel).is_some_and(is_earlier))
        {
            half.probe = self.probes.remove(&channel);
        }
    }

    fn arrive(&mut self, receive: usize, call: CallId) {
        self.all.receives[receive].end = Some(call);
        self.count_bytes(call, 0, self.all.receives[receive].bytes);
    }

    /// From the peer to this rank.
    fn channel(&self, view: Option<View>, other: Envelope) -> Option<Channel> {
        Some(Channel {
            from: self.all.communicators.world_rank(view?, other.peer)?,
            to: self.rank,
            communicator: view?.communicator,
            tag: other.tag,
        })
    }

    fn count_bytes(&mut self, call: CallId, sent: u64, received: u64) {
        let call = &mut self.calls[call as usize];
        call.sent = call.sent.saturating_add(sent);
        call.received = call.received.saturating_add(received);
    }
}

impl Half {
    fn at(call: CallId) -> Self {
        Self {
            channel: None,
            bytes: 0,
            call,
            claim: call,
            end: None,
            probe: None,
            is_cancelled: false,
        }
    }
}
