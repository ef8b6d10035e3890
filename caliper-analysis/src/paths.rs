//! What the analyses share: call paths in words, and walks over the tree.

use caliper_data::profile::{Kind, Tree};
use serde::Serialize;

/// The `format_version` of every analysis whose JSON is one object.
pub const JSON_VERSION: u32 = 1;

/// How much of a path is shown beside a name, in characters.
const CALLER_WIDTH: usize = 48;

/// A call path, spelled out for output.
#[derive(Clone, Debug, Serialize)]
pub struct Region {
    pub name: String,
    pub path: String,
    #[serde(skip)]
    pub caller: String,
    #[serde(skip)]
    pub kind: Kind,
}

impl Region {
    pub fn at(tree: &Tree, path: usize) -> Self {
        Self {
            name: tree.name(path).to_owned(),
            path: tree.path_text(path),
            caller: caller_text(tree, path),
            kind: tree.kind(path),
        }
    }

    /// The name and its caller, for a sentence.
    pub fn phrase(&self) -> String {
        match self.caller.rsplit('/').next() {
            None | Some("") => self.name.clone(),
            Some(caller) => format!("{} (in {caller})", self.name),
        }
    }
}

/// The nearest callers of `path`: enough to tell regions of one name apart at a glance.
pub fn caller_text(tree: &Tree, path: usize) -> String {
    let mut shown = Vec::new();
    let mut width = 0;
    for caller in tree.ancestors(path).skip(1) {
        width += tree.name(caller).chars().count() + 1;
        if width > CALLER_WIDTH && !shown.is_empty() {
            shown.push("…");
            break;
        }
        shown.push(tree.name(caller));
    }
    shown.reverse();
    shown.join("/")
}

/// Sorts by `key`, largest first. Equal rows keep their order.
pub fn largest_first<T>(rows: &mut [T], key: impl Fn(&T) -> f64) {
    rows.sort_by(|a, b| key(b).total_cmp(&key(a)));
}

/// What is left of each path's inclusive value once its children's are taken away.
pub fn without_children(tree: &Tree, inclusive: &[f64]) -> Vec<f64> {
    let mut own = inclusive.to_vec();
    for (path, value) in inclusive.iter().enumerate() {
        if let Some(parent) = tree.parent(path) {
            own[parent] -= value;
        }
    }
    own
}

/// From the heaviest root through each heaviest child, while that outweighs its caller's own part.
pub fn hot_path(tree: &Tree, subtree_values: &[f64]) -> Vec<usize> {
    let own = without_children(tree, subtree_values);
    let mut heaviest_root = None;
    let mut heaviest_child = vec![None; tree.len()];
    for (path, &value) in subtree_values.iter().enumerate() {
        let heaviest = match tree.parent(path) {
            Some(parent) if value < own[parent] => continue,
            Some(parent) => &mut heaviest_child[parent],
            None => &mut heaviest_root,
        };
        if value > heaviest.map_or(0.0, |other: usize| subtree_values[other]) {
            *heaviest = Some(path);
        }
    }
    std::iter::successors(heaviest_root, |&path| heaviest_child[path]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture::profile;

    #[test]
    fn the_hot_path_ends_where_the_time_is_spent() {
        let run = profile(&[
            ("main/io", &[3.0]),
            ("main/solve", &[4.0]),
            ("main/solve/log", &[1.0]),
            ("worker", &[7.0]),
        ]);
        let values = run.subtree_means(&run.metric("time").unwrap());
        let hot = hot_path(run.tree(), &values);
        let names: Vec<_> = hot.iter().map(|&path| run.tree().name(path)).collect();
        assert_eq!(names, ["main", "solve"]);
    }
}
