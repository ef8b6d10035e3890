//! One rank's task records, as its threads wrote them.

use std::ops::Range;

use caliper_data::trace::{JOINED_TYPE, SPAWNED_TYPE, TaskRecord};
use foldhash::HashMap;

use crate::trace::Time;

#[derive(Default)]
pub struct TaskLog {
    /// By thread, then by time.
    pub(super) events: Vec<Event>,
    pub(super) creations: Vec<Creation>,
    pub(super) predecessors: Vec<u64>,
    pub(super) types: Vec<String>,
    type_numbers: HashMap<String, u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub time: Time,
    pub thread: u32,
    pub action: Action,
}

/// As in [`TaskRecord`].
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Indexes [`TaskLog::creations`].
    Create(usize),
    Start(u64),
    Continue(u64),
    Wait(u64),
    Await(u64),
    Suspend(u64),
    End,
}

pub(super) struct Creation {
    pub task: u64,
    pub kind: u32,
    pub group: u64,
    pub priority: i64,
    pub iteration: Option<u64>,
    pub predecessors: Range<usize>,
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
        let is_start = |event: &Event| matches!(event.action, Action::Start(_));
        !self.events.iter().any(is_start)
    }

    /// `region` is the thread's path, by any number, and its name. `None` if the record refers to
    /// nothing.
    pub fn add(
        &mut self,
        record: TaskRecord,
        (thread, time): (u32, Time),
        region: (usize, Option<&str>),
        known: &mut ThreadTasks,
    ) -> Option<()> {
        known.has_any = true;
        let action = match record {
            TaskRecord::Type(name) => {
                known.types.push(name);
                return Some(());
            }
            TaskRecord::After { task } => {
                self.creations.last_mut()?.predecessors.end += 1;
                self.predecessors.push(task);
                return Some(());
            }
            TaskRecord::Create {
                task,
                kind,
                group,
                priority,
                iteration,
            } => {
                let name = known.types.get(kind as usize)?;
                let number = || self.type_number(type_name(name, region.1));
                let kind = *known.kinds.entry((kind, region.0)).or_insert_with(number);
                self.creations.push(Creation {
                    task,
                    kind,
                    group,
                    priority,
                    iteration,
                    predecessors: self.predecessors.len()..self.predecessors.len(),
                });
                Action::Create(self.creations.len() - 1)
            }
            TaskRecord::Start { task } => Action::Start(task),
            TaskRecord::Continue { group } => Action::Continue(group),
            TaskRecord::Wait { group } => Action::Wait(group),
            TaskRecord::Await { task } => Action::Await(task),
            TaskRecord::Suspend { group } => Action::Suspend(group),
            TaskRecord::End => Action::End,
        };
        self.events.push(Event {
            time,
            thread,
            action,
        });
        Some(())
    }

    /// `shift` must keep the order of times.
    pub fn shift(&mut self, shift: impl Fn(Time) -> Time) {
        for event in &mut self.events {
            event.time = shift(event.time);
        }
    }

    fn type_number(&mut self, name: String) -> u32 {
        *self.type_numbers.entry(name).or_insert_with_key(|name| {
            self.types.push(name.clone());
            self.types.len() as u32 - 1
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
