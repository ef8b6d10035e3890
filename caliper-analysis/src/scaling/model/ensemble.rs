//! All formulas that one region's runs allow, each by its evidence (Bayesian model averaging).

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use super::candidates::Candidates;
use super::fit::{Fit, Problem};
use super::formula::{Formula, Place, Term, leading};
use super::repeats::Repeats;

/// The share of runs that an interval is to hold.
pub const COVERAGE: f64 = 0.95;
const DRAWS: usize = 1000;
/// The logarithm of the odds against the best formula beyond which one is left out.
const HOPELESS: f64 = 14.0;

#[derive(Default)]
pub struct Ensemble {
    /// The best of those that have the likeliest leading term.
    pub formula: Formula,
    /// The chance of that leading term.
    pub certainty: f64,
    /// How far a run typically is from the formula, as a share of its value.
    pub noise: f64,
    /// Fits, each with as many draws of its error as its share of the evidence asks for.
    draws: Vec<(Fit, Vec<f64>)>,
}

impl Ensemble {
    /// From the runs at each of the candidates' places.
    pub fn new(candidates: &Candidates, runs: &[Vec<f64>]) -> Self {
        let fitted = Repeats::new(runs).and_then(|repeats| Self::fitted(candidates, &repeats));
        fitted.unwrap_or(Self {
            certainty: 1.0,
            ..Self::default()
        })
    }

    fn fitted(candidates: &Candidates, repeats: &Repeats) -> Option<Self> {
        let problem = Problem::new(candidates, repeats);
        let rough = candidates
            .all
            .iter()
            .filter_map(|it| Some((it, problem.rough_fit(it)?)));
        let rough: Vec<_> = rough.collect();
        let most = rough.iter().map(|it| it.1.log_evidence).reduce(f64::max)?;
        let hopeful = rough
            .into_iter()
            .filter(|it| it.1.log_evidence > most - HOPELESS);
        let mut fits: Vec<Fit> = hopeful
            .filter_map(|(it, fit)| problem.refine(it, fit))
            .collect();
        fits.sort_by(|a, b| b.log_evidence.total_cmp(&a.log_evidence));
        let most = fits.first()?.log_evidence;
        let weight = |fit: &Fit| (fit.log_evidence - most).exp();
        let total: f64 = fits.iter().map(weight).sum();

        let mut by_leader: BTreeMap<Vec<Term>, (&Fit, f64)> = BTreeMap::new();
        let (mut draws, mut drawn, mut so_far) = (Vec::new(), 0, 0.0);
        for fit in &fits {
            let chance = weight(fit) / total;
            by_leader
                .entry(leading(fit.terms()))
                .or_insert((fit, 0.0))
                .1 += chance;
            so_far += chance;
            let due = (so_far * DRAWS as f64).round() as usize;
            if due > drawn {
                let errors = (drawn..due).map(|draw| student(draw, fit.noise.freedom));
                draws.push((fit.clone(), errors.collect()));
                drawn = due;
            }
        }
        let (best, certainty) = by_leader.into_values().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self {
            formula: best.formula(),
            certainty: certainty.min(1.0),
            noise: best.noise.of_run.sqrt(),
            draws,
        })
    }

    /// Equally likely values of one run at `place`.
    pub fn outcomes(&self, place: Place) -> Outcomes {
        let mut values = Vec::with_capacity(DRAWS);
        for (fit, errors) in &self.draws {
            let (value, error) = fit.at(place);
            // Downwards the error is a factor, since no cost falls below 0.
            let outcome = |draw: &f64| match draw * error {
                miss if miss < 0.0 && value > 0.0 => value * (miss / value).exp(),
                miss => (value + miss).max(0.0),
            };
            values.extend(errors.iter().map(outcome));
        }
        values.resize(DRAWS, 0.0);
        values.sort_by(f64::total_cmp);
        Outcomes(values)
    }
}

/// Student's t by Bailey's polar method. Its two uniform numbers come from an evenly spread
/// sequence (Roberts' R2), so few draws do, and the same runs always give the same interval.
fn student(draw: usize, freedom: f64) -> f64 {
    const PLASTIC: f64 = 1.324_717_957_244_746;
    let uniform = |step: f64| (0.5 + (draw + 1) as f64 / step).fract();
    let radius = freedom * (uniform(PLASTIC).powf(-2.0 / freedom) - 1.0);
    radius.sqrt() * (TAU * uniform(PLASTIC * PLASTIC)).cos()
}

/// Ascending.
pub struct Outcomes(Vec<f64>);

impl Outcomes {
    /// The middle [`COVERAGE`] of them.
    pub fn interval(&self) -> [f64; 2] {
        let outside = ((1.0 - COVERAGE) / 2.0 * DRAWS as f64) as usize;
        [self.0[outside - 1], self.0[DRAWS - outside]]
    }

    /// The chance that it is larger than all `others`, if they are independent.
    pub fn chance_above<'a>(&self, others: impl Iterator<Item = &'a Self> + Clone) -> f64 {
        let mut sum = 0.0;
        for value in &self.0 {
            let below = |other: &Self| other.0.partition_point(|it| it < value) as f64;
            let mut chances = others.clone().map(|other| below(other) / DRAWS as f64);
            // Most regions have no chance against the first few.
            let both = |all: f64, next: f64| Some(all * next).filter(|&all| all > 0.0);
            sum += chances.try_fold(1.0, both).unwrap_or(0.0);
        }
        sum / DRAWS as f64
    }
}
