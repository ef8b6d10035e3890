//! What the writers share. A viewer knows functions, where a tree knows call paths.

use foldhash::HashMap;

use crate::profile::{Header, Tree, key};

/// Paths of one name and file are one frame.
pub struct Frames {
    /// The first path of each frame.
    pub paths: Vec<usize>,
    /// The frame of each path.
    pub of_path: Vec<usize>,
}

impl Frames {
    pub fn new(tree: &Tree) -> Self {
        let (mut known, mut paths) = (HashMap::default(), Vec::new());
        let frame = |path| {
            let file = tree.source(path).map(|source| &source.file);
            *known.entry((tree.name(path), file)).or_insert_with(|| {
                paths.push(path);
                paths.len() - 1
            })
        };
        let of_path = (0..tree.len()).map(frame).collect();
        Self { paths, of_path }
    }

    /// The frames of a path, from the innermost.
    pub fn stack(&self, tree: &Tree, path: usize) -> impl Iterator<Item = usize> {
        tree.ancestors(path).map(|path| self.of_path[path])
    }
}

/// The paths that have a width in a flame graph, in preorder, each with its own value.
pub fn widths(preorder: &[(usize, usize)], value: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
    let all = preorder.iter().map(|&(path, _)| (path, value(path)));
    all.filter(|&(_, own)| own > 0.0 && own.is_finite())
        .collect()
}

/// The program's file name, if the profile tells it.
pub fn program(header: &Header) -> Option<String> {
    let command = header.metadata.get(key::COMMAND)?.to_string();
    let word = command.split_whitespace().next()?;
    word.rsplit('/').next().map(str::to_owned)
}
