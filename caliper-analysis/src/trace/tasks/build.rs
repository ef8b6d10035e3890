//! Replays a rank's task records in the order of time.
//!
//! A link only ever leads to a strand that has already ended. So the strands have no cycle, and no
//! chain of them is longer than the run, whatever a scheduler has claimed.

use std::collections::BTreeMap;

use caliper_data::text::counted;
use caliper_data::trace::TaskRecord;
use foldhash::HashMap;

use super::declared::add_tasks;
use super::log::Event;
use super::{Segment, Strand, Task, TaskGraph, TaskId, Wait};
use crate::trace::{Rank, Time};

const UNKNOWN_TYPE: &str = "<unknown>";

/// Whose code runs: a task's, or that of a thread outside all tasks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Actor {
    Task(TaskId),
    Thread(u32),
}

enum Frame {
    Started(TaskId),
    Continued(Actor),
    Waiting { group: u64, wait: Wait },
    Suspended { group: u64 },
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// The newest of the actor's strands. Until a task starts, the one that created it.
    strand: Option<u32>,
    last_wait: Option<u32>,
    /// The task that held up `last_wait` longest.
    released_by: Option<TaskId>,
    state: State,
    /// The group that its tasks belong to besides their own: a task group, or those before a barrier.
    collector: u64,
    is_awaited: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Created,
    Running,
    Ended,
}

#[derive(Default)]
struct ThreadState {
    frames: Vec<Frame>,
    since: Time,
    own: Progress,
    segments: Vec<Segment>,
}

#[derive(Default)]
struct Group {
    owner: Option<Actor>,
    members: Vec<TaskId>,
    /// What those who pass it follow.
    released: Option<Progress>,
}

#[derive(Default)]
struct Builder {
    graph: TaskGraph,
    numbers: HashMap<u64, TaskId>,
    progress: Vec<Progress>,
    threads: BTreeMap<u32, ThreadState>,
    groups: HashMap<u64, Group>,
    /// What collected an actor's tasks before a group did.
    outer_collectors: HashMap<(Actor, u64), u64>,
    contradictions: usize,
    unknown: usize,
}

impl TaskGraph {
    /// `None` if no task started on the rank. A selection of time does not cut the graph.
    pub fn of(rank: &Rank) -> Option<Self> {
        let (log, end) = (&rank.tasks, rank.known_until.unwrap_or(rank.time.end));
        let events = || log.events().take_while(|event| event.time <= end);
        let is_start = |event: &Event| matches!(event.record, TaskRecord::Start { .. });
        let first = events().find(is_start)?.time;
        let mut builder = Builder::default();
        (builder.graph.rank, builder.graph.time) = (rank.rank, first..first);
        builder.graph.largest_pool = log.largest_pool;
        builder.graph.types = log.types.clone();
        builder.numbers = add_tasks(&mut builder.graph, events);
        builder.progress = vec![Progress::default(); builder.graph.tasks.len()];
        let unstarted = log.creations - builder.graph.tasks.len();
        events().for_each(|event| builder.add(event));
        let unfinished = builder.close_frames(end);
        Some(builder.finish(unstarted, unfinished))
    }
}

impl Builder {
    fn push_task(&mut self, task: Task) -> TaskId {
        self.graph.tasks.push(task);
        self.progress.push(Progress::default());
        self.graph.tasks.len() as TaskId - 1
    }

    fn add(
        &mut self,
        Event {
            time,
            thread,
            record,
        }: Event,
    ) {
        let actor = self.charge(thread, time);
        let frame = match record {
            TaskRecord::Type(_) | TaskRecord::TypeOfPath(_) | TaskRecord::Pool(_) => return,
            TaskRecord::After { .. } | TaskRecord::Uses { .. } => return,
            TaskRecord::Collect { group } => {
                let outer = std::mem::replace(&mut self.progress(actor).collector, group);
                self.outer_collectors.insert((actor, group), outer);
                return;
            }
            TaskRecord::Release { group } => return self.release(actor, group),
            TaskRecord::Pass { group } => return self.pass(actor, group, thread, time),
            TaskRecord::Create { task, group, .. } => return self.create(actor, task, group),
            TaskRecord::Await { task } => {
                let task = self.numbers.get(&task).copied();
                if let Some(Frame::Waiting { wait, .. }) = self.thread(thread).frames.last_mut() {
                    wait.awaited.extend(task);
                }
                return;
            }
            TaskRecord::End => return self.end(thread, time),
            TaskRecord::Start { task } => Frame::Started(self.start(task, thread, time)),
            TaskRecord::Continue { group } => {
                let owner = self.groups.get_mut(&group).and_then(|it| it.owner.take());
                Frame::Continued(owner.unwrap_or(actor))
            }
            TaskRecord::Suspend { group } => {
                self.groups.entry(group).or_default().owner = Some(actor);
                Frame::Suspended { group }
            }
            TaskRecord::Wait { group } => {
                self.groups.entry(group).or_default().owner = Some(actor);
                let wait = Wait {
                    task: actor.task(),
                    thread,
                    time: time..time,
                    awaited: Vec::new(),
                };
                Frame::Waiting { group, wait }
            }
        };
        self.thread(thread).frames.push(frame);
    }

    /// Gives the time since the thread's last event to whoever ran, and returns who acts now.
    fn charge(&mut self, thread: u32, now: Time) -> Actor {
        let first = self.graph.time.start;
        let state = self.thread(thread);
        let since = std::mem::replace(&mut state.since, now).clamp(first.min(now), now);
        let actor = match state.frames.last() {
            Some(&Frame::Started(task)) => Actor::Task(task),
            Some(&Frame::Continued(actor)) => actor,
            // A waiting worker may run a job that is no task of ours.
            Some(_) => return Actor::Thread(thread),
            None => Actor::Thread(thread),
        };
        if let Actor::Task(task) = actor {
            match state.segments.last_mut() {
                Some(last) if (last.task, last.time.end) == (task, since) => last.time.end = now,
                _ => state.segments.push(Segment {
                    task,
                    thread,
                    time: since..now,
                }),
            }
            self.graph.tasks[task as usize].exclusive += now - since;
            self.graph.time.end = now;
        }
        let strand = match self.progress(actor).strand {
            Some(strand) => strand,
            None => self.next_strand(actor, &[]),
        };
        self.graph.strands[strand as usize].time += now - since;
        actor
    }

    fn create(&mut self, creator: Actor, number: u64, group: u64) {
        let Some(&task) = self.numbers.get(&number) else {
            return;
        };
        if group != 0 {
            self.groups.entry(group).or_default().members.push(task);
        }
        if self.progress[task as usize].state != State::Created {
            return;
        }
        let so_far = *self.progress(creator);
        self.progress[task as usize].strand = so_far.strand;
        self.progress[task as usize].collector = so_far.collector;
        if ![0, group].contains(&so_far.collector) {
            (self.groups.entry(so_far.collector).or_default().members).push(task);
        }
        self.next_strand(creator, &[]);
        let task = &mut self.graph.tasks[task as usize];
        (task.parent, task.after_wait) = (creator.task(), so_far.last_wait);
        task.cause = so_far.released_by.or(task.parent);
    }

    fn start(&mut self, number: u64, thread: u32, now: Time) -> TaskId {
        let known = self.numbers.get(&number).copied();
        let id = match known.map(|task| (task, self.progress[task as usize].state)) {
            Some((task, State::Created)) => task,
            Some((task, State::Ended)) => {
                self.progress[task as usize].state = State::Running;
                self.next_strand(Actor::Task(task), &[]);
                return task;
            }
            // One ticket on two threads at once is two tasks.
            Some((task, State::Running)) => self.push_task(Task {
                exclusive: 0,
                ..self.graph.task(task).clone()
            }),
            None => self.unknown_task(number, now),
        };
        let edges = &self.graph.edges;
        let edges = edges[edges.partition_point(|edge| edge.1 < id)..].iter();
        let earlier = edges.map_while(|&(earlier, later)| (later == id).then_some(earlier));
        let (strand, last) = self.follow(Actor::Task(id), earlier.collect());
        self.graph.strands[strand as usize].is_first = true;
        self.progress[id as usize].state = State::Running;
        let free = last.map_or(Time::MIN, |last| self.graph.task(last).end);
        let task = &mut self.graph.tasks[id as usize];
        task.created = task.created.min(now);
        (task.ready, task.cause) = (task.created.max(free), last.or(task.cause));
        (task.thread, task.start, task.end) = (thread, now, now);
        id
    }

    fn unknown_task(&mut self, number: u64, created: Time) -> TaskId {
        if self.unknown == 0 {
            self.graph.types.push(UNKNOWN_TYPE.to_owned());
        }
        self.unknown += 1;
        let task = self.push_task(Task {
            kind: self.graph.types.len() as u32 - 1,
            created,
            ..Task::default()
        });
        self.numbers.insert(number, task);
        task
    }

    fn end(&mut self, thread: u32, now: Time) {
        match self.thread(thread).frames.pop() {
            Some(Frame::Started(task)) => {
                self.progress[task as usize].state = State::Ended;
                self.graph.tasks[task as usize].end = now;
            }
            Some(Frame::Suspended { group }) => drop(self.groups.remove(&group)),
            Some(Frame::Waiting { group, mut wait }) => {
                let actor = self.charge(thread, now);
                (wait.awaited).extend(self.groups.remove(&group).unwrap_or_default().members);
                wait.time.end = now;
                self.stop_collecting(actor, group);
                self.end_wait(actor, wait);
            }
            Some(Frame::Continued(_)) | None => {}
        }
    }

    fn end_wait(&mut self, actor: Actor, wait: Wait) {
        let is_child = |&task: &TaskId| self.graph.task(task).parent == wait.task;
        if let Some(task) = wait.task.filter(|_| wait.awaited.iter().any(is_child)) {
            self.graph.tasks[task as usize].is_split = true;
        }
        for &task in &wait.awaited {
            self.progress[task as usize].is_awaited = true;
        }
        if let (_, Some(last)) = self.follow(actor, wait.awaited.clone()) {
            let index = self.graph.waits.len() as u32;
            let progress = self.progress(actor);
            (progress.last_wait, progress.released_by) = (Some(index), Some(last));
        }
        self.graph.waits.push(wait);
    }

    fn stop_collecting(&mut self, actor: Actor, group: u64) {
        if let Some(outer) = self.outer_collectors.remove(&(actor, group)) {
            self.progress(actor).collector = outer;
        }
    }

    fn release(&mut self, actor: Actor, group: u64) {
        self.groups.entry(group).or_default().released = Some(*self.progress(actor));
        self.next_strand(actor, &[]);
    }

    /// A barrier is one wait, that of the first thread to pass it, and none if all its tasks have
    /// been waited for.
    fn pass(&mut self, actor: Actor, group: u64, thread: u32, now: Time) {
        self.stop_collecting(actor, group);
        let Some(known) = self.groups.get_mut(&group) else {
            return;
        };
        let (members, released) = (std::mem::take(&mut known.members), known.released);
        // The thread's own time since its last task is idle, and holds up nothing.
        if let Actor::Thread(_) = actor {
            self.progress(actor).strand = None;
        }
        if let Some(released) = released {
            let strand = self.next_strand(actor, &[]);
            self.graph.links.extend(released.strand);
            self.graph.strands[strand as usize].after.end = self.graph.links.len() as u32;
            let progress = self.progress(actor);
            (progress.last_wait, progress.released_by) = (released.last_wait, released.released_by);
            return;
        }
        if (members.iter()).all(|&task| self.progress[task as usize].is_awaited) {
            let last = self.follow(actor, members).1;
            self.progress(actor).released_by = last;
        } else {
            let (task, time, awaited) = (actor.task(), now..now, members);
            self.end_wait(
                actor,
                Wait {
                    task,
                    thread,
                    time,
                    awaited,
                },
            );
        }
        self.release(actor, group);
    }

    /// Begins a strand after `tasks`, and returns it with the one of them that ended last.
    fn follow(&mut self, actor: Actor, mut tasks: Vec<TaskId>) -> (u32, Option<TaskId>) {
        let all = tasks.len();
        tasks.retain(|&task| self.progress[task as usize].state == State::Ended);
        self.contradictions += all - tasks.len();
        let last = tasks.iter().max_by_key(|&&task| self.graph.task(task).end);
        let last = last.copied();
        (self.next_strand(actor, &tasks), last)
    }

    fn next_strand(&mut self, actor: Actor, after: &[TaskId]) -> u32 {
        let (strand, first_link) = (self.graph.strands.len(), self.graph.links.len());
        let own = self.progress(actor).strand.replace(strand as u32);
        let others = (after.iter()).filter_map(|&task| self.progress[task as usize].strand);
        self.graph.links.extend(own.into_iter().chain(others));
        self.graph.strands.push(Strand {
            task: actor.task(),
            is_first: false,
            time: 0,
            after: first_link as u32..self.graph.links.len() as u32,
        });
        strand as u32
    }

    fn progress(&mut self, actor: Actor) -> &mut Progress {
        match actor {
            Actor::Task(task) => &mut self.progress[task as usize],
            Actor::Thread(thread) => &mut self.thread(thread).own,
        }
    }

    fn thread(&mut self, number: u32) -> &mut ThreadState {
        self.threads.entry(number).or_default()
    }

    /// Returns how many tasks were still running.
    fn close_frames(&mut self, end: Time) -> usize {
        let is_running = |progress: &&Progress| progress.state == State::Running;
        let unfinished = self.progress.iter().filter(is_running).count();
        let contradictions = self.contradictions;
        let threads: Vec<u32> = self.threads.keys().copied().collect();
        for &thread in &threads {
            self.charge(thread, end);
        }
        for thread in threads {
            while !self.thread(thread).frames.is_empty() {
                self.end(thread, end);
            }
        }
        self.contradictions = contradictions;
        unfinished
    }

    fn finish(self, unstarted: usize, unfinished: usize) -> TaskGraph {
        let mut graph = self.graph;
        let segments = self.threads.into_values().flat_map(|it| it.segments);
        graph.segments = segments.collect();
        let last = graph.tasks.iter().map(|task| task.end).max();
        graph.time.end = graph.time.end.max(last.unwrap_or(0));
        let remarks = [
            (
                unstarted,
                "task",
                "never started; only those that did are counted",
            ),
            (unfinished, "task", "had not ended when the trace did"),
            (
                self.unknown,
                "task",
                "came from before the trace or from an untraced thread, with no known type",
            ),
            (
                self.contradictions,
                "predecessor",
                "had not ended in time; the depth and the bounds leave those dependencies out",
            ),
        ];
        for (count, noun, remark) in remarks.into_iter().filter(|remark| remark.0 > 0) {
            (graph.notes).push(format!("{} {remark}", counted(count, noun)));
        }
        graph
    }
}

impl Actor {
    fn task(self) -> Option<TaskId> {
        match self {
            Self::Task(task) => Some(task),
            Self::Thread(_) => None,
        }
    }
}
