//! A thread's events. A request has the number of its message or collective, and a kind.

use anyhow::Result;
use caliper_data::mpi::Collective;

use super::definitions::{Definitions, Parameter};
use super::encoding::Field::{self, Byte, Number, Undefined};
use super::encoding::{Kind, Records};
use crate::export::timeline::{Act, Event};
use crate::trace::{Message, Part};

const ENTER: Kind = Kind::Bare(12);
const LEAVE: Kind = Kind::Bare(13);
const SEND: Kind = Kind::Sized(14);
const ISEND: Kind = Kind::Sized(15);
const ISEND_COMPLETE: Kind = Kind::Bare(16);
const IRECV_REQUEST: Kind = Kind::Bare(17);
const RECV: Kind = Kind::Sized(18);
const IRECV: Kind = Kind::Sized(19);
const COLLECTIVE_BEGIN: Kind = Kind::Sized(22);
const COLLECTIVE_END: Kind = Kind::Sized(23);
const PARAMETER: Kind = Kind::Sized(33);
const COLLECTIVE_REQUEST: Kind = Kind::Sized(85);
const COLLECTIVE_COMPLETE: Kind = Kind::Sized(86);

/// The roots that the root's own group names in an intercommunicator.
const ROOT_SELF: Field = Number(0xffff_fffe);
const ROOT_THIS_GROUP: Field = Number(0xffff_fffd);

enum Request {
    Send,
    Receive,
    Collective,
}

impl Request {
    fn of(self, number: usize) -> Field<'static> {
        Field::index(3 * number + self as usize)
    }
}

pub fn write(file: &mut Records, defined: &Definitions, time: u64, event: Event) -> Result<()> {
    let messages = &defined.trace.messages;
    let mut add = |kind, fields: &[Field]| file.event(time, kind, fields);
    let envelope = |message: &Message, peer, request| {
        let peer = defined.rank_in(message.communicator, peer);
        let (communicator, tag) = (message.communicator, message.tag.unsigned_abs());
        [
            peer,
            Number(communicator.into()),
            Number(tag.into()),
            Number(message.bytes),
            request,
        ]
    };
    let parameter = |name: Parameter, value: u64| [Number(name as u64), Number(value)];
    match event {
        Event::TaskRuns(piece) => {
            let piece = &defined.tasks.pieces[piece];
            let (_, task) = defined.tasks.describe(piece);
            let earlier = piece.incoming.iter().map(|&(_, earlier)| earlier.into());
            [
                (Parameter::Runs, piece.task.into()),
                (Parameter::Priority, task.priority as u64),
            ]
            .into_iter()
            .chain(task.iteration.map(|tag| (Parameter::Iteration, tag)))
            .chain(earlier.map(|task| (Parameter::Predecessor, task)))
            .try_for_each(|(name, value)| add(PARAMETER, &parameter(name, value)))
        }
        Event::TaskStops(piece) => {
            let task = defined.tasks.pieces[piece].task;
            add(PARAMETER, &parameter(Parameter::Stops, task.into()))
        }
        Event::Enter(subject) => add(ENTER, &[defined.region(subject)]),
        Event::Leave(subject) => add(LEAVE, &[defined.region(subject)]),
        Event::Act(Act::Send(number)) => {
            let message = &messages[number];
            let fields = envelope(message, message.to, Request::Send.of(number));
            // A request that never completes would look like a damaged trace.
            let is_later = |end| end != message.send && defined.trace.call(end).has_returned();
            match message.send_end.is_some_and(is_later) {
                true => add(ISEND, &fields),
                false => add(SEND, &fields[..4]),
            }
        }
        Event::Act(Act::SendEnd(number)) => add(ISEND_COMPLETE, &[Request::Send.of(number)]),
        Event::Act(Act::Post(number)) => add(IRECV_REQUEST, &[Request::Receive.of(number)]),
        Event::Act(Act::Receive(number)) => {
            let message = &messages[number];
            let fields = envelope(message, message.from, Request::Receive.of(number));
            match message.claim != message.receive {
                true => add(IRECV, &fields),
                false => add(RECV, &fields[..4]),
            }
        }
        Event::Act(Act::Join(number, _) | Act::Finish(number, _)) if !defined.is_whole[number] => {
            Ok(())
        }
        Event::Act(Act::Join(number, part)) => match is_blocking(part) {
            true => add(COLLECTIVE_BEGIN, &[]),
            false => add(COLLECTIVE_REQUEST, &[Request::Collective.of(number)]),
        },
        Event::Act(Act::Finish(number, part)) => {
            let fields = collective_fields(defined, number, part);
            match is_blocking(part) {
                true => add(COLLECTIVE_END, &fields[..5]),
                false => add(COLLECTIVE_COMPLETE, &fields),
            }
        }
    }
}

fn is_blocking(part: Part) -> bool {
    part.end == Some(part.call)
}

fn collective_fields(defined: &Definitions, number: usize, part: Part) -> [Field<'static>; 6] {
    let trace = defined.trace;
    let (collective, call) = (&trace.collectives[number], trace.call(part.call));
    let communicator = &trace.communicators[collective.communicator as usize];
    let own = trace.rank_of(part.call);
    let root = |root| match communicator.is_inter() {
        true if root == own => ROOT_SELF,
        true if communicator.group_of(root) == communicator.group_of(own) => ROOT_THIS_GROUP,
        _ => defined.rank_in(collective.communicator, root),
    };
    [
        Byte(operation(trace.site(part.call).meaning.collective())),
        Number(collective.communicator.into()),
        collective.root.map_or(Undefined, root),
        Number(call.sent),
        Number(call.received),
        Request::Collective.of(number),
    ]
}

/// OTF2's number for it.
fn operation(collective: Option<Collective>) -> u8 {
    match collective {
        Some(Collective::Barrier) => 0,
        Some(Collective::Bcast) => 1,
        Some(Collective::Gather) => 2,
        Some(Collective::Gatherv) => 3,
        Some(Collective::Scatter) => 4,
        Some(Collective::Scatterv) => 5,
        Some(Collective::Allgather) => 6,
        Some(Collective::Allgatherv) => 7,
        Some(Collective::Alltoall) => 8,
        Some(Collective::Alltoallv) => 9,
        Some(Collective::Alltoallw) => 10,
        Some(Collective::Allreduce) => 11,
        Some(Collective::Reduce) => 12,
        Some(Collective::ReduceScatter) => 13,
        Some(Collective::Scan) => 14,
        Some(Collective::Exscan) => 15,
        Some(Collective::ReduceScatterBlock) => 16,
        Some(Collective::MakeCommunicator | Collective::OnWindowOrFile) | None => 17,
    }
}
