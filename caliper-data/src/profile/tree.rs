use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The standard reserves these prefixes among a binary's symbols. For a path it is only a guess,
/// for files that do not state its [`Kind`].
pub fn has_mpi_prefix(name: &str) -> bool {
    name.starts_with("MPI_") || name.starts_with("PMPI_")
}

/// What a path's last name stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// A region or a function of the program.
    #[default]
    Code,
    MpiCall,
}

/// A line of the program, such as that of a region's annotation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct TreeEntry {
    name: String,
    parent: Option<usize>,
    source: Option<Source>,
    kind: Kind,
}

/// Call paths, numbered in order of insertion. Parents come first, and siblings' names differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<TreeEntry>", into = "Vec<TreeEntry>")]
pub struct Tree {
    nodes: Vec<TreeEntry>,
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
                self.nodes.push(TreeEntry {
                    name,
                    parent,
                    source: None,
                    kind: Kind::Code,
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

    pub fn kind(&self, path: usize) -> Kind {
        self.nodes[path].kind
    }

    pub fn is_mpi_call(&self, path: usize) -> bool {
        self.kind(path) == Kind::MpiCall
    }

    /// A path that was once given a special kind keeps it.
    pub fn set_kind(&mut self, path: usize, kind: Kind) {
        if kind != Kind::Code {
            self.nodes[path].kind = kind;
        }
    }

    /// For a file that does not state the kinds.
    pub fn guess_kinds(&mut self) {
        for node in self.nodes.iter_mut().filter(|it| has_mpi_prefix(&it.name)) {
            node.kind = Kind::MpiCall;
        }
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
            self.set_kind(path, node.kind);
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

impl From<Vec<TreeEntry>> for Tree {
    fn from(nodes: Vec<TreeEntry>) -> Self {
        let keys = nodes.iter().map(|node| (node.parent, node.name.clone()));
        Self {
            index: keys.zip(0..).collect(),
            nodes,
        }
    }
}

impl From<Tree> for Vec<TreeEntry> {
    fn from(tree: Tree) -> Self {
        tree.nodes
    }
}
