//! Each thread's regions, calls and waits as nested slices, with what the calls communicate.

use std::ops::Range;

use crate::progress::Progress;

use super::tasks::Tasks;
use crate::trace::{CallId, Part, PathId, StepKind, Thread, Time, Trace};

/// The name of a [`Subject::Wait`].
pub const WAIT: &str = "<wait>";

/// What a thread is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    /// `is_visit` is false if the thread only works on behalf of the region.
    Region {
        path: PathId,
        is_visit: bool,
    },
    Call(CallId),
    /// Blocked on other threads' work.
    Wait,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    pub time: Range<Time>,
    pub subject: Subject,
    /// Tells a region of no length at the end of its caller from one just after it.
    depth: u32,
}

/// A call's share in a message or a collective, which it names by position in the trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    /// Only where another call receives.
    Post(usize),
    Send(usize),
    Join(usize, Part),
    /// Only where another call sent.
    SendEnd(usize),
    Receive(usize),
    Finish(usize, Part),
}

impl Act {
    fn is_at_start(self) -> bool {
        matches!(self, Self::Post(_) | Self::Send(_) | Self::Join(..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Enter(Subject),
    Act(Act),
    Leave(Subject),
    /// Positions in [`Tasks::pieces`].
    TaskRuns(usize),
    TaskStops(usize),
}

pub struct Timeline<'a> {
    pub trace: &'a Trace,
    pub tasks: Tasks,
    /// By call.
    acts: Vec<(CallId, Act)>,
    progress: &'a dyn Progress,
}

impl<'a> Timeline<'a> {
    pub fn new(trace: &'a Trace, progress: &'a dyn Progress) -> Self {
        progress.stage("Exporting", trace.threads.len() as u64);
        let mut acts = Vec::new();
        for (number, message) in trace.messages.iter().enumerate() {
            if message.claim != message.receive {
                acts.push((message.claim, Act::Post(number)));
            }
            acts.push((message.send, Act::Send(number)));
            let end = message.send_end.filter(|&end| end != message.send);
            acts.extend(end.map(|end| (end, Act::SendEnd(number))));
            acts.push((message.receive, Act::Receive(number)));
        }
        for (number, collective) in trace.collectives.iter().enumerate() {
            for &part in &collective.parts {
                acts.push((part.call, Act::Join(number, part)));
                acts.extend(part.end.map(|end| (end, Act::Finish(number, part))));
            }
        }
        acts.retain(|&(call, act)| act.is_at_start() || trace.call(call).has_returned());
        acts.sort_by_key(|&(call, _)| call);
        Self {
            trace,
            tasks: Tasks::new(trace),
            acts,
            progress,
        }
    }

    pub fn acts(&self, call: CallId) -> impl Iterator<Item = Act> + Clone {
        let first = self.acts.partition_point(|&(other, _)| other < call);
        let own = self.acts[first..].iter();
        own.map_while(move |&(other, act)| (other == call).then_some(act))
    }

    /// The collective that a call begins.
    pub fn collective(&self, call: CallId) -> Option<usize> {
        self.acts(call).find_map(|act| match act {
            Act::Join(collective, _) => Some(collective),
            _ => None,
        })
    }

    /// In order of their starts, outer ones first. They never partly overlap.
    pub fn slices(&self, thread: &Thread) -> Vec<Slice> {
        let mut slices = self.regions(thread);
        let leaf = |time, subject| Slice {
            time,
            subject,
            depth: u32::MAX,
        };
        slices.extend(thread.calls.clone().map(|number| {
            let call = &self.trace.calls[number];
            leaf(call.start..call.end, Subject::Call(number as CallId))
        }));
        let waits = thread.steps.windows(2);
        let waits = waits.filter(|pair| pair[0].kind == StepKind::Wait);
        slices.extend(waits.map(|pair| leaf(pair[0].time..pair[1].time, Subject::Wait)));
        slices.retain(|slice| slice.subject != Subject::Wait || !slice.time.is_empty());
        slices.sort_by_key(|slice| slice.time.start);

        // A call lasts at least a nanosecond, so with a coarse clock it may outlast its region.
        let mut open: Vec<Slice> = Vec::new();
        for slice in &mut slices {
            slice.time = slice.time.start.max(0)..slice.time.end.max(0);
            while open.pop_if(|outer| outer.is_over_before(slice)).is_some() {}
            if let Some(outer) = open.last() {
                slice.time.end = slice.time.end.min(outer.time.end);
            }
            open.push(slice.clone());
        }
        self.progress.advance(1);
        slices
    }

    /// The events and tasks of the thread at this position, in order of time.
    pub fn events_and_tasks(&self, thread: usize) -> impl Iterator<Item = (Time, Event)> {
        let tasks = self.tasks.on_thread(thread).flat_map(|piece| {
            let Range { start, end } = self.tasks.pieces[piece].time;
            [
                (start, Event::TaskRuns(piece)),
                (end, Event::TaskStops(piece)),
            ]
        });
        let mut tasks = tasks.peekable();
        let mut others = self.events(&self.trace.threads[thread]).peekable();
        std::iter::from_fn(move || {
            let next = others.peek().map_or(Time::MAX, |&(time, _)| time);
            let is_due = |&(time, event): &(Time, Event)| {
                time < next || (time == next && matches!(event, Event::TaskStops(_)))
            };
            tasks.next_if(is_due).or_else(|| others.next())
        })
    }

    /// In order of time. Whatever is entered is left.
    fn events(&self, thread: &Thread) -> impl Iterator<Item = (Time, Event)> {
        let mut slices = self.slices(thread).into_iter().peekable();
        let mut open: Vec<Slice> = Vec::new();
        let edges = std::iter::from_fn(move || {
            let next = slices.peek();
            if let Some(over) = open.pop_if(|outer| next.is_none_or(|it| outer.is_over_before(it)))
            {
                return Some((over.time.end, over.subject, false));
            }
            let slice = slices.next()?;
            open.push(slice.clone());
            Some((slice.time.start, slice.subject, true))
        });
        edges.flat_map(move |(time, subject, is_start)| {
            let acts = match subject {
                Subject::Call(call) => Some(self.acts(call)),
                _ => None,
            };
            let acts = acts.into_iter().flatten();
            let acts = acts.filter(move |act| act.is_at_start() == is_start);
            let enter = is_start.then_some(Event::Enter(subject));
            let leave = (!is_start).then_some(Event::Leave(subject));
            let events = enter.into_iter().chain(acts.map(Event::Act)).chain(leave);
            events.map(move |event| (time, event))
        })
    }

    /// Without the regions of MPI calls: the calls stand for those, even where a filter removed them.
    fn regions(&self, thread: &Thread) -> Vec<Slice> {
        let trace = self.trace;
        let mut calls = trace.calls[thread.calls.clone()].iter().peekable();
        let mut regions = Vec::new();
        for span in thread.spans(&trace.tree) {
            while calls.next_if(|call| call.start < span.time.start).is_some() {}
            let is_call = calls.peek().is_some_and(|call| {
                let function = &trace.sites[call.site as usize].function;
                call.start <= span.time.end && function == trace.tree.name(span.path as usize)
            });
            if !is_call {
                let (path, is_visit) = (span.path, span.is_visit);
                regions.push(Slice {
                    time: span.time,
                    subject: Subject::Region { path, is_visit },
                    depth: span.depth,
                });
            }
        }
        regions
    }
}

impl Slice {
    fn is_over_before(&self, next: &Self) -> bool {
        let may_be_inside = next.time.is_empty() && next.depth > self.depth;
        self.time.end < next.time.start || (self.time.end == next.time.start && !may_be_inside)
    }
}

/// One value for each path and each call site, so that no name is escaped twice.
pub struct Labels<'a, T> {
    trace: &'a Trace,
    regions: Vec<T>,
    sites: Vec<T>,
    wait: T,
}

/// What [`Labels`] are made from.
pub struct Label<'a> {
    pub name: &'a str,
    /// The file and line of a region's annotation, or of a call.
    pub source: Option<(&'a str, u32)>,
    pub is_call: bool,
}

impl Label<'_> {
    /// `src/main.rs:12`.
    pub fn line(&self) -> Option<String> {
        self.source.map(|(file, line)| format!("{file}:{line}"))
    }
}

impl<'a, T> Labels<'a, T> {
    pub fn new(trace: &'a Trace, mut make: impl FnMut(Label<'a>) -> T) -> Self {
        let mut make = |name, source: Option<&'a caliper_data::profile::Source>, is_call| {
            make(Label {
                name,
                source: source.map(|source| (source.file.as_str(), source.line)),
                is_call,
            })
        };
        let tree = &trace.tree;
        let sites = trace.sites.iter().map(|site| {
            let source = site.caller().and_then(|frame| frame.source.as_ref());
            make(site.function.as_str(), source, true)
        });
        Self {
            trace,
            sites: sites.collect(),
            regions: (0..tree.len())
                .map(|path| make(tree.name(path), tree.source(path), false))
                .collect(),
            wait: make(WAIT, None, false),
        }
    }

    pub fn of(&self, subject: Subject) -> &T {
        match subject {
            Subject::Region { path, .. } => &self.regions[path as usize],
            Subject::Call(call) => &self.sites[self.trace.call(call).site as usize],
            Subject::Wait => &self.wait,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::fixture::{Script, complete, envelope, post, send};
    use crate::trace::tests::loaded;

    /// Each event of a thread, after its microseconds.
    fn told(job: &[Script], thread: usize) -> String {
        let (trace, progress) = (loaded(job), ());
        let names = Labels::new(&trace, |label| label.name);
        let timeline = Timeline::new(&trace, &progress);
        let tell = |(time, event): (Time, Event)| match event {
            Event::Enter(subject) => format!("{} {}(", time / 1000, names.of(subject)),
            Event::Act(act) => format!("{} {act:?}", time / 1000),
            _ => format!("){}", time / 1000),
        };
        let events = timeline.events(&trace.threads[thread]);
        events.map(tell).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_message_leaves_at_the_start_of_a_call_and_arrives_at_the_end_of_one() {
        let mut job = Script::job(2);
        job[0].until(5).call("MPI_Isend", 6, &[send(1, 8, Some(1))]);
        job[0].call("MPI_Wait", 7, &[complete(1, None)]);
        job[1].call("MPI_Irecv", 1, &[post(1)]);
        job[1].call("MPI_Wait", 9, &[complete(1, Some(envelope(0, 8)))]);
        assert_eq!(
            told(&job, 0),
            "0 main( 5 MPI_Isend( 5 Send(0) )6 6 MPI_Wait( 7 SendEnd(0) )7 )7"
        );
        assert_eq!(
            told(&job, 1),
            "0 main( 0 MPI_Irecv( 0 Post(0) )1 1 MPI_Wait( 9 Receive(0) )9 )9"
        );
    }

    #[test]
    fn regions_of_no_length_and_waits_stay_in_their_callers() {
        let mut job = Script::job(1);
        job[0].enter("a").work("first", 0).work(WAIT, 3);
        job[0].work("last", 3).leave().work("b", 3).until(4).leave();
        assert_eq!(
            told(&job, 0),
            "0 main( 0 a( 0 first( )0 0 <wait>( )3 3 last( )3 )3 3 b( )3 )4"
        );
    }
}
