use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::function::{Function, tell_apart};

/// Hatchet recurses over the tree, and Python's stack ends near depth 1,000.
pub const MAX_DEPTH: u32 = 400;
/// The root of work whose caller is not known.
pub const RAYON: &str = "<rayon>";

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
    /// What the name stands for, unless the user chose it.
    function: Option<Function>,
}

impl TreeEntry {
    fn new(parent: Option<usize>, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            parent,
            source: None,
            kind: Kind::Code,
            function: None,
        }
    }
}

/// Call paths, numbered in order of insertion. Parents come first, and siblings' names differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<TreeEntry>", into = "Vec<TreeEntry>")]
pub struct Tree {
    nodes: Vec<TreeEntry>,
    index: HashMap<(Option<usize>, String), usize>,
    functions: HashMap<(Option<usize>, Function), usize>,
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
                self.nodes.push(TreeEntry::new(parent, name));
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

    pub fn function(&self, path: usize) -> Option<&Function> {
        self.nodes[path].function.as_ref()
    }

    /// Keeps the first function that a path is given.
    pub fn set_function(&mut self, path: usize, function: &Function) {
        let node = &mut self.nodes[path];
        if node.function.is_none() {
            node.function = Some(function.clone());
            self.functions.insert((node.parent, function.clone()), path);
        }
    }

    /// Whether `name` is the path's last name, or the short name of the function behind that.
    pub fn is_called(&self, path: usize, name: &str) -> bool {
        self.name(path) == name || self.function(path).is_some_and(|it| it.name == name)
    }

    /// Gives each function the shortest name that tells it from the others in this tree.
    pub fn name_functions(&mut self) {
        let given = self.nodes.iter().filter(|node| node.function.is_none());
        let given: HashSet<_> = given.map(|node| (node.parent, &node.name)).collect();
        let functions = || self.functions.keys().map(|(_, function)| function);
        let mut taken = HashSet::default();
        let names = loop {
            let (names, known) = (tell_apart(functions(), &taken), taken.len());
            let places = self.functions.keys().map(|(at, it)| (*at, &names[it]));
            let clashes = places.filter(|place| given.contains(place));
            taken.extend(clashes.map(|(_, name)| name.clone()));
            if taken.len() == known {
                break names;
            }
        };
        drop(given);
        for ((_, function), &path) in &self.functions {
            self.nodes[path].name.clone_from(&names[function]);
        }
        self.index = index_of(&self.nodes);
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

    /// Adds the paths of `other`, matched by their names, and returns their numbers here.
    pub fn merge(&mut self, other: &Tree) -> Vec<usize> {
        let mut here = Vec::with_capacity(other.len());
        for node in &other.nodes {
            let path = self.insert(node.parent.map(|parent| here[parent]), &node.name);
            self.describe_like(path, node);
            here.push(path);
        }
        here
    }

    /// The same for another rank of one job. It may have met other functions of the same short
    /// names, so functions are matched by what they are, and may get longer names.
    pub fn merge_rank(&mut self, other: &Tree) -> Vec<usize> {
        let (mut here, mut needs_names) = (Vec::with_capacity(other.len()), false);
        for node in &other.nodes {
            let parent = node.parent.map(|parent| here[parent]);
            let path = self.counterpart(parent, node).unwrap_or_else(|| {
                let path = self.nodes.len();
                self.nodes.push(TreeEntry::new(parent, &node.name));
                needs_names |= match node.function {
                    Some(_) => true,
                    None => (self.index.insert((parent, node.name.clone()), path)).is_some(),
                };
                path
            });
            self.describe_like(path, node);
            here.push(path);
        }
        if needs_names {
            self.name_functions();
        }
        here
    }

    /// The number here of each path of a rank that was [merged](Self::merge_rank).
    pub fn locate(&self, other: &Tree) -> Vec<Option<usize>> {
        let mut here: Vec<Option<usize>> = Vec::with_capacity(other.len());
        for node in &other.nodes {
            here.push(match node.parent {
                None => self.counterpart(None, node),
                Some(parent) => here[parent].and_then(|at| self.counterpart(Some(at), node)),
            });
        }
        here
    }

    fn counterpart(&self, parent: Option<usize>, theirs: &TreeEntry) -> Option<usize> {
        match &theirs.function {
            Some(function) => self.functions.get(&(parent, function.clone())).copied(),
            None => (self.child(parent, &theirs.name)).filter(|&it| self.function(it).is_none()),
        }
    }

    fn describe_like(&mut self, path: usize, theirs: &TreeEntry) {
        if self.nodes[path].source.is_none() {
            self.nodes[path].source.clone_from(&theirs.source);
        }
        self.set_kind(path, theirs.kind);
        if let Some(function) = &theirs.function {
            self.set_function(path, function);
        }
    }
}

fn index_of(nodes: &[TreeEntry]) -> HashMap<(Option<usize>, String), usize> {
    let keys = nodes.iter().map(|node| (node.parent, node.name.clone()));
    keys.zip(0..).collect()
}

impl From<Vec<TreeEntry>> for Tree {
    fn from(nodes: Vec<TreeEntry>) -> Self {
        let function =
            |(node, path): (&TreeEntry, _)| Some(((node.parent, node.function.clone()?), path));
        Self {
            index: index_of(&nodes),
            functions: nodes.iter().zip(0..).filter_map(function).collect(),
            nodes,
        }
    }
}

impl From<Tree> for Vec<TreeEntry> {
    fn from(tree: Tree) -> Self {
        tree.nodes
    }
}
