use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, RwLock};

use foldhash::HashMap;

use crate::os::reentry::lock;

/// A map with a cap on the entries that one session uses. Once it is full it answers from a frozen
/// copy, so the threads of a program that keeps making new keys do not wait for one another.
pub struct Table<K, V: 'static> {
    cap: usize,
    state: Mutex<State<K, V>>,
    is_frozen: AtomicBool,
    /// Nobody ever waits for this lock: `state` has the same answers.
    frozen: RwLock<Option<HashMap<K, &'static V>>>,
}

struct State<K, V: 'static> {
    /// Each with the last session that used it.
    entries: Option<HashMap<K, (&'static V, u32)>>,
    session: u32,
    used: usize,
}

impl<K: Hash + Eq + Clone, V> Table<K, V> {
    pub const fn new(cap: usize) -> Self {
        Self {
            cap,
            state: Mutex::new(State {
                entries: None,
                session: 0,
                used: 0,
            }),
            is_frozen: AtomicBool::new(false),
            frozen: RwLock::new(None),
        }
    }

    /// Earlier entries stay valid, and count against the cap again when they are next asked for.
    pub fn start_session(&self) {
        let mut state = lock(&self.state);
        (state.session, state.used) = (state.session.wrapping_add(1), 0);
        self.is_frozen.store(false, Relaxed);
    }

    /// `None` for a key that is new to a session whose share is used up. `make` gets the entry's
    /// number.
    pub fn within_cap<Q>(&self, key: &Q, make: impl FnOnce(u32) -> (K, V)) -> Option<&'static V>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        if self.is_frozen.load(Relaxed)
            && let Ok(frozen) = self.frozen.try_read()
        {
            return frozen.as_ref()?.get(key).copied();
        }
        let mut state = lock(&self.state);
        if state.used < self.cap {
            return Some(state.take_up(key, make));
        }
        let entries = state.entries.as_ref()?;
        let if_used =
            |&(value, session): &(&'static V, u32)| (session == state.session).then_some(value);
        if !self.is_frozen.load(Relaxed)
            && let Ok(mut frozen) = self.frozen.try_write()
        {
            let copy = |(key, entry): (&K, _)| if_used(entry).map(|value| (key.clone(), value));
            *frozen = Some(entries.iter().filter_map(copy).collect());
            self.is_frozen.store(true, Relaxed);
        }
        entries.get(key).and_then(if_used)
    }

    /// All values in no order, or none if there are no more than `known`.
    pub fn all_if_more_than(&self, known: usize) -> Vec<&'static V> {
        let state = lock(&self.state);
        let grown = state.entries.iter().filter(|entries| entries.len() > known);
        grown.flat_map(HashMap::values).map(|it| it.0).collect()
    }

    /// For keys of which there can only be a bounded number.
    pub fn beyond_cap<Q>(&self, key: &Q, make: impl FnOnce(u32) -> (K, V)) -> &'static V
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        lock(&self.state).take_up(key, make)
    }
}

impl<K: Hash + Eq, V> State<K, V> {
    fn take_up<Q>(&mut self, key: &Q, make: impl FnOnce(u32) -> (K, V)) -> &'static V
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        let entries = self.entries.get_or_insert_default();
        if let Some((known, session)) = entries.get_mut(key) {
            self.used += usize::from(std::mem::replace(session, self.session) != self.session);
            return known;
        }
        let (key, value) = make(entries.len() as u32);
        let value = Box::leak(Box::new(value));
        entries.insert(key, (value, self.session));
        self.used += 1;
        value
    }
}
