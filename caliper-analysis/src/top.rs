//! The largest regions, by call path or by name.

use std::collections::HashMap;

use anyhow::{Context, Result};
use caliper_data::profile::{Spread, Tree};

use crate::paths::largest_first;
use crate::profile::{Metric, Profile};

pub struct Entry {
    /// One path, or all paths of one name with the largest first.
    pub paths: Vec<usize>,
    pub spread: Spread,
    /// How many ranks entered any of the paths.
    pub entered: u32,
}

impl Entry {
    pub fn mean(&self) -> f64 {
        self.spread.mean()
    }

    pub fn mean_among_entered(&self) -> f64 {
        self.spread.sum / f64::from(self.entered.max(1))
    }
}

pub fn by_path(profile: &Profile, metric: &Metric) -> Vec<Entry> {
    let entry = |path| Entry {
        paths: vec![path],
        spread: profile.spread(path, metric),
        entered: profile.entered(path),
    };
    let mut entries: Vec<Entry> = profile.paths().map(entry).collect();
    largest_first(&mut entries, Entry::mean);
    entries
}

pub fn by_name(profile: &Profile, metric: &Metric) -> Result<Vec<Entry>> {
    let merge = metric.definition.over_paths.with_context(|| {
        let name = &metric.name;
        format!("\"{name}\" cannot be merged over call paths; leave out --flat")
    })?;
    let inside_itself = recursive_paths(profile.tree());
    let counts =
        |path: usize| !(metric.is_inclusive() && metric.is_additive() && inside_itself[path]);
    let mut entries: Vec<Entry> = paths_by_name(profile.tree())
        .into_iter()
        .map(|mut paths| {
            largest_first(&mut paths, |&path| profile.mean(path, metric));
            Entry {
                paths,
                spread: Spread::default(),
                entered: 0,
            }
        })
        .collect();
    for lane in profile.data.ranks() {
        for entry in &mut entries {
            let counted = entry.paths.iter().filter(|&&path| counts(path));
            let values = counted.map(|&path| lane.row(path)[metric.column]);
            let merged = values.fold(0.0, |a, b| merge.apply(a, b));
            entry.spread.merge(Spread::of(lane.rank, merged));
            let mut values = entry.paths.iter().flat_map(|&path| lane.row(path));
            entry.entered += u32::from(values.any(|&value| value != 0.0));
        }
    }
    largest_first(&mut entries, Entry::mean);
    Ok(entries)
}

/// The paths of each name, in order of the names' first appearance.
pub fn paths_by_name(tree: &Tree) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut index = HashMap::new();
    for path in 0..tree.len() {
        let group = *index.entry(tree.name(path)).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[group].push(path);
    }
    groups
}

/// For each path, whether one of its callers has the same name.
pub fn recursive_paths(tree: &Tree) -> Vec<bool> {
    let mut recursive = vec![false; tree.len()];
    let mut stack = Vec::new();
    let mut open: HashMap<&str, usize> = HashMap::new();
    for (path, depth) in tree.preorder() {
        for closed in stack.drain(depth..) {
            *open.entry(closed).or_default() -= 1;
        }
        let frames = open.entry(tree.name(path)).or_default();
        recursive[path] = *frames > 0;
        *frames += 1;
        stack.push(tree.name(path));
    }
    recursive
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture::profile;

    #[test]
    fn recursion_counts_once() {
        let run = profile(&[
            ("main/f", &[1.0, 0.0]),
            ("main/f/g", &[2.0, 0.0]),
            ("main/f/g/f", &[4.0, 0.0]),
            ("main/h/f", &[8.0, 1.0]),
        ]);
        let flat = |metric| {
            let entries = by_name(&run, &run.metric(metric).unwrap()).unwrap();
            let f = entries
                .iter()
                .find(|entry| run.tree().name(entry.paths[0]) == "f");
            let f = f.unwrap();
            (f.mean(), f.spread.max, f.entered, f.paths.len())
        };
        assert_eq!(flat("time"), (7.0, 13.0, 2, 3));
        assert_eq!(flat("inclusive"), (8.0, 15.0, 2, 3));
    }
}
