//! Numbers the places from which a thread calls MPI.

use caliper_data::trace::Record;
use foldhash::HashMap;

use crate::collectors::sampling::is_interpreters;
use crate::collectors::sites::Sites;

/// One return address is not enough, since rsmpi's frames lie between the program and the wrapper.
const MAX_FRAMES: usize = 32;
/// Further sites of a thread are recorded with their function only.
const MAX_SITES: u32 = 10_000;

pub struct SiteNumbers {
    sites: Sites<u32>,
    numbers: HashMap<&'static str, HashMap<Box<[u64]>, u32>>,
    count: u32,
}

impl SiteNumbers {
    pub fn new() -> Self {
        Self {
            sites: Sites::new(MAX_FRAMES),
            numbers: HashMap::default(),
            count: 0,
        }
    }

    /// The number of the caller's site, and its definition if it is new.
    #[inline(never)]
    pub fn here(&mut self, function: &'static str) -> (u32, Option<Record>) {
        let mut definition = None;
        let number = self.sites.find(function.as_ptr().addr(), |callers| {
            // Python's lines need the room of its interpreter's frames.
            let telling = callers.iter().filter(|&&it| !is_interpreters(it));
            let telling: Vec<_> = telling.take(MAX_FRAMES).copied().collect();
            let mut stack = &telling[..];
            let known = self.numbers.entry(function).or_default();
            if self.count >= MAX_SITES && !known.contains_key(stack) {
                stack = &[];
            }
            *known.entry(stack.into()).or_insert_with(|| {
                let (function, stack) = (function.to_owned(), stack.to_vec());
                definition = Some(Record::Site { function, stack });
                self.count += 1;
                self.count - 1
            })
        });
        (number, definition)
    }
}
