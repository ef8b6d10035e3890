//! What our files hold beyond Caliper's formats, in one object that other readers pass over.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DAMAGED, names};
use crate::profile::cores::Cores;
use crate::profile::files::FileUse;
use crate::profile::histogram::Histogram;
use crate::profile::status::Status;
use crate::profile::{Activity, Function, Header, Kind, Lane, Loop, Source, Traffic, Tree};
use crate::value::Value;

/// Raised only when older readers would misread a file; they ignore fields that they do not know.
/// A new field, at any depth, needs `#[serde(default)]`, since older files lack it.
pub const VERSION: i64 = 1;

pub fn check_version(version: &Value) -> Result<(), String> {
    match version.to_string().parse::<i64>() {
        Ok(1..=VERSION) => Ok(()),
        Ok(newer) if newer > VERSION => Err(format!(
            "the file has format version {newer}, and this release reads up to {VERSION}; update cali"
        )),
        _ => Err(format!(
            "{} is no version number; {DAMAGED}",
            names::VERSION
        )),
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// In order of first visit, which the file's own sorted nodes have lost.
    paths: Vec<Path>,
    /// Positions in `paths`. The files of other tools, and our earliest, do not say.
    mpi_calls: Option<Vec<usize>>,
    pub notes: Vec<String>,
    pub loops: Vec<Loop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    activity: Option<Activity>,
    #[serde(skip_serializing_if = "Cores::is_empty")]
    pub cores: Cores,
    /// Sender, receiver, messages and bytes.
    messages: Vec<(u32, u32, u64, u64)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileUse>,
    /// By rank.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    statuses: Vec<(u32, Status)>,
}

#[derive(Serialize, Deserialize)]
struct Path {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    function: Option<Function>,
    /// Buckets with their visits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    visits: Vec<(u16, u64)>,
}

impl Details {
    /// `names` are the paths' names as the file spells them.
    pub fn new(tree: &Tree, names: &[String]) -> Self {
        let path = |(path, name): (usize, &String)| Path {
            name: name.clone(),
            parent: tree.parent(path),
            source: tree.source(path).cloned(),
            function: tree.function(path).cloned(),
            visits: Vec::new(),
        };
        Self {
            paths: names.iter().enumerate().map(path).collect(),
            mpi_calls: Some(
                (0..tree.len())
                    .filter(|&path| tree.is_mpi_call(path))
                    .collect(),
            ),
            ..Self::default()
        }
    }

    pub fn add_lane(&mut self, lane: &Lane) {
        let entry = |sent: &Traffic| (lane.rank, sent.to, sent.messages, sent.bytes);
        self.messages.extend(lane.sent.iter().map(entry));
        (self.statuses).extend(lane.status.clone().map(|status| (lane.rank, *status)));
    }

    pub fn add_header(&mut self, header: &Header) {
        self.notes.splice(0..0, header.notes.iter().cloned());
        self.loops.clone_from(&header.loops);
        self.activity.clone_from(&header.activity);
        self.cores.clone_from(&header.cores);
        self.files.clone_from(&header.files);
        for (&path, visits) in &header.visits {
            self.paths[path].visits = visits.buckets().collect();
        }
        if !header.is_partial() {
            self.statuses.retain_mut(|(_, status)| {
                (status.place, status.iteration) = (None, None);
                status.memory.is_some()
            });
        }
    }

    pub fn take_activity(&mut self) -> Result<Option<Activity>, String> {
        match self.activity.take() {
            Some(activity) if !activity.is_consistent() => Err(format!(
                "the activity in {} refers to stacks or times that cannot be; {DAMAGED}",
                names::DETAILS
            )),
            activity => Ok(activity),
        }
    }

    /// The notes as one metadata value, for those who open the file in Hatchet.
    pub fn visible_notes(&self) -> Option<Value> {
        (!self.notes.is_empty()).then(|| self.notes.join("\n").into())
    }

    /// The described paths that are `present`, with their sources and visits. They are matched by
    /// name, because a tool may have filtered or sorted the file.
    pub fn tree(&self, present: &Tree) -> Result<(Tree, BTreeMap<usize, Histogram>), String> {
        let (mut tree, mut visits) = (Tree::default(), BTreeMap::<_, Histogram>::new());
        // For each described path, its numbers in `present` and in `tree`.
        let mut found: Vec<Option<(usize, usize)>> = Vec::with_capacity(self.paths.len());
        for path in &self.paths {
            let parent = match path.parent.map(|parent| found.get(parent)) {
                None => Some((None, None)),
                Some(Some(parent)) => parent.map(|(there, here)| (Some(there), Some(here))),
                Some(None) => {
                    let (details, index) = (names::DETAILS, found.len());
                    return Err(format!(
                        "path {index} of {details} comes before its parent; {DAMAGED}"
                    ));
                }
            };
            found.push(parent.and_then(|(there, here)| {
                let there = present.child(there, &path.name)?;
                let here = tree.insert(here, &path.name);
                if let Some(source) = &path.source {
                    tree.set_source(here, source.clone());
                }
                if let Some(function) = &path.function {
                    tree.set_function(here, function);
                }
                for &(bucket, count) in &path.visits {
                    visits.entry(here).or_default().add(bucket.into(), count);
                }
                Some((there, here))
            }));
        }
        for &described in self.mpi_calls.iter().flatten() {
            if let Some(&Some((_, here))) = found.get(described) {
                tree.set_kind(here, Kind::MpiCall);
            }
        }
        Ok((tree, visits))
    }

    pub fn states_kinds(&self) -> bool {
        self.mpi_calls.is_some()
    }

    /// Gives each rank's messages and status to its first lane. `lanes` are in order of rank.
    pub fn deliver(&mut self, lanes: &mut [Lane]) {
        fn of_rank(lanes: &mut [Lane], rank: u32) -> Option<&mut Lane> {
            let first = lanes.partition_point(|lane| lane.rank < rank);
            lanes.get_mut(first).filter(|lane| lane.rank == rank)
        }
        for (rank, status) in self.statuses.drain(..) {
            if let Some(lane) = of_rank(lanes, rank) {
                lane.status = Some(Box::new(status));
            }
        }
        for &(from, to, messages, bytes) in &self.messages {
            if let Some(lane) = of_rank(lanes, from) {
                lane.sent.push(Traffic {
                    to,
                    messages,
                    bytes,
                });
            }
        }
    }
}
