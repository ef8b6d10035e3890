//! Finds a thread's node for a name under a path.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Mode, Name, Node, Path, Record, Settings};
use crate::intern::Origin;

/// Enough for 1,000 siblings visited in turn to keep a hint each.
const HINTS: usize = 2048;

pub struct Nodes {
    /// The node last found for each hash; one load and two comparisons confirm it.
    hints: Box<[&'static Node; HINTS]>,
    all: HashMap<(&'static Path, &'static Name), &'static Node>,
    record: &'static Record,
    settings: Arc<Settings>,
}

impl Nodes {
    pub fn new(record: &'static Record, settings: Arc<Settings>) -> Self {
        let root = record.root;
        let all = HashMap::from_iter([((root.parent, root.name), root)]);
        Self {
            hints: Box::new([root; HINTS]),
            all,
            record,
            settings,
        }
    }

    pub fn apply(&mut self, settings: Arc<Settings>) {
        self.settings = settings;
        self.record
            .nodes
            .iter()
            .for_each(|node| node.set_mode(self.mode_of(node.path)));
    }

    #[inline(always)]
    pub fn child(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> &'static Node {
        let slot = parent
            .number
            .wrapping_mul(0x9e37_79b1)
            .wrapping_add(name.number) as usize
            % HINTS;
        let hint = self.hints[slot];
        if hint.parent == parent && hint.name == name {
            return hint;
        }
        let node = self.find(parent, name, origin);
        self.hints[slot] = node;
        node
    }

    #[inline]
    pub fn at(&mut self, path: &'static Path) -> &'static Node {
        self.child(path.parent, path.name, None)
    }

    #[inline(never)]
    fn find(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> &'static Node {
        match self.all.get(&(parent, name)) {
            Some(node) => node,
            None => self.add(parent, name, origin),
        }
    }

    #[cold]
    fn add(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> &'static Node {
        let node = match parent.child(name, origin.copied()) {
            // Not remembered, because there is no bound on the keys that lead here.
            Err(marker) => return self.child(parent, marker, None),
            Ok(path) if path == parent => self.at(path),
            Ok(path) => {
                let node = Node::new(path, path.is_wait());
                node.set_mode(self.mode_of(path));
                self.record.nodes.push(node)
            }
        };
        self.all.insert((parent, name), node);
        node
    }

    fn mode_of(&self, path: &'static Path) -> Mode {
        if path.name.is_marker || (self.settings.records)(path) {
            Mode::Timed
        } else {
            Mode::Excluded
        }
    }
}
