use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Whether a node stands for an MPI function. The standard reserves the prefix, and Caliper's
/// files mark them in no other way.
pub fn is_mpi_call(name: &str) -> bool {
    name.starts_with("MPI_")
}

/// A line of the program, such as that of a region's annotation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Node {
    name: String,
    parent: Option<usize>,
    source: Option<Source>,
}

/// Call paths, numbered in order of insertion. Parents come first, and siblings' names differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Node>", into = "Vec<Node>")]
pub struct Tree {
    nodes: Vec<Node>,
    index: HashMap<(Option<usize>, String), usize>,
}

impl Tree {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The child `name` of `parent`, added if it is new.
    pub fn insert(&mut self, parent: Option<usize>, name: &str) -> usize {
        *self
            .index
            .entry((parent, name.to_owned()))
            .or_insert_with(|| {
                let name = name.to_owned();
                self.nodes.push(Node {
                    name,
                    parent,
                    source: None,
                });
                self.nodes.len() - 1
            })
    }

    /// Adds the path with these names, and its callers.
    pub fn insert_path(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Option<usize> {
        (names.into_iter()).fold(None, |parent, name| {
            Some(self.insert(parent, name.as_ref()))
        })
    }

    pub fn child(&self, parent: Option<usize>, name: &str) -> Option<usize> {
        self.index.get(&(parent, name.to_owned())).copied()
    }

    /// The path with these names, from the root.
    pub fn find(&self, names: &[impl AsRef<str>]) -> Option<usize> {
        names.iter().try_fold(None, |parent, name| {
            self.child(parent, name.as_ref()).map(Some)
        })?
    }

    pub fn name(&self, path: usize) -> &str {
        &self.nodes[path].name
    }

    pub fn parent(&self, path: usize) -> Option<usize> {
        self.nodes[path].parent
    }

    pub fn source(&self, path: usize) -> Option<&Source> {
        self.nodes[path].source.as_ref()
    }

    /// Keeps the first source that a path is given.
    pub fn set_source(&mut self, path: usize, source: Source) {
        self.nodes[path].source.get_or_insert(source);
    }

    /// `path`, then its parent, up to its root.
    pub fn ancestors(&self, path: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(path), |&path| self.parent(path))
    }

    /// The names from the root down to `path`.
    pub fn names(&self, path: usize) -> Vec<&str> {
        let mut names: Vec<_> = self.ancestors(path).map(|path| self.name(path)).collect();
        names.reverse();
        names
    }

    /// The names from the root down to `path`, as one unambiguous text.
    pub fn path_text(&self, path: usize) -> String {
        crate::text::join_path(&self.names(path))
    }

    /// Paths with their depths in preorder, siblings in order of insertion.
    pub fn preorder(&self) -> Vec<(usize, usize)> {
        self.preorder_by_key(|path| path)
    }

    /// Paths with their depths in preorder, siblings sorted by `key`.
    pub fn preorder_by_key<K: Ord>(&self, key: impl Fn(usize) -> K) -> Vec<(usize, usize)> {
        let mut sorted: Vec<usize> = (0..self.len()).collect();
        sorted.sort_by_key(|&path| key(path));
        let mut children = vec![Vec::new(); self.len()];
        let mut pending = Vec::new();
        for &path in sorted.iter().rev() {
            match self.parent(path) {
                Some(parent) => children[parent].push(path),
                None => pending.push((path, 0)),
            }
        }
        let mut order = Vec::with_capacity(self.len());
        while let Some((path, depth)) = pending.pop() {
            order.push((path, depth));
            pending.extend(children[path].iter().map(|&child| (child, depth + 1)));
        }
        order
    }

    /// Turns one exclusive value per path into subtree sums.
    pub fn accumulate(&self, values: &mut [f64]) {
        for path in (0..self.len()).rev() {
            if let Some(parent) = self.parent(path) {
                values[parent] += values[path];
            }
        }
    }

    /// Adds the paths of `other`, and returns their numbers here.
    pub fn merge(&mut self, other: &Tree) -> Vec<usize> {
        let mut here = Vec::with_capacity(other.len());
        for node in &other.nodes {
            let path = self.insert(node.parent.map(|parent| here[parent]), &node.name);
            if self.nodes[path].source.is_none() {
                self.nodes[path].source.clone_from(&node.source);
            }
            here.push(path);
        }
        here
    }

    /// The number here of each path of `other`.
    pub fn locate(&self, other: &Tree) -> Vec<Option<usize>> {
        let mut here: Vec<Option<usize>> = Vec::with_capacity(other.len());
        for node in &other.nodes {
            here.push(match node.parent {
                None => self.child(None, &node.name),
                Some(parent) => here[parent].and_then(|at| self.child(Some(at), &node.name)),
            });
        }
        here
    }
}

impl From<Vec<Node>> for Tree {
    fn from(nodes: Vec<Node>) -> Self {
        let keys = nodes.iter().map(|node| (node.parent, node.name.clone()));
        Self {
            index: keys.zip(0..).collect(),
            nodes,
        }
    }
}

impl From<Tree> for Vec<Node> {
    fn from(tree: Tree) -> Self {
        tree.nodes
    }
}
