//! What the viewer is given of several profiles together.

use anyhow::Result;
use caliper_analysis::diff::{Change, Diff};
use caliper_analysis::efficiency::ACCEPTABLE;
use caliper_analysis::paths::{Region, largest_first};
use caliper_analysis::profile::Profile;
use caliper_analysis::sampled::Sampled;
use caliper_analysis::sampled::diff::{Compared, SampledDiff};
use caliper_analysis::scaling::{self, Kind, Point, Scaling};
use caliper_data::profile::column;
use caliper_data::text::printable;
use serde::Serialize;

use super::screens::{self, LIMIT};
use crate::commands;
use crate::output::Screen;

const CHANGES: usize = 16;
/// Regions that stay below this share of every run are left out of the scaling study.
const THRESHOLD: f64 = 0.01;
const PLOTTED_REGIONS: usize = 4;

#[derive(Serialize)]
pub struct Difference {
    screen: Screen,
    before: String,
    after: String,
    total: Figures,
    /// The largest changes of exclusive time, from increase to decrease.
    rows: Vec<Row>,
    sampled: Option<Elapsed>,
}

/// Of two sampled runs.
#[derive(Serialize)]
struct Elapsed {
    total: Figures,
    activities: Vec<Row>,
    functions: Vec<Row>,
}

impl Elapsed {
    fn new(before: &Profile, after: &Profile) -> Option<Self> {
        let mut diff = SampledDiff::new(&Sampled::of(before)?, &Sampled::of(after)?);
        diff.sort_by_size();
        diff.functions.truncate(CHANGES);
        largest_first(&mut diff.functions, |row| row.change.difference());
        let row = |row: &Compared| {
            let file = row.location.as_deref().map(printable);
            let name = printable(&row.label);
            Row {
                phrase: (file.as_ref()).map_or(name.clone(), |file| format!("{name} (in {file})")),
                name,
                path: file.unwrap_or_default(),
                change: Figures::new(row.change),
            }
        };
        Some(Self {
            total: Figures::new(diff.total),
            activities: diff.activities.iter().map(row).collect(),
            functions: diff.functions.iter().map(row).collect(),
        })
    }
}

#[derive(Serialize)]
struct Row {
    name: String,
    /// The name with its caller.
    phrase: String,
    path: String,
    #[serde(flatten)]
    change: Figures,
}

#[derive(Serialize)]
struct Figures {
    before: Option<f64>,
    after: Option<f64>,
    difference: f64,
    relative: Option<f64>,
}

impl Figures {
    fn new(change: Change) -> Self {
        Self {
            before: change.before,
            after: change.after,
            difference: change.difference(),
            relative: change.relative(),
        }
    }
}

impl Difference {
    pub fn new(before: &Profile, after: &Profile) -> Result<Self> {
        let mut diff = Diff::new(before, after, column::TIME)?;
        diff.sort_by_size();
        let row = |&(path, change): &(usize, Change)| {
            let region = Region::at(&diff.tree, path);
            Row {
                name: printable(&region.name),
                phrase: printable(&region.phrase()),
                path: region.path,
                change: Figures::new(change),
            }
        };
        let mut rows: Vec<Row> = diff.changes.iter().take(CHANGES).map(row).collect();
        largest_first(&mut rows, |row| row.change.difference);
        Ok(Self {
            screen: screens::difference(before, after, &LIMIT)?,
            before: before.label.clone(),
            after: after.label.clone(),
            total: Figures::new(diff.total),
            rows,
            sampled: Elapsed::new(before, after),
        })
    }
}

/// Both kinds of scaling, since only the reader knows whether the problem grew.
#[derive(Serialize)]
pub struct Study {
    is_weak: bool,
    axis: &'static str,
    measure: String,
    acceptable: f64,
    workers: Vec<u64>,
    labels: Vec<String>,
    /// Strong, and weak.
    screens: [Screen; 2],
    strong: Vec<Series>,
    weak: Vec<Series>,
}

#[derive(Serialize)]
struct Series {
    name: String,
    depth: usize,
    points: Vec<Point>,
    stops_at: Option<usize>,
    /// Whether the plots start with it.
    plotted: bool,
}

impl Study {
    /// `None` if all runs have one size.
    pub fn new(profiles: &[Profile], kind: Kind) -> Result<Option<Self>> {
        if (profiles.iter().map(scaling::size_of)).is_sorted_by(|a, b| a == b) {
            return Ok(None);
        }
        let strong = Scaling::new(profiles, None, Kind::Strong, THRESHOLD)?;
        let weak = Scaling::new(profiles, None, Kind::Weak, THRESHOLD)?;
        Ok(Some(Self {
            is_weak: kind == Kind::Weak,
            axis: strong.axis(),
            measure: printable(&strong.measure()),
            acceptable: ACCEPTABLE,
            workers: strong.sizes.iter().map(|size| size.workers).collect(),
            labels: (0..strong.sizes.len())
                .map(|size| strong.size_label(size))
                .collect(),
            screens: [
                commands::scaling::screen(&strong, Kind::Strong),
                commands::scaling::screen(&weak, Kind::Weak),
            ],
            strong: series(&strong),
            weak: series(&weak),
        }))
    }
}

fn series(scaling: &Scaling) -> Vec<Series> {
    let mut culprits = scaling.culprits();
    // Against a baseline of next to nothing, a curve says nothing and flattens the others.
    let smallest = THRESHOLD * scaling.series[0].points[0].value;
    culprits.retain(|series| series.points[0].value >= smallest);
    let plotted: Vec<_> = culprits
        .iter()
        .take(PLOTTED_REGIONS)
        .map(|series| series.path)
        .collect();
    let series = |series: &scaling::Series| Series {
        name: printable(scaling.name(series)),
        depth: series.depth,
        points: series.points.clone(),
        stops_at: series.stops_at,
        plotted: series.path.is_none() || plotted.contains(&series.path),
    };
    scaling.series.iter().map(series).collect()
}
