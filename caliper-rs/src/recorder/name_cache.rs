//! A thread's own map from text to interned name.

use foldhash::HashMap;

use super::Name;
use crate::recorder::intern::clip;

const SLOT_BITS: u32 = 8;
/// A text up to this long is wholly described by its length and its two ends.
const SHORT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
struct Ends {
    length: usize,
    words: [u64; 2],
}

pub struct NameCache {
    /// The name last seen with each hash, which spares the map's hashing and comparing.
    recent: Box<[Option<(Ends, &'static Name)>; 1 << SLOT_BITS]>,
    all: HashMap<&'static str, &'static Name>,
    intern: fn(&str) -> Option<&'static Name>,
}

impl NameCache {
    pub fn new(intern: fn(&str) -> Option<&'static Name>) -> Self {
        Self {
            recent: Box::new([None; 1 << SLOT_BITS]),
            all: HashMap::default(),
            intern,
        }
    }

    /// So that each name is asked for again, and counts against the new session's cap.
    pub fn clear(&mut self) {
        self.recent.fill(None);
        self.all.clear();
    }

    /// `None` past the cap on names.
    #[inline(always)]
    pub fn get(&mut self, text: &str) -> Option<&'static Name> {
        let ends = Ends::of(text.as_bytes());
        match self.recent[ends.slot()] {
            Some((known, name)) if known == ends && (text.len() <= SHORT || name.text == text) => {
                Some(name)
            }
            _ => self.find(text),
        }
    }

    #[inline(never)]
    fn find(&mut self, text: &str) -> Option<&'static Name> {
        let name = self.all.get(clip(text)).copied().or_else(|| {
            let name = (self.intern)(clip(text))?;
            self.all.insert(name.text, name);
            Some(name)
        })?;
        let ends = Ends::of(text.as_bytes());
        self.recent[ends.slot()] = Some((ends, name));
        Some(name)
    }
}

impl Ends {
    #[inline(always)]
    fn of(bytes: &[u8]) -> Self {
        let words = if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
            [*head, *tail].map(u64::from_le_bytes)
        } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
            [*head, *tail].map(|word| u32::from_le_bytes(word).into())
        } else {
            [
                bytes
                    .iter()
                    .fold(0, |word, &byte| word << 8 | u64::from(byte)),
                0,
            ]
        };
        Self {
            length: bytes.len(),
            words,
        }
    }

    #[inline(always)]
    fn slot(&self) -> usize {
        let mixed =
            (self.words[0] ^ self.words[1].rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (u64::BITS - SLOT_BITS)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_any_one_byte_stay_apart() {
        let mut cache = NameCache::new(Name::of_region);
        for length in 1..24 {
            for position in 0..length {
                let plain = "a".repeat(length);
                let changed = format!("{}b{}", &plain[..position], &plain[position + 1..]);
                for text in [&plain, &changed, &plain] {
                    assert_eq!(cache.get(text).unwrap().text, text);
                }
            }
        }
    }
}
