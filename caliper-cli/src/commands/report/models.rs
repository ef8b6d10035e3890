//! What the viewer is given of the formulas of a scaling study.

use anyhow::Result;
use caliper_analysis::profile::Profile;
use caliper_analysis::scaling::model::{Models, Prediction, Request, Slice, Subject};
use caliper_data::text::printable;
use serde::Serialize;

use super::comparison::THRESHOLD;
use crate::commands::scaling::models::{formula_text, measure, screen};
use crate::output::Screen;

const PLOTTED_REGIONS: usize = 3;

#[derive(Serialize)]
pub struct Fits {
    screen: Screen,
    measure: String,
    target: String,
    /// One for each parameter.
    plots: Vec<Plot>,
    /// In the order of the screen's rows.
    series: Vec<Series>,
}

#[derive(Serialize)]
struct Plot {
    parameter: String,
    /// The other parameter and its value.
    held: Option<String>,
    steps: Vec<f64>,
    /// Each run's position in the report, and its value of the parameter.
    runs: Vec<(usize, f64)>,
    /// If the predicted run lies on this line.
    target: Option<f64>,
}

#[derive(Serialize)]
struct Series {
    name: String,
    /// Empty for what is no region.
    path: String,
    formula: String,
    /// By run.
    measured: Vec<f64>,
    /// By plot, and then by step.
    curves: Vec<Vec<Prediction>>,
    predicted: Prediction,
    /// Whether the plots start with it: the run, the largest predictions, and the largest region so far.
    plotted: bool,
}

impl Fits {
    /// Without a request, over the ranks and threads, if the runs are enough for that.
    pub fn new(profiles: &[Profile], request: Option<Request>) -> Result<Option<Self>> {
        let Some(request) = request.or_else(|| Request::over_workers(profiles)) else {
            return Ok(None);
        };
        let models = Models::new(profiles, None, &request, THRESHOLD)?;
        let (design, slices) = (&models.design, models.slices());
        let plot = |slice: &Slice| {
            let (along, other) = (slice.parameter, 1 - slice.parameter);
            let held = |name| printable(&format!("{name}={}", slice.steps[0][other]));
            Plot {
                parameter: printable(&design.names[along]),
                held: design.names.get(other).map(held),
                steps: slice.steps.iter().map(|place| place[along]).collect(),
                runs: slice.runs.clone(),
                target: slice.has_target.then_some(design.target[along]),
            }
        };
        let largest_so_far = models.largest_at(models.nearest()).map(|part| part.path);
        let series = |(row, subject): (usize, Subject)| {
            let predict = |&place| models.predict(subject, place);
            Series {
                name: printable(models.name(subject)),
                path: (subject.path()).map_or_else(String::new, |path| models.tree.path_text(path)),
                formula: printable(&formula_text(&models, subject)),
                measured: models.measured(subject).to_vec(),
                curves: (slices.iter())
                    .map(|slice| slice.steps.iter().map(predict).collect())
                    .collect(),
                predicted: predict(&design.target),
                plotted: row <= PLOTTED_REGIONS || largest_so_far == Some(subject.path()),
            }
        };
        Ok(Some(Self {
            screen: screen(&models),
            measure: printable(&measure(&models)),
            target: printable(&design.label(design.target)),
            plots: slices.iter().map(plot).collect(),
            series: models
                .subjects()
                .into_iter()
                .enumerate()
                .map(series)
                .collect(),
        }))
    }
}
