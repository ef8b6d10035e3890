//! Which tasks are unfinished, and which of them may start. Memory follows their number.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use smallvec::SmallVec;

/// Names a task for good, though its slot is used again.
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    /// Counts the scope's tasks from 1.
    pub serial: u64,
    slot: usize,
}

struct Slot<Job> {
    /// 0 while the slot is free.
    serial: u64,
    priority: i64,
    unfinished_predecessors: usize,
    successors: SmallVec<[usize; 3]>,
    job: Option<Job>,
}

pub struct Graph<Job> {
    slots: Vec<Slot<Job>>,
    free: Vec<usize>,
    /// Ready tasks of priority 0, which cost the same however many there are.
    plain: VecDeque<usize>,
    ranked: BinaryHeap<(i64, Reverse<u64>, usize)>,
}

impl<Job> Graph<Job> {
    pub fn new() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            plain: VecDeque::new(),
            ranked: BinaryHeap::new(),
        }
    }

    pub fn unfinished(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn ready(&self) -> usize {
        self.plain.len() + self.ranked.len()
    }

    pub fn add(
        &mut self,
        serial: u64,
        priority: i64,
        job: Job,
        predecessors: impl Iterator<Item = Key>,
    ) -> Key {
        let slot = self.free.pop().unwrap_or(self.slots.len());
        let mut unfinished_predecessors = 0;
        for key in predecessors {
            let earlier = &mut self.slots[key.slot];
            if earlier.serial == key.serial {
                earlier.successors.push(slot);
                unfinished_predecessors += 1;
            }
        }
        let new = Slot {
            serial,
            priority,
            unfinished_predecessors,
            successors: SmallVec::new(),
            job: Some(job),
        };
        match self.slots.get_mut(slot) {
            Some(old) => *old = new,
            None => self.slots.push(new),
        }
        if unfinished_predecessors == 0 {
            self.make_ready(slot);
        }
        Key { serial, slot }
    }

    /// The ready task of the highest priority.
    pub fn take(&mut self) -> Option<(Key, Job)> {
        let slot = match self.ranked.peek() {
            Some(&(priority, ..)) if priority > 0 || self.plain.is_empty() => self.ranked.pop()?.2,
            _ => self.plain.pop_front()?,
        };
        let Slot { serial, job, .. } = &mut self.slots[slot];
        let serial = *serial;
        Some((Key { serial, slot }, job.take()?))
    }

    pub fn finish(&mut self, key: Key) {
        for later in std::mem::take(&mut self.slots[key.slot].successors) {
            self.slots[later].unfinished_predecessors -= 1;
            if self.slots[later].unfinished_predecessors == 0 {
                self.make_ready(later);
            }
        }
        self.slots[key.slot].serial = 0;
        self.free.push(key.slot);
    }

    fn make_ready(&mut self, slot: usize) {
        let Slot {
            priority, serial, ..
        } = self.slots[slot];
        match priority {
            0 => self.plain.push_back(slot),
            _ => self.ranked.push((priority, Reverse(serial), slot)),
        }
    }
}
