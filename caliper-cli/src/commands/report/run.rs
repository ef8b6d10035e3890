//! What the viewer is given of one profile. Large arrays are `f32`, which halves the file.

use anyhow::Result;
use caliper_analysis::efficiency::{self, Activity, Split};
use caliper_analysis::imbalance::Imbalance;
use caliper_analysis::input::source::SourceOptions;
use caliper_analysis::paths::largest_first;
use caliper_analysis::profile::{Metric, Profile};
use caliper_analysis::sampled::Sampled;
use caliper_analysis::summary::RunSummary;
use caliper_data::profile::status::Memory;
use caliper_data::profile::{Lane, Loop, column};
use caliper_data::text::printable;
use caliper_data::unit::Unit;
use serde::Serialize;

use super::sampled::Samples;
use super::screens::Screens;
use super::tasks::Tasks;
use super::timeline::{Timeline, Traced};

/// With every path, the heat map would grow as ranks times paths.
const HEAT_ROWS: usize = 24;
/// Rows below this share of the hottest cell would be blank.
const COLDEST_ROW: f64 = 0.01;

#[derive(Serialize)]
pub struct Run {
    /// What the address calls it.
    pub name: String,
    pub summary: RunSummary,
    screens: Screens,
    coverage: String,
    /// Parents first.
    nodes: Vec<TreeNode>,
    /// `time` first.
    weights: Vec<Weights>,
    ranks: Vec<Rank>,
    /// For `time` and for `time (inc)`.
    heat: Vec<Heat>,
    loops: Vec<Loop>,
    timeline: Option<Timeline>,
    tasks: Option<Tasks>,
    samples: Option<Samples>,
}

#[derive(Serialize)]
struct TreeNode {
    name: String,
    parent: Option<usize>,
    source: Option<String>,
    activity: Activity,
    entered: u32,
    estimated: bool,
    visits: Option<f64>,
    /// With `region.stats`: seconds with their visits on all ranks, shortest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lengths: Vec<(f32, u64)>,
}

/// A column that can give a flame graph its widths, with each node's mean over ranks.
#[derive(Serialize)]
struct Weights {
    name: String,
    unit: Unit,
    values: Vec<f64>,
    /// Sums over subtrees.
    subtree: Vec<f64>,
}

#[derive(Serialize)]
struct Rank {
    rank: u32,
    seconds: Split,
    /// Receiver, messages and bytes.
    sent: Vec<(u32, u64, u64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<Memory>,
}

#[derive(Serialize)]
struct Heat {
    name: String,
    rows: Vec<HeatRow>,
}

#[derive(Serialize)]
struct HeatRow {
    node: usize,
    mean: f64,
    imbalance: f64,
    /// In the order of `ranks`.
    values: Vec<f32>,
}

impl Run {
    pub fn new(profile: &Profile, mut traced: Traced, sources: &SourceOptions) -> Result<Self> {
        let (time, inclusive) = (
            profile.metric(column::TIME)?,
            profile.metric(column::INCLUSIVE)?,
        );
        let header = profile.header();
        let rank = |(lane, (rank, seconds)): (&Lane, _)| Rank {
            rank,
            seconds,
            sent: lane
                .sent
                .iter()
                .map(|sent| (sent.to, sent.messages, sent.bytes))
                .collect(),
            memory: lane.status.as_ref().and_then(|it| it.memory.clone()),
        };
        let samples =
            Sampled::of(profile).map(|run| Samples::new(&run, sources, &mut traced.notes));
        let mut summary = RunSummary::new(profile, &time, traced.facts.as_ref())?;
        // A trace's notes also name the ranks.
        let is_repeated = |own: &String| traced.notes.iter().any(|note| note.ends_with(own));
        summary.notes.retain(|own| !is_repeated(own));
        summary
            .notes
            .extend(traced.notes.iter().map(|note| printable(note)));
        Ok(Self {
            name: printable(&profile.label),
            screens: Screens::new(profile, &summary)?,
            summary,
            coverage: profile.coverage(),
            nodes: nodes(profile),
            weights: weights(profile),
            ranks: profile
                .data
                .ranks()
                .zip(efficiency::splits(profile)?)
                .map(rank)
                .collect(),
            heat: vec![heat(profile, &time), heat(profile, &inclusive)],
            loops: header.loops.clone(),
            timeline: traced.timeline,
            tasks: traced.tasks,
            samples,
        })
    }
}

fn nodes(profile: &Profile) -> Vec<TreeNode> {
    let tree = profile.tree();
    let activities = efficiency::activities(tree);
    let visits = profile.column(column::COUNT);
    let node = |path| TreeNode {
        name: printable(tree.name(path)),
        parent: tree.parent(path),
        source: tree
            .source(path)
            .map(|source| format!("{}:{}", source.file, source.line)),
        activity: activities[path],
        entered: profile.entered(path),
        estimated: profile.is_estimated(path),
        visits: visits
            .as_ref()
            .and_then(|visits| profile.mean_if_known(path, visits)),
        lengths: (profile
            .header()
            .visits
            .get(&path)
            .into_iter()
            .flat_map(|it| it.lengths()))
        .map(|(seconds, visits)| (seconds as f32, visits))
        .collect(),
    };
    profile.paths().map(node).collect()
}

fn weights(profile: &Profile) -> Vec<Weights> {
    let describe = |metric: Metric| {
        let values = profile.means(&metric);
        let can_be_widths = metric.is_additive()
            && !metric.is_inclusive()
            && values.iter().all(|&own| own >= 0.0)
            && values.iter().any(|&own| own > 0.0);
        (can_be_widths || metric.name == column::TIME).then(|| Weights {
            name: printable(&metric.name),
            unit: metric.unit,
            values,
            subtree: profile.subtree_means(&metric),
        })
    };
    let names = profile.header().columns.iter();
    let mut columns: Vec<_> = (names.filter_map(|name| profile.column(name)))
        .filter(|metric| !metric.is_over_ranks() && !metric.name.contains('#'))
        .filter_map(describe)
        .collect();
    columns.sort_by_key(|column| column.name != column::TIME);
    columns
}

fn heat(profile: &Profile, metric: &Metric) -> Heat {
    let mut largest: Vec<_> = profile
        .paths()
        .filter_map(|path| Imbalance::at(profile, path, metric))
        .collect();
    largest_first(&mut largest, |row| row.spread.max);
    let hottest = largest.first().map_or(0.0, |row| row.spread.max);
    largest.retain(|row| row.spread.max >= COLDEST_ROW * hottest);
    let row = |row: &Imbalance| HeatRow {
        node: row.path,
        mean: row.spread.mean(),
        imbalance: row.factor,
        values: profile
            .data
            .ranks()
            .map(|lane| lane.row(row.path)[metric.column] as f32)
            .collect(),
    };
    Heat {
        name: metric.name.clone(),
        rows: largest.iter().take(HEAT_ROWS).map(row).collect(),
    }
}
