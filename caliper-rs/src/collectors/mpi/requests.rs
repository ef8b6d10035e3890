//! What we know of the operations behind MPI's handles, in bounded memory.
//!
//! A handle is no unique key. Sends that finish at once all get the same one, and a handle that
//! one thread's wait has just freed may be given to another thread before the first has come back
//! here. So a handle has a stack of entries, and a call takes the newest that existed when it began.

use foldhash::HashMap;

use crate::recorder::notes::{self, Kind};

/// Of entries and of handles. Only a program that leaks requests is likely to get here.
const MAX_ENTRIES: usize = 1 << 17;

/// Entries with lower numbers existed at that moment.
#[derive(Clone, Copy)]
pub struct Cutoff(pub u64);

pub trait Entry {
    /// Whether figures are lost if it is forgotten.
    fn is_needed(&self) -> bool;
}

pub struct Requests<T> {
    /// Empty stacks stay, since MPI reuses handles and a warm table then never allocates.
    stacks: HashMap<u64, Vec<(u64, T)>>,
    entries: usize,
}

impl<T> Default for Requests<T> {
    fn default() -> Self {
        Self {
            stacks: HashMap::default(),
            entries: 0,
        }
    }
}

impl<T: Entry> Requests<T> {
    /// Numbers must rise.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn insert(&mut self, handle: u64, number: u64, entry: T) {
        if self.entries.max(self.stacks.len()) >= MAX_ENTRIES {
            self.make_room();
        }
        let stack = self.stacks.entry(handle);
        stack
            .or_insert_with(|| Vec::with_capacity(1))
            .push((number, entry));
        self.entries += 1;
    }

    #[inline]
    pub fn get(&mut self, handle: u64) -> Option<&mut T> {
        Some(&mut self.stacks.get_mut(&handle)?.last_mut()?.1)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take(&mut self, handle: u64, cutoff: Cutoff) -> Option<T> {
        let stack = self.stacks.get_mut(&handle)?;
        let position = stack.iter().rposition(|entry| entry.0 < cutoff.0)?;
        self.entries -= 1;
        if position + 1 < stack.len() {
            std::hint::cold_path();
            stack[position..].rotate_left(1);
        }
        Some(stack.pop()?.1)
    }

    /// Keeps half of the limit: the needed entries first, and then the newest.
    #[cold]
    fn make_room(&mut self) {
        let worth = |(number, entry): &(u64, T)| (entry.is_needed(), *number);
        let mut worths: Vec<_> = self.stacks.values().flatten().map(worth).collect();
        let excess = worths.len().saturating_sub(MAX_ENTRIES / 2);
        let best_lost = (excess.checked_sub(1)).map(|last| *worths.select_nth_unstable(last).1);
        if best_lost.is_some_and(|(is_needed, _)| is_needed) {
            notes::once(Kind::Requests, || {
                format!(
                    "more than {} MPI requests were open at once, so the bytes of the oldest are \
                     missing. Wait for each request, or free it",
                    MAX_ENTRIES / 2
                )
            });
        }
        self.stacks.retain(|_, stack| {
            stack.retain(|entry| Some(worth(entry)) > best_lost);
            stack.shrink_to_fit();
            !stack.is_empty()
        });
        self.entries -= excess;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Cutoff = Cutoff(u64::MAX);

    impl Entry for &str {
        fn is_needed(&self) -> bool {
            *self == "receive"
        }
    }

    #[test]
    fn a_handle_reused_during_a_wait_keeps_both_entries_apart() {
        for late_thread_is_first in [false, true] {
            let mut requests = Requests::default();
            requests.insert(7, 0, "early");
            requests.insert(7, 1, "late");
            let mut waits = [(Cutoff(1), "early"), (Cutoff(2), "late")];
            waits.rotate_left(late_thread_is_first.into());
            for (cutoff, own) in waits {
                assert_eq!(requests.take(7, cutoff), Some(own));
            }
            assert_eq!(requests.take(7, NOW), None);
        }
    }

    #[test]
    fn leaked_sends_are_forgotten_before_an_older_receive() {
        for handles in [1, u64::MAX] {
            let mut requests = Requests::default();
            requests.insert(0, 0, "receive");
            for number in 1..2 * MAX_ENTRIES as u64 {
                requests.insert(1 + number % handles, number, "send");
            }
            assert_eq!(requests.stacks.values().flatten().count(), requests.entries);
            assert!(requests.entries <= MAX_ENTRIES);
            assert_eq!(requests.take(0, NOW), Some("receive"));
        }
    }

    #[test]
    fn handles_that_never_return_do_not_pile_up() {
        let mut requests = Requests::default();
        for handle in 0..2 * MAX_ENTRIES as u64 {
            requests.insert(handle, handle, "receive");
            assert_eq!(requests.take(handle, NOW), Some("receive"));
        }
        assert!(requests.stacks.len() <= MAX_ENTRIES);
    }
}
