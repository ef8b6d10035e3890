//! One rank's task records. They stay encoded as in the file, since they fill most of its memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use caliper_data::trace::{self as format, Events, JOINED_TYPE, Record, SPAWNED_TYPE, TaskRecord};
use foldhash::HashMap;

use crate::trace::Time;

/// As in rayon.
const MAX_POOL: u32 = 1 << 16;

#[derive(Default)]
pub struct TaskLog {
    /// By thread.
    streams: Vec<Stream>,
    pub(super) types: Vec<String>,
    type_numbers: HashMap<String, u32>,
    pub(super) creations: usize,
    pub(super) starts: usize,
    pub(super) largest_pool: u32,
}

/// One thread's records, in order of time.
struct Stream {
    thread: u32,
    first: Time,
    last: Time,
    bytes: Vec<u8>,
}

pub(super) struct Event {
    pub time: Time,
    pub thread: u32,
    /// Never a `Type`: the kind of a `Create` indexes [`TaskLog::types`].
    pub record: TaskRecord,
}

/// What one thread's later records refer to.
#[derive(Default)]
pub struct ThreadTasks {
    types: Vec<String>,
    /// By the thread's type and the path that created the task.
    kinds: HashMap<(u32, usize), u32>,
    pub has_any: bool,
}

impl TaskLog {
    pub fn is_empty(&self) -> bool {
        self.starts == 0
    }

    /// `region` is the thread's path, by any number, and its name. `None` if the record refers to
    /// nothing.
    pub fn add(
        &mut self,
        mut record: TaskRecord,
        (thread, time): (u32, Time),
        region: (usize, Option<&str>),
        known: &mut ThreadTasks,
    ) -> Option<()> {
        known.has_any = true;
        match &mut record {
            TaskRecord::Type(name) => {
                known.types.push(std::mem::take(name));
                return Some(());
            }
            TaskRecord::Pool(workers) => {
                self.largest_pool = self.largest_pool.max((*workers).min(MAX_POOL));
                return Some(());
            }
            TaskRecord::Create { kind, .. } => {
                let name = known.types.get(*kind as usize)?;
                let number = || self.type_number(type_name(name, region.1));
                *kind = *known.kinds.entry((*kind, region.0)).or_insert_with(number);
                self.creations += 1;
            }
            TaskRecord::Start { .. } => self.starts += 1,
            _ => {}
        }
        if self.streams.last().is_none_or(|last| last.thread != thread) {
            self.streams.push(Stream::new(thread, time));
        }
        self.streams.last_mut()?.push(time, record);
        Some(())
    }

    /// `shift` must keep the order of times.
    pub fn shift(&mut self, shift: impl Fn(Time) -> Time) {
        for stream in &mut self.streams {
            let mut shifted = Stream::new(stream.thread, shift(stream.first));
            for event in stream.events() {
                shifted.push(shift(event.time), event.record);
            }
            *stream = shifted;
        }
    }

    /// Those of all threads, in order of time. Of one time, a thread's events stay together.
    pub(super) fn events(&self) -> impl Iterator<Item = Event> {
        let streams = self.streams.iter().map(|stream| stream.events().peekable());
        let mut streams: Vec<_> = streams.collect();
        let turns = self.streams.iter().enumerate();
        let mut turns: BinaryHeap<_> = turns.map(|(at, it)| Reverse((it.first, at))).collect();
        std::iter::from_fn(move || {
            let mut turn = turns.peek_mut()?;
            let stream = &mut streams[turn.0.1];
            let event = stream.next();
            match stream.peek() {
                Some(next) => turn.0.0 = next.time,
                None => drop(PeekMut::pop(turn)),
            }
            event
        })
    }

    fn type_number(&mut self, name: String) -> u32 {
        *self.type_numbers.entry(name).or_insert_with_key(|name| {
            self.types.push(name.clone());
            self.types.len() as u32 - 1
        })
    }
}

impl Stream {
    fn new(thread: u32, first: Time) -> Self {
        Self {
            thread,
            first,
            last: first,
            bytes: Vec::new(),
        }
    }

    fn push(&mut self, time: Time, record: TaskRecord) {
        if let Some(bytes) = record.encode(&mut [0; TaskRecord::MAX_BYTES]) {
            let elapsed = (time - self.last).max(0);
            self.last += elapsed;
            format::Event::Record(bytes).write(elapsed as u64, |byte| self.bytes.push(byte));
        }
    }

    fn events(&self) -> impl Iterator<Item = Event> {
        let (thread, mut time) = (self.thread, self.first);
        Events(&self.bytes).filter_map(move |(elapsed, event)| {
            time += elapsed as Time;
            let format::Event::Record(bytes) = event else {
                return None;
            };
            match Record::decode(bytes)? {
                Record::Task(record) => Some(Event {
                    time,
                    thread,
                    record,
                }),
                _ => None,
            }
        })
    }
}

/// Unnamed tasks of different regions have nothing in common, so each region's are a type.
fn type_name(name: &str, region: Option<&str>) -> String {
    match (name, region) {
        (JOINED_TYPE | SPAWNED_TYPE, Some(region)) => format!("{name} in {region}"),
        _ => name.to_owned(),
    }
}
