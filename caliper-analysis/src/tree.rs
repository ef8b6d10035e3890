//! The call tree, largest callee first.

use std::cmp::Reverse;

use crate::paths::hot_path;
use crate::profile::{Metric, Profile};
use crate::range::Amount;

pub struct Row {
    pub path: usize,
    pub depth: usize,
    pub is_hot: bool,
}

/// The callers of a path that passes stay too.
pub struct Filter<'a> {
    pub depth: Option<u32>,
    /// Of a subtree.
    pub threshold: Amount,
    /// A name must hold one of these, in any case, if there are any.
    pub names: &'a [String],
    pub only_hot: bool,
    pub only_entered: bool,
}

impl Filter<'_> {
    pub fn rows(&self, profile: &Profile, metric: &Metric) -> Vec<Row> {
        let tree = profile.tree();
        let weights = profile.subtree_means(metric);
        let mut is_hot = vec![false; tree.len()];
        for path in hot_path(tree, &weights) {
            is_hot[path] = true;
        }
        let smallest = self.threshold.of(profile.total(metric));
        let wanted: Vec<String> = self.names.iter().map(|text| text.to_lowercase()).collect();
        let passes = |path: usize| {
            let name = tree.name(path).to_lowercase();
            (wanted.is_empty() || wanted.iter().any(|text| name.contains(text)))
                && weights[path].abs() >= smallest
                && (is_hot[path] || !self.only_hot)
                && (profile.entered(path) > 0 || !self.only_entered)
        };
        // Counts what passes in each subtree, so that callers stay too.
        let mut passing: Vec<f64> = profile
            .paths()
            .map(|path| f64::from(passes(path)))
            .collect();
        tree.accumulate(&mut passing);
        let levels = self.depth.map_or(usize::MAX, |depth| depth as usize);
        // The bits of floats without a sign are in the order of their values.
        tree.preorder_by_key(|path| Reverse(weights[path].abs().to_bits()))
            .into_iter()
            .filter(|&(path, depth)| passing[path] > 0.0 && depth < levels)
            .map(|(path, depth)| Row {
                path,
                depth,
                is_hot: is_hot[path],
            })
            .collect()
    }
}
