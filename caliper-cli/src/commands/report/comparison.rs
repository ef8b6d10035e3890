//! What the viewer is given of a scaling study.

use anyhow::Result;
use caliper_analysis::profile::Profile;
use caliper_analysis::scaling::{self, Kind, Point, Scaling};
use caliper_data::text::printable;
use serde::Serialize;

use crate::commands;
use crate::output::Screen;

/// Regions that stay below this share of every run are left out of the scaling study.
pub const THRESHOLD: f64 = 0.01;
const PLOTTED_REGIONS: usize = 4;

/// Both kinds of scaling, since only the reader knows whether the problem grew.
#[derive(Serialize)]
pub struct Study {
    is_weak: bool,
    axis: &'static str,
    measure: String,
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
    /// Empty for the whole run.
    path: String,
    points: Vec<Point>,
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
        path: (series.path.map(|path| scaling.tree.path_text(path))).unwrap_or_default(),
        points: series.points.clone(),
        plotted: series.path.is_none() || plotted.contains(&series.path),
    };
    scaling.series.iter().map(series).collect()
}
