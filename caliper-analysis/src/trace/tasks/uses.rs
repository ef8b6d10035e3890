//! Derives edges from the addresses that tasks name in OpenMP's `depend` clauses.

use caliper_data::trace::Access;
use foldhash::HashMap;

/// By the group of the tasks, which are siblings, and by address.
#[derive(Default)]
pub struct Uses(HashMap<u64, HashMap<u64, History>>);

/// Tasks by their numbers in the trace.
#[derive(Default)]
struct History {
    /// The last that wrote: one task, or several of a set.
    writers: Vec<u64>,
    readers: Vec<u64>,
    /// The access of the writers while more may join them, and what each of them follows.
    open_set: Option<(Access, Vec<u64>)>,
}

impl Uses {
    /// Returns the tasks that `task` follows: a reader the last writers, and a writer also all that
    /// have read since.
    pub fn add(&mut self, group: u64, task: u64, address: u64, access: Access) -> Vec<u64> {
        let history = self.0.entry(group).or_default().entry(address).or_default();
        let mut earlier = match &history.open_set {
            _ if access == Access::Read => {
                history.open_set = None;
                history.readers.push(task);
                history.writers.clone()
            }
            Some((set, before)) if *set == access => {
                history.writers.push(task);
                before.clone()
            }
            _ => {
                let mut before = std::mem::replace(&mut history.writers, vec![task]);
                before.append(&mut history.readers);
                history.open_set = (access != Access::Write).then(|| (access, before.clone()));
                before
            }
        };
        earlier.retain(|&other| other != task);
        earlier
    }

    /// A dependency on a task from before a wait is implied, and no edge.
    pub fn forget(&mut self, group: u64) {
        self.0.remove(&group);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Access::{Read, Write, WriteInTurn};

    #[test]
    fn only_conflicting_uses_of_siblings_are_ordered() {
        let mut uses = Uses::default();
        let steps: [(Access, &[u64]); 8] = [
            (Write, &[]),
            (Read, &[0]),
            (Read, &[0]),
            (WriteInTurn, &[0, 1, 2]),
            (WriteInTurn, &[0, 1, 2]),
            (Read, &[3, 4]),
            (Write, &[3, 4, 5]),
            (Write, &[6]),
        ];
        for (task, (access, expected)) in (0..).zip(steps) {
            assert_eq!(uses.add(1, task, 0x10, access), expected, "task {task}");
        }
        assert!(uses.add(1, 7, 0x10, Read).is_empty());
        assert!(uses.add(2, 8, 0x10, Write).is_empty());
        uses.forget(1);
        assert!(uses.add(1, 9, 0x10, Write).is_empty());
    }
}
