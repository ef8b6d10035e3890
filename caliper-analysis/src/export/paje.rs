//! The Paje format: a header that declares kinds of lines, then all threads' events in order of time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use caliper_data::text::printable;

use super::CREATOR;
use super::timeline::{Act, Event, Labels, Subject, Timeline};
use crate::trace::Time;

/// The number that starts a line, its meaning, and its fields. Those after the standard's are ours.
const LINES: [(u8, &str, &str); 13] = [
    (0, "DefineContainerType", "Alias Type Name"),
    (1, "DefineStateType", "Alias Type Name"),
    (
        2,
        "DefineLinkType",
        "Alias Type StartContainerType EndContainerType Name",
    ),
    (CREATE, "CreateContainer", "Time Alias Type Container Name"),
    (DESTROY, "DestroyContainer", "Time Type Name"),
    (REGION, "PushState", "Time Container Type Value Source"),
    (
        CALL,
        "PushState",
        "Time Container Type Value Source Sent Received",
    ),
    (
        COLLECTIVE,
        "PushState",
        "Time Container Type Value Source Sent Received Collective Communicator Root",
    ),
    (LEAVE, "PopState", "Time Container Type"),
    (
        SEND,
        "StartLink",
        "Time Container Type Value StartContainer Key Size Tag",
    ),
    (
        RECEIVE,
        "EndLink",
        "Time Container Type Value EndContainer Key",
    ),
    (
        TASK,
        "PushState",
        "Time Container Type Value Task Priority Iteration",
    ),
    (
        DEPENDENCY,
        "StartLink",
        "Time Container Type Value StartContainer Key",
    ),
];
const CREATE: u8 = 3;
const DESTROY: u8 = 4;
const REGION: u8 = 5;
const CALL: u8 = 6;
const COLLECTIVE: u8 = 7;
const LEAVE: u8 = 8;
const SEND: u8 = 9;
const RECEIVE: u8 = 10;
const TASK: u8 = 11;
const DEPENDENCY: u8 = 12;

const TYPES: &str =
    "0 R 0 Rank\n0 T R Thread\n1 S T Region\n2 M 0 T T Message\n1 K T Task\n2 D 0 T T Dependency";
/// For a field with nothing to say: readers cannot parse an empty one.
const NOTHING: &str = "-";

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let trace = timeline.trace;
    write_header(out, timeline)?;
    let labels = Labels::new(trace, |label| {
        let source = label.line().unwrap_or_default();
        format!("{} {}", quoted(label.name), quoted(&source))
    });
    let threads = (0..trace.threads.len()).map(|it| timeline.events_and_tasks(it));
    let mut threads: Vec<_> = threads.map(Iterator::peekable).collect();
    let mut turns: BinaryHeap<_> = (0..threads.len()).map(|it| Reverse((0, it))).collect();
    let mut end = trace.time.end;
    while let Some(Reverse((now, thread))) = turns.pop() {
        while let Some((_, event)) = threads[thread].next_if(|&(time, _)| time <= now) {
            write_event(out, timeline, &labels, (Seconds(now), thread), event)?;
        }
        turns.extend(
            threads[thread]
                .peek()
                .map(|&(time, _)| Reverse((time, thread))),
        );
        end = end.max(now);
    }
    for rank in &trace.ranks {
        for thread in rank.threads.clone() {
            writeln!(out, "{DESTROY} {} T t{thread}", Seconds(end))?;
        }
        writeln!(out, "{DESTROY} {} R r{}", Seconds(end), rank.rank)?;
    }
    Ok(())
}

fn write_header(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let trace = timeline.trace;
    writeln!(out, "# {CREATOR}: {}", printable(&trace.command))?;
    for note in &trace.notes {
        writeln!(out, "# note: {}", printable(note))?;
    }
    for (number, meaning, fields) in LINES {
        writeln!(out, "%EventDef Paje{meaning} {number}")?;
        for field in fields.split(' ') {
            let kind = if field == "Time" { "date" } else { "string" };
            writeln!(out, "% {field} {kind}")?;
        }
        writeln!(out, "%EndEventDef")?;
    }
    writeln!(out, "{TYPES}")?;
    let start = Seconds(trace.time.start);
    for rank in &trace.ranks {
        let (name, threads) = (rank.rank, rank.threads.clone());
        let title = quoted(&format!("rank {name} on {}", rank.host));
        writeln!(out, "{CREATE} {start} r{name} R 0 {title}")?;
        for thread in threads {
            let number = trace.threads[thread].number;
            writeln!(
                out,
                "{CREATE} {start} t{thread} T r{name} \"rank {name} thread {number}\""
            )?;
        }
    }
    Ok(())
}

fn write_event(
    out: &mut dyn Write,
    timeline: &Timeline,
    labels: &Labels<String>,
    (time, thread): (Seconds, usize),
    event: Event,
) -> io::Result<()> {
    let trace = timeline.trace;
    let communicator = |number: u32| &trace.communicators[number as usize].name;
    match event {
        Event::Enter(subject @ Subject::Call(id)) => {
            let (label, call) = (labels.of(subject), trace.call(id));
            let collective = timeline.collective(id);
            let line = collective.map_or(CALL, |_| COLLECTIVE);
            write!(
                out,
                "{line} {time} t{thread} S {label} {} {}",
                call.sent, call.received
            )?;
            if let Some(number) = collective {
                let collective = &trace.collectives[number];
                let root = collective
                    .root
                    .map_or(NOTHING.to_owned(), |it| it.to_string());
                write!(
                    out,
                    " {number} \"{}\" {root}",
                    communicator(collective.communicator)
                )?;
            }
            writeln!(out)
        }
        Event::Enter(subject) => {
            writeln!(out, "{REGION} {time} t{thread} S {}", labels.of(subject))
        }
        Event::Leave(_) => writeln!(out, "{LEAVE} {time} t{thread} S"),
        Event::Act(Act::Send(number)) => {
            let message = &trace.messages[number];
            let (name, bytes, tag) = (
                communicator(message.communicator),
                message.bytes,
                message.tag,
            );
            writeln!(
                out,
                "{SEND} {time} 0 M \"{name}\" t{thread} {number} {bytes} {tag}"
            )
        }
        Event::Act(Act::Receive(number)) => {
            let name = communicator(trace.messages[number].communicator);
            writeln!(out, "{RECEIVE} {time} 0 M \"{name}\" t{thread} {number}")
        }
        Event::Act(_) => Ok(()),
        Event::TaskRuns(piece) => {
            let piece = &timeline.tasks.pieces[piece];
            let (name, task) = timeline.tasks.describe(piece);
            let (name, id, priority) = (quoted(name), piece.task, task.priority);
            let iteration = task
                .iteration
                .map_or(NOTHING.to_owned(), |it| it.to_string());
            writeln!(
                out,
                "{TASK} {time} t{thread} K {name} {id} {priority} {iteration}"
            )?;
            (piece.incoming.iter()).try_for_each(|(number, _)| {
                writeln!(out, "{RECEIVE} {time} 0 D dependency t{thread} d{number}")
            })
        }
        Event::TaskStops(piece) => {
            for number in &timeline.tasks.pieces[piece].outgoing {
                writeln!(
                    out,
                    "{DEPENDENCY} {time} 0 D dependency t{thread} d{number}"
                )?;
            }
            writeln!(out, "{LEAVE} {time} t{thread} K")
        }
    }
}

/// Paje has no escapes, so a quotation mark is spelled out like a control character.
fn quoted(text: &str) -> String {
    match text {
        "" => NOTHING.to_owned(),
        _ => format!("\"{}\"", printable(text).replace('"', r"\u{22}")),
    }
}

struct Seconds(Time);

impl Display for Seconds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const SECOND: Time = 1_000_000_000;
        write!(out, "{}.{:09}", self.0 / SECOND, self.0 % SECOND)
    }
}
