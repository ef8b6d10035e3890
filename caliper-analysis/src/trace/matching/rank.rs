//! Goes through one rank's operations, and pairs its requests with their completions.

use caliper_data::mpi::{Action, Collective, Form, Function, Mode};
use caliper_data::trace::{Envelope, Intent, Operation, Wanted};
use foldhash::HashMap;

use super::halves::{Channel, Gathering, Half, Halves, Vague};
use crate::trace::communicators::{Communicators, Handles, View};
use crate::trace::{Call, CallId, Part};

/// The blocks of neighbourhood collectives have no tag. This one keeps them apart from other messages.
const NEIGHBOUR_TAG: i32 = i32::MAX;

/// What a request stands for.
enum Pending {
    Send(usize),
    Receive(usize, Option<View>, Option<Wanted>),
    Fetch(usize),
    Collective {
        communicator: u32,
        number: usize,
    },
    /// The blocks of a neighbourhood collective.
    Several(Vec<Pending>),
    /// Of a file, by this call.
    Read(CallId),
}

pub struct RankMatcher<'a> {
    all: &'a mut Halves,
    communicators: &'a Communicators,
    handles: &'a Handles,
    meanings: &'a [Function],
    calls: &'a mut [Call],
    rank: u32,
    /// MPI reuses a handle only once its request is complete, so the latest use is the one to keep.
    /// Each has the call that started it.
    requests: HashMap<u64, (CallId, Pending)>,
    /// Those of persistent sends, by request.
    modes: HashMap<u64, Mode>,
    /// Receives that a matched probe has taken, by the message's handle.
    taken: HashMap<u64, usize>,
    collectives_so_far: HashMap<u32, usize>,
}

impl<'a> RankMatcher<'a> {
    pub fn new(
        all: &'a mut Halves,
        communicators: &'a Communicators,
        handles: &'a Handles,
        meanings: &'a [Function],
        calls: &'a mut [Call],
        rank: u32,
    ) -> Self {
        Self {
            all,
            communicators,
            handles,
            meanings,
            calls,
            rank,
            requests: HashMap::default(),
            modes: HashMap::default(),
            taken: HashMap::default(),
            collectives_so_far: HashMap::default(),
        }
    }

    pub fn run(mut self, mut operations: Vec<(CallId, Operation)>, unfinished: &[CallId]) {
        // Threads share handles. One is given up after its call begins, and reused before another ends.
        operations.sort_by_key(|&(call, operation)| {
            let call = &self.calls[call as usize];
            match operation {
                Operation::Complete { .. }
                | Operation::Cancelled { .. }
                | Operation::Freed { .. }
                | Operation::Fetch { .. } => call.start,
                _ => call.end,
            }
        });
        for (call, operation) in operations {
            self.add(call, operation);
        }
        self.leave_open_requests(unfinished);
    }

    /// A wait that did not return is taken to be for the requests that its thread left open, and
    /// for those of threads that are in no such wait.
    fn leave_open_requests(&mut self, unfinished: &[CallId]) {
        let is_wait = |&call: &CallId| {
            let Function { form, action } = self.meaning(call);
            (form, action) == (Form::Blocking, Action::Complete)
        };
        let waits: Vec<CallId> = unfinished.iter().copied().filter(is_wait).collect();
        for (_, (started, pending)) in std::mem::take(&mut self.requests) {
            let thread = |&call: &CallId| self.calls[call as usize].thread;
            let own = waits.binary_search_by_key(&thread(&started), thread);
            self.end(pending, waits.get(own.unwrap_or(0)).copied(), None);
        }
    }

    fn add(&mut self, call: CallId, operation: Operation) {
        match operation {
            Operation::Send {
                communicator,
                to,
                request,
            } => {
                let prepared = request.and_then(|request| self.modes.get(&request).copied());
                let mode = match self.meaning(call).action {
                    Action::Send(mode) => mode,
                    Action::Start | Action::StartAll => prepared.unwrap_or_default(),
                    _ => Mode::Standard,
                };
                self.expect(call, request, Pending::Send(self.all.sends.len()));
                self.count_bytes(call, to.bytes, 0);
                self.all.sends.push(Half {
                    bytes: Some(to.bytes),
                    end: request.is_none().then_some(call),
                    mode,
                    ..self.send(call, communicator, to.peer, to.tag)
                });
            }
            Operation::Prepared { request } => {
                if let Action::Send(mode) = self.meaning(call).action {
                    self.modes.insert(request, mode);
                }
            }
            Operation::Receive { communicator, from } => {
                let pending = self.post(call, communicator, None);
                self.end(pending, Some(call), Some(from));
            }
            Operation::Post {
                communicator,
                request,
            } => {
                let pending = self.post(call, communicator, None);
                self.expect(call, Some(request), pending);
            }
            Operation::Wants { request, from } => {
                if let Some((_, Pending::Receive(.., wanted))) = self.requests.get_mut(&request) {
                    *wanted = Some(from);
                }
            }
            Operation::Complete { request, status } => {
                self.end_request(request, Some(call), status)
            }
            Operation::Freed { request } => self.end_request(request, None, None),
            Operation::Cancelled { request } => match self.requests.remove(&request) {
                Some((_, Pending::Send(send))) => self.all.sends[send].is_cancelled = true,
                Some((_, Pending::Receive(receive, ..))) => {
                    self.all.receives[receive].is_cancelled = true
                }
                _ => {}
            },
            Operation::Probe {
                communicator,
                from,
                message: None,
            } => {
                let channel = self.channel(self.view(call, communicator), from.peer, from.tag);
                (self.all.probes).extend(channel.map(|channel| (channel, call)));
            }
            Operation::Probe {
                communicator,
                from,
                message: Some(message),
            } => {
                let (receive, pending) =
                    (self.all.receives.len(), self.post(call, communicator, None));
                self.end(pending, None, Some(from));
                self.all.receives[receive].probe = Some(call);
                self.taken.insert(message, receive);
            }
            Operation::Fetch { message, request } => {
                let Some(receive) = self.taken.remove(&message) else {
                    return;
                };
                self.all.receives[receive].call = call;
                match request {
                    Some(_) => self.expect(call, request, Pending::Fetch(receive)),
                    None => self.end(Pending::Fetch(receive), Some(call), None),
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
                self.join_collective(call, communicator, root, request);
            }
            Operation::Intent(intent) => self.intend(call, intent),
            Operation::Truncated => {}
            Operation::Neighbour {
                communicator,
                is_sent,
                peer,
                bytes,
                request,
            } => {
                let tag = NEIGHBOUR_TAG;
                let block = self.block(call, communicator, is_sent, Envelope { peer, tag, bytes });
                match request.and_then(|request| self.requests.get_mut(&request)) {
                    Some((started, Pending::Several(blocks))) if *started == call => {
                        blocks.push(block)
                    }
                    _ if request.is_some() => {
                        self.expect(call, request, Pending::Several(vec![block]))
                    }
                    _ => self.end(block, Some(call), None),
                }
            }
            Operation::Access { sent, received } => self.count_bytes(call, sent, received),
            Operation::Read { request } => self.expect(call, Some(request), Pending::Read(call)),
        }
    }

    fn block(
        &mut self,
        call: CallId,
        communicator: u64,
        is_sent: bool,
        other: Envelope,
    ) -> Pending {
        if is_sent {
            self.count_bytes(call, other.bytes, 0);
            let (bytes, send) = (
                Some(other.bytes),
                self.send(call, communicator, other.peer, other.tag),
            );
            self.all.sends.push(Half { bytes, ..send });
            return Pending::Send(self.all.sends.len() - 1);
        }
        let (receive, pending) = (self.all.receives.len(), self.post(call, communicator, None));
        self.end(pending, None, Some(other));
        Pending::Fetch(receive)
    }

    /// The call did not return, or its message was truncated.
    fn intend(&mut self, call: CallId, intent: Intent) {
        match intent {
            Intent::Send {
                communicator,
                peer,
                tag,
            } => {
                // Its size is not known, but a send that is stuck was not one to return at once.
                let mode = match self.calls[call as usize].has_returned() {
                    true => Mode::Standard,
                    false => Mode::Synchronous,
                };
                let (end, send) = (Some(call), self.send(call, communicator, peer, tag));
                self.all.sends.push(Half { end, mode, ..send });
            }
            Intent::Receive { communicator, from } => {
                let pending = self.post(call, communicator, Some(from));
                self.end(pending, Some(call), None);
            }
            Intent::Collective { communicator, root } => {
                self.join_collective(call, communicator, root, None)
            }
        }
    }

    fn send(&self, call: CallId, communicator: u64, peer: u32, tag: i32) -> Half {
        let back = self.channel(self.view(call, communicator), peer, tag);
        let channel = back.map(|back| Channel {
            from: back.to,
            to: back.from,
            ..back
        });
        Half {
            channel,
            ..Half::at(call)
        }
    }

    fn post(&mut self, call: CallId, communicator: u64, wanted: Option<Wanted>) -> Pending {
        self.all.receives.push(Half::at(call));
        Pending::Receive(
            self.all.receives.len() - 1,
            self.view(call, communicator),
            wanted,
        )
    }

    fn join_collective(
        &mut self,
        call: CallId,
        handle: u64,
        root: Option<u32>,
        request: Option<u64>,
    ) {
        // A call that makes a communicator may be a collective of that very one.
        let view = match self.meaning(call).collective() {
            Some(Collective::MakeCommunicator) => {
                self.handles.at(handle, self.calls[call as usize].end)
            }
            _ => self.view(call, handle),
        };
        let Some(view @ View { communicator, .. }) = view else {
            self.all.stray_parts += 1;
            return;
        };
        let so_far = self.collectives_so_far.entry(communicator).or_default();
        let number = std::mem::replace(so_far, *so_far + 1);
        self.expect(
            call,
            request,
            Pending::Collective {
                communicator,
                number,
            },
        );
        let root = root.and_then(|root| self.communicators.world_rank(view, root));
        let gatherings = self.all.collectives.entry(communicator).or_default();
        if number == gatherings.len() {
            let parts = Vec::new();
            gatherings.push(Gathering { root, parts });
        }
        let (gathering, end) = (&mut gatherings[number], request.is_none().then_some(call));
        gathering.root = gathering.root.or(root);
        gathering.parts.push(Part { call, end });
    }

    fn expect(&mut self, call: CallId, request: Option<u64>, pending: Pending) {
        let earlier = request.and_then(|request| self.requests.insert(request, (call, pending)));
        if let Some((_, earlier)) = earlier {
            self.end(earlier, None, None);
        }
    }

    fn end_request(&mut self, request: u64, call: Option<CallId>, status: Option<Envelope>) {
        if let Some((_, pending)) = self.requests.remove(&request) {
            self.end(pending, call, status);
        }
    }

    /// Without a `call`, the program never learns that the operation has ended.
    fn end(&mut self, pending: Pending, call: Option<CallId>, status: Option<Envelope>) {
        let receive = match pending {
            Pending::Send(send) => return self.all.sends[send].end = call,
            Pending::Collective {
                communicator,
                number,
            } => {
                let gatherings = self.all.collectives.entry(communicator).or_default();
                // Ranks are added one after another, so the last part is ours.
                if let Some(part) = gatherings[number].parts.last_mut() {
                    part.end = call;
                }
                return;
            }
            Pending::Several(all) => {
                return all.into_iter().for_each(|one| self.end(one, call, None));
            }
            Pending::Read(started) => {
                return self.count_bytes(started, 0, status.map_or(0, |read| read.bytes));
            }
            Pending::Fetch(receive) => receive,
            Pending::Receive(receive, view, wanted) => {
                self.identify(receive, view, wanted, status);
                receive
            }
        };
        self.all.receives[receive].end = call;
        if let (Some(call), Some(bytes)) = (call, self.all.receives[receive].bytes) {
            self.count_bytes(call, 0, bytes);
        }
    }

    fn identify(
        &mut self,
        receive: usize,
        view: Option<View>,
        wanted: Option<Wanted>,
        status: Option<Envelope>,
    ) {
        let is_stated = wanted.is_some();
        let Wanted { peer, tag } = wanted.unwrap_or_default();
        let known = status.map(|from| (from.peer, from.tag)).or(peer.zip(tag));
        if let Some((peer, tag)) = known {
            self.all.receives[receive].channel = self.channel(view, peer, tag);
            self.all.receives[receive].bytes = status.map(|from| from.bytes);
        } else if let Some(view) = view {
            let from = peer.and_then(|peer| self.communicators.world_rank(view, peer));
            let to = self.rank;
            self.all.vague.push(Vague {
                receive,
                to,
                view,
                from,
                tag,
                is_stated,
            });
        }
    }

    fn meaning(&self, call: CallId) -> Function {
        self.meanings[self.calls[call as usize].site as usize]
    }

    fn view(&self, call: CallId, handle: u64) -> Option<View> {
        self.handles.at(handle, self.calls[call as usize].start)
    }

    /// From the peer to this rank.
    fn channel(&self, view: Option<View>, peer: u32, tag: i32) -> Option<Channel> {
        Some(Channel {
            from: self.communicators.world_rank(view?, peer)?,
            to: self.rank,
            communicator: view?.communicator,
            tag,
        })
    }

    fn count_bytes(&mut self, call: CallId, sent: u64, received: u64) {
        let call = &mut self.calls[call as usize];
        call.sent = call.sent.saturating_add(sent);
        call.received = call.received.saturating_add(received);
    }
}
