use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;

use crate::os::reentry::lock;

/// A map with a cap. Once it is full it answers from a frozen copy, so a program that keeps
/// making new keys does not keep locking.
pub struct Table<K, V: 'static> {
    cap: usize,
    entries: Mutex<Option<HashMap<K, &'static V>>>,
    frozen: OnceLock<HashMap<K, &'static V>>,
}

impl<K: Hash + Eq + Clone, V> Table<K, V> {
    pub const fn new(cap: usize) -> Self {
        Self {
            cap,
            entries: Mutex::new(None),
            frozen: OnceLock::new(),
        }
    }

    /// `None` for a new key when the table is full. `make` gets the entry's number.
    pub fn within_cap<Q>(&self, key: &Q, make: impl FnOnce(u32) -> (K, V)) -> Option<&'static V>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        match self.frozen.get() {
            Some(frozen) => frozen.get(key).copied(),
            None => Some(self.beyond_cap(key, make)),
        }
    }

    /// All values in no order, or none if there are no more than `known`.
    pub fn all_if_more_than(&self, known: usize) -> Vec<&'static V> {
        let entries = lock(&self.entries);
        let grown = entries.iter().filter(|entries| entries.len() > known);
        grown.flat_map(HashMap::values).copied().collect()
    }

    /// For keys of which there can only be a bounded number.
    pub fn beyond_cap<Q>(&self, key: &Q, make: impl FnOnce(u32) -> (K, V)) -> &'static V
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        let mut entries = lock(&self.entries);
        let entries = entries.get_or_insert_default();
        if let Some(known) = entries.get(key) {
            return known;
        }
        let (key, value) = make(entries.len() as u32);
        let value = Box::leak(Box::new(value));
        entries.insert(key, value);
        if entries.len() >= self.cap {
            self.frozen.get_or_init(|| entries.clone());
        }
        value
    }
}
