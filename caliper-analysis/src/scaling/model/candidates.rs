//! The formulas that are tried, and how likely each is before any run is seen.

use std::collections::BTreeMap;

use super::formula::{ONE, Place, Shape, Term};

/// Numerator and denominator of each power, and the highest power of the logarithm beside it.
/// Those from 0 to 3 are Extra-P's defaults. The others serve strong scaling, and sizes that are
/// the edge of a cube.
#[rustfmt::skip]
const POWERS: [(i16, i16, u8); 31] = [
    (-3, 1, 0), (-2, 1, 0), (-3, 2, 0), (-1, 1, 1), (-3, 4, 0), (-2, 3, 0), (-1, 2, 1), (-1, 3, 0),
    (-1, 4, 0), (0, 1, 2), (1, 4, 2), (1, 3, 2), (1, 2, 2), (2, 3, 2), (3, 4, 2), (4, 5, 0),
    (1, 1, 2), (5, 4, 1), (4, 3, 1), (3, 2, 2), (5, 3, 0), (7, 4, 0), (2, 1, 2), (9, 4, 0),
    (7, 3, 0), (5, 2, 2), (8, 3, 0), (11, 4, 0), (3, 1, 1), (7, 2, 0), (4, 1, 1),
];

/// The chances of a constant, of one term, and of two. Half of the last two have a constant too.
const CHANCE_OF_TERMS: [f64; 3] = [0.1, 0.6, 0.3];

/// How often algorithms have this shape, beside a whole power.
fn plausibility(shape: Shape) -> f64 {
    if shape == Shape::FLAT {
        return 3.0;
    }
    let of_power = match shape.denominator() {
        1 if (-ONE..=3 * ONE).contains(&shape.power) => 1.0,
        1 | 2 => 0.4,
        _ => 0.25,
    };
    let extra_logs = shape.logs - u8::from(shape.power == 0);
    of_power * 0.5_f64.powi(extra_logs.into())
}

/// With two parameters, all pairs of terms would be millions. Unrelated ones have only these shapes.
fn is_common(shape: Shape) -> bool {
    match shape.logs {
        0 => [
            -ONE,
            -2 * ONE / 3,
            -ONE / 2,
            0,
            ONE / 2,
            ONE,
            2 * ONE,
            3 * ONE,
        ]
        .contains(&shape.power),
        1 => [0, ONE].contains(&shape.power),
        _ => false,
    }
}

fn shapes(places: &[Place], parameter: usize) -> Vec<Shape> {
    let values = || places.iter().map(|place| place[parameter]);
    if values().all(|value| value == places[0][parameter]) {
        return vec![Shape::FLAT];
    }
    // Below 1, a logarithm is negative.
    let has_logs = values().all(|value| value >= 1.0);
    let of_power = |&(numerator, denominator, logs): &(i16, i16, u8)| {
        let power = numerator * ONE / denominator;
        (0..=logs * u8::from(has_logs)).map(move |logs| Shape { power, logs })
    };
    POWERS.iter().flat_map(of_power).collect()
}

/// A formula without its coefficients.
pub struct Candidate {
    /// Positions in [`Candidates::terms`]; three at most.
    pub terms: Vec<usize>,
    pub log_chance: f64,
}

pub struct Candidates {
    /// Each with its value at every place.
    pub terms: Vec<(Term, Vec<f64>)>,
    pub all: Vec<Candidate>,
}

impl Candidates {
    pub fn new(places: &[Place]) -> Self {
        let (first, second) = (shapes(places, 0), shapes(places, 1));
        let products = (first.iter()).flat_map(|&a| second.iter().map(move |&b| Term([a, b])));
        let terms: Vec<Term> = products.collect();
        let position: BTreeMap<Term, usize> = terms.iter().copied().zip(0..).collect();
        let weight = |term: Term| plausibility(term.0[0]) * plausibility(term.0[1]);
        let varying = || terms.iter().copied().filter(|&term| term != Term::CONSTANT);

        let singles = varying().map(|term| (vec![term], weight(term))).collect();
        let is_paired = |term: &Term| second.len() == 1 || term.0.into_iter().all(is_common);
        let paired: Vec<Term> = varying().filter(is_paired).collect();
        let mut unrelated = Vec::new();
        for (at, &a) in paired.iter().enumerate() {
            unrelated.extend((paired[..at].iter()).map(|&b| (vec![a, b], weight(a) * weight(b))));
        }
        // Pairs with one shape for each parameter: f + g, f + f g and g + f g.
        let mut related = Vec::new();
        for both in varying().filter(|term| !term.0.contains(&Shape::FLAT)) {
            let (f, g) = (
                Term([both.0[0], Shape::FLAT]),
                Term([Shape::FLAT, both.0[1]]),
            );
            related
                .extend([[f, g], [f, both], [g, both]].map(|pair| (pair.to_vec(), weight(both))));
        }

        let [of_constant, of_one, of_two] = CHANCE_OF_TERMS;
        let of_related = if related.is_empty() {
            0.0
        } else {
            of_two * 0.75
        };
        let constant = position[&Term::CONSTANT];
        let mut all = vec![Candidate {
            terms: vec![constant],
            log_chance: of_constant.ln(),
        }];
        for (family, chance) in [
            (singles, of_one),
            (related, of_related),
            (unrelated, of_two - of_related),
        ] {
            let total: f64 = family.iter().map(|(_, weight)| weight).sum();
            for (terms, weight) in family {
                let log_chance = (chance / 2.0 * weight / total).ln();
                let without: Vec<usize> = terms.iter().map(|term| position[term]).collect();
                let with = [&[constant], &without[..]].concat();
                all.extend([without, with].map(|terms| Candidate { terms, log_chance }));
            }
        }
        let tabulated = |term: Term| (term, places.iter().map(|&place| term.at(place)).collect());
        let terms = terms.into_iter().map(tabulated).collect();
        Self { terms, all }
    }
}
