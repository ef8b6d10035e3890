//! A formula for each region's cost in one or two parameters of the run, and the prediction of a
//! run that was not made.

mod candidates;
mod costs;
mod design;
mod ensemble;
mod fit;
mod formula;
mod repeats;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use caliper_data::profile::Tree;
use caliper_data::unit::{Unit, ratio};
use serde::Serialize;

use crate::cores::SharedCores;
use crate::paths::largest_first;
use crate::profile::{Metric, Profile};
use crate::scaling::basis::Basis;
use candidates::Candidates;
use costs::Costs;
use ensemble::Ensemble;

pub use design::{Design, Request};
pub use ensemble::COVERAGE;
pub use formula::{Formula, Place};

/// A region that is small in every run may yet grow fastest. This many of the largest are tried.
const SMALL_REGIONS: usize = 200;
/// A lower bound below this share of its value is given as 0.
const NOTHING: f64 = 1e-4;
/// Along a curve.
const STEPS: usize = 24;

pub struct Models {
    pub tree: Tree,
    pub metric: Metric,
    pub basis: Basis,
    pub design: Design,
    /// The regions with the largest prediction first, and then all else. They add up to the run.
    pub parts: Vec<Model>,
    /// What differs among the runs, and is no parameter.
    pub ignored: Vec<String>,
    /// Of the run that lacked cores most.
    pub shared_cores: Option<SharedCores>,
    /// By run.
    whole: Vec<f64>,
}

pub struct Model {
    /// `None` for all else.
    pub path: Option<usize>,
    /// The chance that no other region costs more in the predicted run.
    pub dominance: Option<f64>,
    ensemble: Ensemble,
    /// By run.
    measured: Vec<f64>,
}

/// The whole run, or a part of it.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Run,
    Part(&'a Model),
}

/// The formula's value, in an interval that is to hold [`COVERAGE`] of runs.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Prediction {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// A line through the study on which one parameter changes.
pub struct Slice {
    pub parameter: usize,
    /// From the smallest run or the target to the largest.
    pub steps: Vec<Place>,
    /// The profiles on the line, each with its value of the parameter.
    pub runs: Vec<(usize, f64)>,
    pub has_target: bool,
}

impl Model {
    /// The chance that the formula has the right leading term, among the formulas that were tried.
    pub fn certainty(&self) -> f64 {
        self.ensemble.certainty
    }

    /// How far a run typically is from the formula, as a share of its value.
    pub fn noise(&self) -> f64 {
        self.ensemble.noise
    }

    fn predict(&self, place: Place) -> Prediction {
        let value = self.ensemble.formula.at(place);
        let [low, high] = self.ensemble.outcomes(place).interval();
        Prediction {
            value,
            low: if low < NOTHING * value {
                0.0
            } else {
                low.min(value)
            },
            high: high.max(value),
        }
    }
}

impl Models {
    /// Regions that stay below `threshold` of every run, the predicted one too, count as all else.
    pub fn new(
        profiles: &[Profile],
        metric: Option<&str>,
        request: &Request,
        threshold: f64,
    ) -> Result<Self> {
        let design = Design::new(profiles, request)?;
        let costs = Costs::new(profiles, metric)?;
        let timed = profiles
            .iter()
            .filter(|_| costs.metric.unit == Unit::Seconds);
        let crowded = timed.filter_map(|run| Some(run.shared_cores()?.in_file(&run.label)));
        let share = |cores: &SharedCores| cores.share.unwrap_or(1.0);
        let models = Self {
            parts: parts(&design, &costs, threshold),
            ignored: design.ignored(profiles),
            shared_cores: crowded.max_by(|a, b| share(a).total_cmp(&share(b))),
            design,
            tree: costs.tree,
            metric: costs.metric,
            basis: costs.basis,
            whole: costs.whole,
        };
        ensure!(
            models
                .predict(Subject::Run, models.design.target)
                .high
                .is_finite(),
            "the run to predict is too far from those that were measured; choose a nearer one"
        );
        Ok(models)
    }

    /// The whole run, and then its parts.
    pub fn subjects(&self) -> Vec<Subject<'_>> {
        let parts = self.parts.iter().map(Subject::Part);
        std::iter::once(Subject::Run).chain(parts).collect()
    }

    pub fn name(&self, subject: Subject) -> &str {
        match subject {
            Subject::Run => "(whole run)",
            Subject::Part(part) => part.path.map_or("(all else)", |path| self.tree.name(path)),
        }
    }

    /// That of the run is the sum of its parts'. One of its own would miss a part that is still small.
    pub fn formula(&self, subject: Subject) -> Formula {
        let parts = self.parts_of(subject).iter();
        Formula::new(parts.flat_map(|part| part.ensemble.formula.terms().iter().copied()))
    }

    /// The bounds of the parts add up too, since what slows one region tends to slow the others.
    pub fn predict(&self, subject: Subject, place: Place) -> Prediction {
        let predictions = self
            .parts_of(subject)
            .iter()
            .map(|part| part.predict(place));
        predictions.fold(Prediction::default(), |sum, part| Prediction {
            value: sum.value + part.value,
            low: sum.low + part.low,
            high: sum.high + part.high,
        })
    }

    /// Of the whole run at `place`, by the formulas.
    pub fn share(&self, subject: Subject, place: Place) -> Option<f64> {
        let value = |subject| -> f64 {
            let parts = self.parts_of(subject).iter();
            parts.map(|part| part.ensemble.formula.at(place)).sum()
        };
        ratio(value(subject), value(Subject::Run))
    }

    /// By run.
    pub fn measured<'a>(&'a self, subject: Subject<'a>) -> &'a [f64] {
        match subject {
            Subject::Run => &self.whole,
            Subject::Part(part) => &part.measured,
        }
    }

    /// The region that costs most at `place`, by the formulas.
    pub fn largest_at(&self, place: Place) -> Option<&Model> {
        let value = |part: &Model| part.ensemble.formula.at(place);
        let regions = (self.parts.iter().rev()).filter(|it| it.path.is_some() && value(it) > 0.0);
        regions.max_by(|a, b| value(a).total_cmp(&value(b)))
    }

    /// The measured place that is nearest to the target, in ratios.
    pub fn nearest(&self) -> Place {
        let Design { places, target, .. } = &self.design;
        let distance = |it: &Place| {
            caliper_data::margin::root_of_squares(
                (it[0] / target[0]).ln(),
                (it[1] / target[1]).ln(),
            )
        };
        let nearer = |a, b| if distance(&b) < distance(&a) { b } else { a };
        places.iter().copied().fold(places[0], nearer)
    }

    /// For each parameter, the line with most places; of those, the nearest to the target.
    pub fn slices(&self) -> Vec<Slice> {
        let design = &self.design;
        let slice = |parameter: usize| {
            let (other, target) = (1 - parameter, design.target);
            let count = |held: f64| design.places.iter().filter(|it| it[other] == held).count();
            let distance = |held: f64| (held / target[other]).ln().abs();
            let better = |a: &f64, b: &f64| {
                (count(*a).cmp(&count(*b))).then(distance(*b).total_cmp(&distance(*a)))
            };
            let held = design
                .values(other)
                .into_iter()
                .max_by(better)
                .unwrap_or(1.0);
            let [low, high] = design.range(parameter);
            let (low, high) = (low.min(target[parameter]), high.max(target[parameter]));
            let step = |step: usize| {
                let mut place = [held; 2];
                place[parameter] = low * (high / low).powf(step as f64 / STEPS as f64);
                place
            };
            let on_line = (design.places.iter().zip(&design.runs)).filter(|it| it.0[other] == held);
            let runs =
                on_line.flat_map(|(place, runs)| runs.iter().map(|&run| (run, place[parameter])));
            Slice {
                parameter,
                steps: (0..=STEPS).map(step).collect(),
                runs: runs.collect(),
                has_target: held == target[other],
            }
        };
        (0..design.names.len()).map(slice).collect()
    }

    fn parts_of<'a>(&'a self, subject: Subject<'a>) -> &'a [Model] {
        match subject {
            Subject::Run => &self.parts,
            Subject::Part(part) => std::slice::from_ref(part),
        }
    }
}

impl<'a> Subject<'a> {
    pub fn part(self) -> Option<&'a Model> {
        match self {
            Self::Run => None,
            Self::Part(part) => Some(part),
        }
    }

    pub fn path(self) -> Option<usize> {
        self.part()?.path
    }
}

fn parts(design: &Design, costs: &Costs, threshold: f64) -> Vec<Model> {
    let candidates = Candidates::new(&design.places);
    let model = |path: Option<usize>, measured: Vec<f64>| {
        let at_place = |runs: &Vec<usize>| runs.iter().map(|&run| measured[run]).collect();
        let runs: Vec<Vec<f64>> = design.runs.iter().map(at_place).collect();
        Model {
            path,
            dominance: None,
            ensemble: Ensemble::new(&candidates, &runs),
            measured,
        }
    };
    let predicted = |part: &Model| part.ensemble.formula.at(design.target);

    let mut paths: Vec<(usize, f64)> = (0..costs.tree.len())
        .map(|it| (it, costs.peak_share(it)))
        .collect();
    paths.retain(|&(_, share)| share > 0.0);
    largest_first(&mut paths, |&(_, share)| share);
    let large = paths.partition_point(|&(_, share)| share >= threshold);
    paths.truncate(large + SMALL_REGIONS);
    let mut parts: Vec<Model> = (paths.iter())
        .map(|&(it, _)| model(Some(it), costs.of(it)))
        .collect();
    let least = threshold * parts.iter().map(predicted).sum::<f64>();
    // A tiny region's noise alone can look like steep growth, so its lower bound must have grown.
    let small = parts.split_off(large).into_iter();
    parts.extend(small.filter(|part| {
        let most = part.measured.iter().copied().fold(0.0, f64::max);
        predicted(part) >= least && part.predict(design.target).low > most
    }));
    largest_first(&mut parts, predicted);

    let outcomes: Vec<_> = parts
        .iter()
        .map(|part| part.ensemble.outcomes(design.target))
        .collect();
    for (at, part) in parts.iter_mut().enumerate() {
        let others = outcomes[..at].iter().chain(&outcomes[at + 1..]);
        part.dominance = Some(outcomes[at].chance_above(others));
    }
    let named: Vec<usize> = parts.iter().filter_map(|part| part.path).collect();
    let rest = costs.without(&named);
    if rest.iter().any(|&value| value > 0.0) {
        parts.push(model(None, rest));
    }
    parts
}
