use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cores::Cores;
use super::files::{self, FileUse};
use super::histogram::Histogram;
use super::{Activity, Loop, Metadata, Tree, key};
use crate::value::Value;

/// More notes than this would bury the report, and grow with the number of ranks.
const MAX_NOTES: usize = 32;

/// Figures for which a job has the largest value of any rank.
const LARGEST_WINS: [&str; 5] = [
    key::ELAPSED,
    key::THREADS,
    key::THREAD_ROWS,
    key::OVERHEAD,
    key::WORLD_SIZE,
];

/// What all ranks of a profile share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub tree: Tree,
    pub columns: Vec<String>,
    #[serde(with = "super::metadata")]
    pub metadata: Metadata,
    /// What the reader must know to trust the figures: caps that were hit, misuse, missing ranks.
    pub notes: Vec<String>,
    pub loops: Vec<Loop>,
    /// Only in a sampled profile.
    pub activity: Option<Activity>,
    pub cores: Cores,
    /// With `region.stats`: by path, over all ranks.
    pub visits: BTreeMap<usize, Histogram>,
    /// With `io`: the busiest first.
    pub files: Vec<FileUse>,
}

impl Header {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    /// A metadata value as a number. Caliper writes numbers as text.
    pub fn number(&self, key: &str) -> Option<f64> {
        match self.metadata.get(key)? {
            Value::Integer(value) => Some(*value as f64),
            Value::Float(value) => Some(*value),
            Value::Text(text) => text.parse().ok(),
            Value::Bool(_) => None,
        }
    }

    /// The seconds that this share of a path's visits, on all ranks, did not exceed.
    pub fn percentile(&self, path: usize, share: f64) -> Option<f64> {
        self.visits.get(&path)?.percentile(share)
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.metadata.insert(key.to_owned(), value.into());
    }

    pub fn is_partial(&self) -> bool {
        self.metadata.get(key::PARTIAL) == Some(&Value::Bool(true))
    }

    pub fn note(&mut self, note: &str) {
        if self.notes.len() < MAX_NOTES && !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    /// Marks the profile as partial, and names the ranks (ascending) that it lacks and why.
    pub fn note_missing_ranks(&mut self, ranks: &[u32], reason: &str) {
        if ranks.is_empty() {
            return;
        }
        let ranges = ranks.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        let ranges = ranges.collect::<Vec<_>>().join(",");
        let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
        self.notes
            .insert(0, format!("no data from {noun} {ranges}: {reason}"));
        self.set(key::MISSING_RANKS, ranges);
        self.set(key::PARTIAL, true);
    }

    /// Adds the header of a later rank. Where metadata differs, the earlier rank's stays.
    pub fn merge(&mut self, other: &Header) {
        let paths = self.tree.merge_rank(&other.tree);
        for (&path, visits) in &other.visits {
            (paths.get(path)).inspect(|&&path| self.visits.entry(path).or_default().merge(visits));
        }
        if !other.files.is_empty() {
            files::merge(&mut self.files, &other.files);
        }
        for column in &other.columns {
            if !self.columns.contains(column) {
                self.columns.push(column.clone());
            }
        }
        for (key, value) in &other.metadata {
            let larger =
                LARGEST_WINS.contains(&key.as_str()) && other.number(key) > self.number(key);
            if larger || !self.metadata.contains_key(key) {
                self.metadata.insert(key.clone(), value.clone());
            }
        }
        if other.is_partial() {
            self.set(key::PARTIAL, true);
        }
        other.notes.iter().for_each(|note| self.note(note));
        self.cores.merge(&other.cores);
        match (&mut self.activity, &other.activity) {
            (Some(ours), Some(theirs)) => ours.merge(theirs),
            (ours @ None, theirs) => ours.clone_from(theirs),
            (Some(_), None) => {}
        }
        for theirs in &other.loops {
            match self.loops.iter_mut().find(|ours| ours.name == theirs.name) {
                Some(ours) => ours.merge(theirs),
                None => self.loops.push(theirs.clone()),
            }
        }
    }
}
