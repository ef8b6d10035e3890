//! How tasks and waits get into the trace. Without an open trace every number here is 0.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use caliper_data::trace::{Record, TaskRecord};

use super::Trace;
use super::tracer::{Tracer, with_tracer};
use crate::os::clock;

/// Leaves room for the rest of a record.
const MAX_TYPE_BYTES: usize = 500;
/// A thread takes this many numbers at once, so that threads seldom share a cache line.
const NUMBERS_AT_ONCE: u64 = 1024;

#[inline]
pub fn next_number() -> u64 {
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    thread_local!(static LAST: Cell<u64> = const { Cell::new(0) });
    let last = match LAST.get() {
        last if last.is_multiple_of(NUMBERS_AT_ONCE) => TAKEN.fetch_add(NUMBERS_AT_ONCE, Relaxed),
        last => last,
    };
    LAST.set(last + 1);
    last + 1
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TaskId(u64);

/// Tasks that one wait is for.
#[derive(Clone, Copy, Debug)]
pub struct Group(u64);

#[derive(Clone, Copy, Debug)]
pub struct Description {
    pub kind: &'static str,
    pub priority: i64,
    pub iteration: Option<u64>,
}

impl TaskId {
    /// `predecessors` runs inside the recorder, so it must be no code of the user's.
    #[inline]
    pub fn create(
        description: Description,
        group: Group,
        predecessors: impl Iterator<Item = Self>,
    ) -> Self {
        if !Trace::is_any_open() {
            return Self(0);
        }
        let created = with_tracer(|tracer| {
            let task = record_creation(tracer, description, group);
            for Self(task) in predecessors.filter(|other| other.0 != 0) {
                tracer.record_task(0, TaskRecord::After { task });
            }
            task
        });
        created.unwrap_or_default()
    }

    #[cfg(feature = "rayon")]
    #[inline]
    pub fn unnamed(kind: &'static str, group: Group) -> Self {
        let description = Description {
            kind,
            priority: 0,
            iteration: None,
        };
        Self::create(description, group, std::iter::empty())
    }

    #[inline]
    pub fn start(self) -> Frame {
        Frame::open(self.0, |task| TaskRecord::Start { task })
    }

    /// Call it inside a [wait](Group::wait).
    pub fn note_awaited(self) {
        if let task @ 1.. = self.0 {
            with_tracer(|tracer| tracer.record_task(0, TaskRecord::Await { task }));
        }
    }
}

#[inline(never)]
fn record_creation(tracer: &mut Tracer, description: Description, group: Group) -> TaskId {
    let task = next_number();
    let record = TaskRecord::Create {
        task,
        kind: type_number(tracer, description.kind),
        group: group.0,
        priority: description.priority,
        iteration: description.iteration,
    };
    tracer.record_task(clock::now(), record);
    TaskId(task)
}

fn type_number(tracer: &mut Tracer, kind: &'static str) -> u32 {
    if let Some(&number) = tracer.task_types.get(kind) {
        return number;
    }
    let number = tracer.next_task_type();
    tracer.task_types.insert(kind, number);
    let name = kind[..kind.floor_char_boundary(MAX_TYPE_BYTES)].to_owned();
    tracer.record(Some(clock::now()), &Record::Task(TaskRecord::Type(name)));
    number
}

impl Group {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn new() -> Self {
        match Trace::is_any_open() {
            true => Self(next_number()),
            false => Self::NONE,
        }
    }

    #[inline]
    pub fn wait(self) -> Frame {
        Frame::open(self.0, |group| TaskRecord::Wait { group })
    }

    #[cfg(feature = "rayon")]
    pub fn suspend_caller(self) -> Frame {
        Frame::open(self.0, |group| TaskRecord::Suspend { group })
    }

    #[cfg(feature = "rayon")]
    #[inline]
    pub fn continue_caller(self) -> Frame {
        Frame::open(self.0, |group| TaskRecord::Continue { group })
    }
}

/// Ends when it is dropped.
#[must_use]
pub struct Frame {
    is_open: bool,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Frame {
    #[inline]
    fn open(number: u64, record: fn(u64) -> TaskRecord) -> Self {
        Self {
            is_open: !cfg!(feature = "off") && number != 0 && record_now(record(number)),
            stays_on_its_thread: PhantomData,
        }
    }
}

impl Drop for Frame {
    #[inline]
    fn drop(&mut self) {
        if self.is_open {
            record_now(TaskRecord::End);
        }
    }
}

#[inline(never)]
fn record_now(record: TaskRecord) -> bool {
    let recorded = with_tracer(|tracer| {
        if let Some(workers) = tracer.untold_pool.take() {
            tracer.record_task(0, TaskRecord::Pool(workers as u32));
        }
        tracer.record_task(clock::now(), record);
    });
    recorded.is_some()
}
