//! Fits one candidate by least squares on the logarithms, and weighs the evidence for it.
//!
//! Each term is scaled so that its coefficient is its largest share of any measured value. Before
//! the runs are seen, every share from 0 to 1 is equally likely. The evidence is the likelihood
//! averaged over the shares and over the size of the noise, so a term must earn its place.

use std::f64::consts::TAU;

use super::candidates::{Candidate, Candidates};
use super::formula::{Formula, Place, Term};
use super::repeats::{Repeats, Typical};

const MOST_TERMS: usize = 3;
/// Relative. Below it, the sums of squares are rounding errors, and the simplest exact formula wins.
const LEAST_VARIANCE: f64 = 1e-12;
/// Of a negative coefficient, as in `ranks - 1`, beside a positive one.
const CHANCE_OF_NEGATIVE: f64 = 0.03;
/// That the places stray from the formula by more than their repeats explain.
const CHANCE_OF_MISFIT: f64 = 0.2;

/// Refining ends when no fitted value moves by more than this share, or after so many steps.
const SETTLED: f64 = 0.03;
const MOST_STEPS: usize = 6;

type Vector = [f64; MOST_TERMS];
/// The lower triangle of a Cholesky factor.
type Triangle = [Vector; MOST_TERMS];

/// A term's values at the places, weighted and scaled.
struct Column {
    term: Term,
    scale: f64,
    values: Vec<f64>,
    with_itself: f64,
    with_measured: f64,
}

/// The problem made linear around a guess of the value at each place.
struct Linear {
    columns: Vec<Column>,
    measured: Vec<f64>,
    measured_squares: f64,
}

/// One region's measurements, ready for any candidate.
pub struct Problem<'a> {
    candidates: &'a Candidates,
    repeats: &'a Repeats,
    /// Of all terms, around the measured values.
    rough: Linear,
}

#[derive(Clone)]
pub struct Fit {
    pub log_evidence: f64,
    pub noise: Noise,
    /// Each with its scale.
    terms: Vec<(Term, f64)>,
    shares: Vector,
    factor: Triangle,
}

/// Variances are relative to the value.
#[derive(Clone, Copy)]
pub struct Noise {
    /// Of one run around the formula.
    pub of_run: f64,
    /// The degrees of freedom of that estimate.
    pub freedom: f64,
    /// Of a place's typical value around the formula, times its runs.
    of_places: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Solves `factor * x = right` for the first `count` unknowns.
fn forward(factor: &Triangle, mut right: Vector, count: usize) -> Vector {
    for row in 0..count {
        right[row] = (right[row] - dot(&factor[row][..row], &right)) / factor[row][row];
    }
    right
}

impl Linear {
    fn new<'a>(
        terms: impl Iterator<Item = &'a (Term, Vec<f64>)>,
        places: &[Typical],
        guesses: &[f64],
    ) -> Self {
        let measured = |(place, guess): (&Typical, &f64)| match place.value > 0.0 {
            true => place.runs.sqrt() * (1.0 + (place.value / guess).ln()),
            false => 0.0,
        };
        let measured: Vec<f64> = places.iter().zip(guesses).map(measured).collect();
        let column = |(term, values): &(Term, Vec<f64>)| {
            let shares = || {
                values
                    .iter()
                    .zip(guesses)
                    .map(|(value, guess)| value / guess)
            };
            let scale = shares().fold(0.0, f64::max);
            let weighted = |(share, it): (f64, &Typical)| it.runs.sqrt() * share / scale;
            let values: Vec<f64> = shares().zip(places).map(weighted).collect();
            Column {
                term: *term,
                scale,
                with_itself: dot(&values, &values),
                with_measured: dot(&values, &measured),
                values,
            }
        };
        Self {
            columns: terms.map(column).collect(),
            measured_squares: dot(&measured, &measured),
            measured,
        }
    }
}

impl<'a> Problem<'a> {
    pub fn new(candidates: &'a Candidates, repeats: &'a Repeats) -> Self {
        let guesses: Vec<f64> = repeats.places.iter().map(|place| place.scale).collect();
        Self {
            candidates,
            repeats,
            rough: Linear::new(candidates.terms.iter(), &repeats.places, &guesses),
        }
    }

    /// Quick, and right for small errors. It is too kind to a formula that is far too low, which
    /// it never finds more than 100% off.
    pub fn rough_fit(&self, candidate: &Candidate) -> Option<Fit> {
        self.solve(&self.rough, &candidate.terms, candidate.log_chance)
    }

    /// Steps of Gauss and Newton from the rough fit.
    pub fn refine(&self, candidate: &Candidate, mut fit: Fit) -> Option<Fit> {
        let terms = || candidate.terms.iter().map(|&at| &self.candidates.terms[at]);
        let places = &self.repeats.places;
        let mut guesses: Vec<f64> = places.iter().map(|place| place.scale).collect();
        for _ in 0..MOST_STEPS {
            let mut is_settled = true;
            for (at, guess) in guesses.iter_mut().enumerate() {
                let parts = terms().zip(fit.coefficients());
                let fitted: f64 = parts.map(|((_, values), factor)| factor * values[at]).sum();
                if fitted > 0.0 && places[at].value > 0.0 {
                    is_settled &= (fitted / *guess - 1.0).abs() < SETTLED;
                    *guess = fitted;
                }
            }
            if is_settled {
                break;
            }
            let linear = Linear::new(terms(), places, &guesses);
            fit = self.solve(
                &linear,
                &[0, 1, 2][..candidate.terms.len()],
                candidate.log_chance,
            )?;
        }
        Some(fit)
    }

    /// `None` if the places cannot tell the columns apart, or if the formula would end below 0.
    fn solve(&self, linear: &Linear, columns: &[usize], log_chance: f64) -> Option<Fit> {
        let count = columns.len();
        let column = |at: usize| &linear.columns[columns[at]];
        let (mut factor, mut right) = (Triangle::default(), Vector::default());
        for row in 0..count {
            let (this, mut products) = (column(row), Vector::default());
            for (earlier, product) in products[..row].iter_mut().enumerate() {
                *product = dot(&this.values, &column(earlier).values);
            }
            factor[row] = forward(&factor, products, row);
            let rest = this.with_itself - dot(&factor[row], &factor[row]);
            factor[row][row] = (rest > 1e-9 * this.with_itself).then(|| rest.sqrt())?;
            right[row] = this.with_measured;
        }
        let explained = forward(&factor, right, count);
        let mut shares = explained;
        for row in (0..count).rev() {
            let later: f64 = (row + 1..count)
                .map(|it| factor[it][row] * shares[it])
                .sum();
            shares[row] = (shares[row] - later) / factor[row][row];
        }

        let mut odds = 1.0;
        for negative in (0..count).filter(|&at| shares[at] < 0.0) {
            let outgrows = |at: usize| column(at).term.outgrows(column(negative).term);
            if !(0..count).any(|at| shares[at] > 0.0 && outgrows(at)) {
                return None;
            }
            odds *= CHANCE_OF_NEGATIVE;
        }
        let misses = linear.measured_squares - dot(&explained, &explained);
        let (noise, log_likelihood) = self.noise(misses, (linear.measured.len() - count) as f64);
        for at in 0..count {
            // No more than all shares from 0 to 1 can fit. Terms that cancel have larger ones.
            let sharpness = factor[at][at].max((TAU * noise.of_places).sqrt());
            odds /= sharpness * shares[at].powi(2).max(1.0);
        }
        Some(Fit {
            log_evidence: log_chance + log_likelihood + odds.ln(),
            noise,
            terms: (0..count)
                .map(|at| (column(at).term, column(at).scale))
                .collect(),
            shares,
            factor,
        })
    }

    /// The likelier of two accounts of the squared `misses`: the same noise as among repeats, or more.
    /// Without the second, many close repeats would vouch for a formula that misses them all.
    fn noise(&self, misses: f64, freedom: f64) -> (Noise, f64) {
        // A variance, and the likelihood averaged over its logarithm, by Stirling's formula.
        let estimate = |squares: f64, freedom: f64| {
            let variance = (squares / freedom).max(LEAST_VARIANCE);
            let at_best = -freedom / 2.0 * ((TAU * variance).ln() + 1.0);
            (variance, at_best + (2.0 * TAU / freedom).ln() / 2.0)
        };
        let repeats = self.repeats;
        let (pooled, if_pooled) = estimate(misses + repeats.scatter, freedom + repeats.freedom);
        if repeats.freedom > 0.0 {
            let (of_places, between) = estimate(misses, freedom);
            let (of_repeats, within) = estimate(repeats.scatter, repeats.freedom);
            // The misfit may have any of some e^4 times the repeats' variance.
            let if_apart = between + within + (CHANCE_OF_MISFIT / 4.0).ln();
            if of_places > of_repeats && if_apart > if_pooled {
                let of_run = of_repeats + (of_places - of_repeats) / repeats.runs_per_place();
                return (
                    Noise {
                        of_run,
                        freedom,
                        of_places,
                    },
                    if_apart,
                );
            }
        }
        let noise = Noise {
            of_run: pooled,
            freedom: freedom + repeats.freedom,
            of_places: pooled,
        };
        (noise, if_pooled)
    }
}

impl Fit {
    pub fn terms(&self) -> impl Iterator<Item = Term> + Clone {
        self.terms.iter().map(|&(term, _)| term)
    }

    pub fn formula(&self) -> Formula {
        Formula::new(self.terms().zip(self.coefficients()))
    }

    fn coefficients(&self) -> impl Iterator<Item = f64> {
        (self.terms.iter().zip(self.shares)).map(|((_, scale), share)| share / scale)
    }

    /// The value, and the standard error of one run there: from the coefficients and from noise.
    pub fn at(&self, place: Place) -> (f64, f64) {
        let mut scaled = Vector::default();
        for (scaled, (term, scale)) in scaled.iter_mut().zip(&self.terms) {
            *scaled = term.at(place) / scale;
        }
        let value = dot(&scaled, &self.shares);
        let leverage = forward(&self.factor, scaled, self.terms.len());
        let of_coefficients = self.noise.of_places * dot(&leverage, &leverage);
        (
            value,
            (of_coefficients + self.noise.of_run * value * value).sqrt(),
        )
    }
}
