//! Finds a thread's node for a name under a path.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use super::cell::Entry;
use super::lengths::Lengths;
use super::live::Identity;
use super::shortcut::{HINTS, Shortcut};
use super::{LiveNode, Mode, Name, Path, Record, Settings};
use crate::os::clock;
use crate::recorder::intern::Origin;

/// Added to any name's number it gives no node's key, so the hot path misses.
const NO_CHILD: u64 = 1 << 62;
/// The number of a name that has not been looked up yet. It makes the hot path miss too.
pub const NO_NAME: u64 = 1 << 63;

pub struct Nodes {
    pub shortcut: &'static Shortcut,
    all: HashMap<u64, &'static LiveNode>,
    /// Those of earlier sessions that this one has not used, by their keys.
    shelved: HashMap<u64, &'static Entry<LiveNode>>,
    settings: Arc<Settings>,
    pub owner: u32,
}

/// Unique above the 32 bits of a name's number, and scattered over the hints below.
#[inline(always)]
pub(super) fn child_key(path: &Path) -> u64 {
    let scatter = u64::from(path.number.wrapping_mul(0x9e37_79b1)) % HINTS as u64;
    (u64::from(path.number) << 33) | scatter
}

#[inline(always)]
fn key(parent: &Path, name: &Name) -> u64 {
    child_key(parent) + u64::from(name.number)
}

/// What a thread enters while it waits, or a worker while it is idle, takes the full recorder.
fn identity(path: &'static Path, owner: u32, is_worker: bool) -> Identity {
    let may_adopt = path.is_wait() || (path.is_root() && is_worker);
    Identity {
        path,
        key: key(path.parent, path.name),
        child_key: if may_adopt { NO_CHILD } else { child_key(path) },
        owner,
    }
}

impl Nodes {
    pub fn new(is_worker: bool) -> Self {
        static RECORDERS: AtomicU32 = AtomicU32::new(0);
        let owner = RECORDERS.fetch_add(1, Relaxed);
        let record = Record::new(
            identity(Path::root(), owner, is_worker),
            is_worker,
            clock::now(),
        );
        let all = HashMap::from_iter([(record.root.key, record.root)]);
        Self {
            shortcut: Box::leak(Box::new(Shortcut::new(record))),
            all,
            shelved: HashMap::default(),
            owner,
            settings: Arc::default(),
        }
    }

    /// Sets all nodes aside, so that a new session neither reads nor counts those it does not use.
    /// They cannot be freed, since guards and futures may outlive their session.
    pub fn shelve(&mut self) {
        let record = &self.shortcut.record;
        while let Some(entry) = record.nodes.pop() {
            if std::ptr::eq(&entry.item, record.root) {
                record.nodes.put_back(entry);
                break;
            }
            entry.item.clear();
            entry.item.set_mode(Mode::Excluded);
            self.shelved.insert(entry.item.key, entry);
        }
        self.all.retain(|_, node| std::ptr::eq(*node, record.root));
        (0..HINTS as u64).for_each(|key| self.shortcut.hint(key).set(record.root));
    }

    pub fn apply(&mut self, settings: Arc<Settings>) {
        self.settings = settings;
        self.shortcut
            .record
            .nodes
            .iter()
            .for_each(|node| self.set_up(node));
    }

    #[inline(always)]
    pub fn child(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> &'static LiveNode {
        let key = key(parent, name);
        let hint = self.shortcut.hint(key).get();
        if hint.key == key {
            hint
        } else {
            self.find(parent, name, origin)
        }
    }

    #[inline(always)]
    pub fn at(&mut self, path: &'static Path) -> &'static LiveNode {
        self.child(path.parent, path.name, None)
    }

    /// Whether this thread records into `node`. A shelved one is excluded.
    #[inline(always)]
    pub fn is_ours(&self, node: &LiveNode) -> bool {
        node.owner == self.owner && node.mode() != Mode::Excluded
    }

    /// Our node for the path of any thread's node.
    #[inline(always)]
    pub fn like(&mut self, node: &'static LiveNode) -> &'static LiveNode {
        if self.is_ours(node) {
            node
        } else {
            self.at(node.path)
        }
    }

    #[inline(never)]
    fn find(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> &'static LiveNode {
        let key = key(parent, name);
        let node = self
            .all
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.add(parent, name, origin));
        self.shortcut.hint(key).set(node);
        node
    }

    #[cold]
    fn add(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> &'static LiveNode {
        let node = match parent.child(name, origin.copied()) {
            // Not remembered, because there is no bound on the keys that lead here.
            Err(marker) => return self.child(parent, marker, None),
            Ok(path) if path == parent => self.at(path),
            Ok(path) => {
                let record = &self.shortcut.record;
                let node = match self.shelved.remove(&key(parent, name)) {
                    Some(entry) => record.nodes.put_back(entry),
                    None => record.add(identity(path, self.owner, false)),
                };
                self.set_up(node);
                node
            }
        };
        self.all.insert(key(parent, name), node);
        node
    }

    fn set_up(&self, node: &LiveNode) {
        let lengths = || node.lengths.get().unwrap_or_else(Lengths::new);
        node.lengths.set(self.settings.keeps_lengths.then(lengths));
        node.set_mode(
            if node.path.name.is_marker || (self.settings.records)(node.path) {
                Mode::Timed
            } else {
                Mode::Excluded
            },
        );
    }
}
