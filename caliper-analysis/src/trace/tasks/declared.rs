//! The tasks that started, and the edges that were declared between them.

use caliper_data::trace::TaskRecord;
use foldhash::{HashMap, HashSet};

use super::log::Event;
use super::uses::Uses;
use super::{Task, TaskGraph, TaskId};

/// Returns the tasks by their numbers in the trace.
pub fn add_tasks<I>(graph: &mut TaskGraph, events: impl Fn() -> I) -> HashMap<u64, TaskId>
where
    I: Iterator<Item = Event>,
{
    let started = events().filter_map(|event| match event.record {
        TaskRecord::Start { task } => Some(task),
        _ => None,
    });
    let mut started: HashSet<u64> = started.collect();
    let mut numbers = HashMap::default();
    numbers.reserve(started.len());
    // By thread, a task's number and its group.
    let mut last_created = HashMap::<u32, (u64, u64)>::default();
    let (mut edges, mut uses) = (Vec::new(), Uses::default());
    for event in events() {
        let last = || last_created.get(&event.thread).copied();
        match event.record {
            TaskRecord::Create {
                task,
                kind,
                group,
                priority,
                iteration,
            } => {
                if started.remove(&task) {
                    numbers.insert(task, graph.tasks.len() as TaskId);
                    graph.tasks.push(Task {
                        kind,
                        priority,
                        iteration,
                        created: event.time,
                        ..Task::default()
                    });
                }
                last_created.insert(event.thread, (task, group));
            }
            TaskRecord::After { task } => edges.extend(last().map(|(later, _)| (task, later))),
            TaskRecord::Uses { address, access } => {
                if let Some((later, group)) = last() {
                    let earlier = uses.add(group, later, address, access);
                    edges.extend(earlier.into_iter().map(|earlier| (earlier, later)));
                }
            }
            TaskRecord::Wait { group } => uses.forget(group),
            _ => {}
        }
    }
    let known = |(earlier, later)| Some((*numbers.get(&earlier)?, *numbers.get(&later)?));
    graph.edges = edges.into_iter().filter_map(known).collect();
    (graph.edges).sort_unstable_by_key(|&(earlier, later)| (later, earlier));
    graph.edges.dedup();
    numbers
}
