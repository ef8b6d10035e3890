//! Chrome's trace event JSON, as Perfetto reads it: one event on each line.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::ops::Range;

use serde_json::json;

use super::CREATOR;
use super::tasks::Piece;
use super::timeline::{Act, Labels, Slice, Subject, Timeline};
use crate::trace::{CallId, Time};

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    let trace = timeline.trace;
    let about = json!({"creator": CREATOR, "command": trace.command, "notes": trace.notes});
    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    let mut writer = Writer {
        out,
        timeline,
        labels: Labels::new(trace, |label| Quoted {
            name: quoted(label.name),
            source: label.line().map(|line| quoted(&line)),
        }),
        place: String::new(),
        separator: "",
    };
    for rank in &trace.ranks {
        for index in rank.threads.clone() {
            // As in Linux, threads are numbered across processes, a process has the number of its
            // first thread, and 0 is taken.
            writer.place = format!(r#""pid":{},"tid":{}"#, rank.threads.start + 1, index + 1);
            if index == rank.threads.start {
                let name = format!("rank {} on {}", rank.rank, rank.host);
                writer.name("process", &name, rank.rank)?;
            }
            let thread = &trace.threads[index];
            writer.name(
                "thread",
                &format!("thread {}", thread.number),
                thread.number,
            )?;
            for slice in timeline.slices(thread) {
                writer.slice(slice)?;
            }
            let pieces = &timeline.tasks.pieces[timeline.tasks.on_thread(index)];
            if !pieces.is_empty() {
                let (process, track) = (rank.threads.start + 1, trace.threads.len() + index + 1);
                writer.place = format!(r#""pid":{process},"tid":{track}"#);
                let name = format!("thread {} tasks", thread.number);
                writer.name("thread", &name, thread.number)?;
                pieces.iter().try_for_each(|piece| writer.task(piece))?;
            }
        }
    }
    writeln!(writer.out, "\n],\"otherData\":{about}}}")
}

/// With no more escapes than JSON needs: Perfetto shows `\u003c` as it stands.
fn quoted(text: &str) -> String {
    json!(text).to_string()
}

struct Quoted {
    name: String,
    source: Option<String>,
}

struct Microseconds(Time);

impl Display for Microseconds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    timeline: &'a Timeline<'a>,
    labels: Labels<'a, Quoted>,
    /// The fields that name the current thread.
    place: String,
    separator: &'static str,
}

impl Writer<'_> {
    /// Leaves the event open for more fields.
    fn begin(&mut self, phase: char) -> io::Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",");
        write!(self.out, "{separator}\n{{\"ph\":\"{phase}\",{}", self.place)
    }

    fn begin_slice(&mut self, category: &str, time: &Range<Time>) -> io::Result<()> {
        self.begin('X')?;
        let (start, length) = (
            Microseconds(time.start),
            Microseconds(time.end - time.start),
        );
        write!(
            self.out,
            r#","ts":{start},"dur":{length},"cat":"{category}""#
        )
    }

    fn name(&mut self, kind: &str, name: &str, order: u32) -> io::Result<()> {
        let name = quoted(name);
        self.begin('M')?;
        write!(
            self.out,
            r#","name":"{kind}_name","args":{{"name":{name}}}}}"#
        )?;
        self.begin('M')?;
        write!(
            self.out,
            r#","name":"{kind}_sort_index","args":{{"sort_index":{order}}}}}"#
        )
    }

    fn slice(&mut self, Slice { time, subject, .. }: Slice) -> io::Result<()> {
        let category = match subject {
            Subject::Region { is_visit: true, .. } => "region",
            Subject::Region { .. } => "context",
            Subject::Call(_) => "mpi",
            Subject::Wait => "wait",
        };
        self.begin_slice(category, &time)?;
        let Quoted { name, source } = self.labels.of(subject);
        write!(self.out, r#","name":{name},"args":{{"#)?;
        if let Some(source) = source {
            write!(self.out, r#""source":{source}"#)?;
        }
        let Subject::Call(call) = subject else {
            return write!(self.out, "}}}}");
        };
        if source.is_some() {
            write!(self.out, ",")?;
        }
        self.call_arguments(call)?;
        write!(self.out, "}}}}")?;
        self.messages(call, &time)
    }

    fn task(&mut self, piece: &Piece) -> io::Result<()> {
        let (name, task) = self.timeline.tasks.describe(piece);
        self.begin_slice("task", &piece.time)?;
        let (name, id, priority) = (quoted(name), piece.task, task.priority);
        write!(
            self.out,
            r#","name":{name},"args":{{"task":{id},"priority":{priority}"#
        )?;
        if let Some(iteration) = task.iteration {
            write!(self.out, r#","iteration":{iteration}"#)?;
        }
        write!(self.out, "}}}}")?;
        let heads = piece.incoming.iter().map(|&(number, _)| ('f', number));
        let heads = heads.map(|arrow| (arrow, piece.time.start, r#","bp":"e""#));
        let tails = piece.outgoing.iter();
        let tails = tails.map(|&number| (('s', number), piece.time.end - 1, ""));
        for ((phase, number), time, binding) in heads.chain(tails) {
            // Messages have the first numbers.
            let (time, id) = (
                Microseconds(time),
                self.timeline.trace.messages.len() + number,
            );
            self.begin(phase)?;
            write!(
                self.out,
                r#","ts":{time},"cat":"dependency","name":"dependency","id":{id}{binding}}}"#
            )?;
        }
        Ok(())
    }

    fn call_arguments(&mut self, id: CallId) -> io::Result<()> {
        let trace = self.timeline.trace;
        let (sent, received) = (trace.call(id).sent, trace.call(id).received);
        write!(self.out, r#""sent":{sent},"received":{received}"#)?;
        if !trace.call(id).has_returned() {
            write!(self.out, r#","returned":false"#)?;
        }
        if let Some(number) = self.timeline.collective(id) {
            let collective = &trace.collectives[number];
            let name = &trace.communicators[collective.communicator as usize].name;
            write!(
                self.out,
                r#","collective":{number},"communicator":"{name}""#
            )?;
            if let Some(root) = collective.root {
                write!(self.out, r#","root":{root}"#)?;
            }
        }
        Ok(())
    }

    /// Perfetto draws an arrow from the slice that starts first, which would reverse every message
    /// of a late sender. So arrows end on a slice of their own, in the call's last nanosecond.
    fn messages(&mut self, call: CallId, time: &Range<Time>) -> io::Result<()> {
        let acts = self.timeline.acts(call);
        for act in acts.clone() {
            if let Act::Send(message) = act {
                self.arrow_end('s', message, time.start)?;
            }
        }
        let mut received = acts.filter_map(|act| match act {
            Act::Receive(message) => Some(message),
            _ => None,
        });
        if received.clone().next().is_none() {
            return Ok(());
        }
        let arrival = time.start.max(time.end - 1)..time.end;
        self.begin_slice("arrival", &arrival)?;
        write!(self.out, r#","name":"arrival","args":{{"messages":["#)?;
        for (index, message) in received.clone().enumerate() {
            self.out.write_all(if index == 0 { b"" } else { b"," })?;
            self.describe(message)?;
        }
        write!(self.out, "]}}}}")?;
        received.try_for_each(|message| self.arrow_end('f', message, arrival.start))
    }

    /// Not on the arrow, whose arguments Perfetto drops.
    fn describe(&mut self, number: usize) -> io::Result<()> {
        let trace = self.timeline.trace;
        let message = &trace.messages[number];
        write!(
            self.out,
            r#"{{"id":{number},"from":{},"to":{},"tag":{},"bytes":{},"communicator":"{}"}}"#,
            message.from,
            message.to,
            message.tag,
            message.bytes,
            trace.communicators[message.communicator as usize].name
        )
    }

    fn arrow_end(&mut self, phase: char, number: usize, time: Time) -> io::Result<()> {
        self.begin(phase)?;
        let time = Microseconds(time);
        let binding = if phase == 'f' { r#","bp":"e""# } else { "" };
        write!(
            self.out,
            r#","ts":{time},"cat":"message","name":"message","id":{number}{binding}}}"#
        )
    }
}
