//! Formulas in the performance model normal form of Extra-P: sums of
//! terms, each a product of powers of the parameters and of their logarithms.

/// Powers are counted in sixtieths, which hold halves, thirds, quarters and fifths exactly.
pub const ONE: i16 = 60;

/// The values of the parameters. With only one, the second is 1.
pub type Place = [f64; 2];

/// `x^power * log2(x)^logs`. The order is that of growth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    /// In parts of [`ONE`].
    pub power: i16,
    pub logs: u8,
}

impl Shape {
    pub const FLAT: Self = Self { power: 0, logs: 0 };

    pub fn at(self, x: f64) -> f64 {
        x.powf(f64::from(self.power) / f64::from(ONE)) * x.log2().powi(self.logs.into())
    }

    /// Of the power, in lowest terms.
    pub fn denominator(self) -> i16 {
        (1..ONE)
            .find(|factor| self.power * factor % ONE == 0)
            .unwrap_or(ONE)
    }

    /// Without the power's sign.
    fn power_text(self, name: &str) -> String {
        let denominator = self.denominator();
        match (self.power.abs() * denominator / ONE, denominator) {
            (1, 1) => name.to_owned(),
            (numerator, 1) => format!("{name}^{numerator}"),
            (numerator, _) => format!("{name}^({numerator}/{denominator})"),
        }
    }
}

/// A shape for each parameter, multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(pub [Shape; 2]);

impl Term {
    pub const CONSTANT: Self = Self([Shape::FLAT; 2]);

    pub fn at(self, place: Place) -> f64 {
        self.0[0].at(place[0]) * self.0[1].at(place[1])
    }

    /// Whether it grows faster than `other` in one parameter, and no slower in the other.
    pub fn outgrows(self, other: Self) -> bool {
        self != other && self.0[0] >= other.0[0] && self.0[1] >= other.0[1]
    }

    fn text(self, coefficient: Option<String>, names: &[String]) -> String {
        let (mut above, mut below) = (Vec::from_iter(coefficient), String::new());
        for (shape, name) in self.0.iter().zip(names) {
            match shape.power {
                0 => {}
                1.. => above.push(shape.power_text(name)),
                _ => below += &format!(" / {}", shape.power_text(name)),
            }
            match shape.logs {
                0 => {}
                1 => above.push(format!("log2({name})")),
                logs => above.push(format!("log2({name})^{logs}")),
            }
        }
        match above.is_empty() {
            true => format!("1{below}"),
            false => above.join(" * ") + &below,
        }
    }
}

/// Those of `terms` that no other outgrows, in order. A constant leads only if it is alone.
pub fn leading(terms: impl Iterator<Item = Term> + Clone) -> Vec<Term> {
    let varying = terms.filter(|&term| term != Term::CONSTANT);
    let leads = |&term: &Term| !varying.clone().any(|other| other.outgrows(term));
    let mut leading: Vec<Term> = varying.clone().filter(leads).collect();
    leading.sort();
    leading
}

/// Terms with their coefficients: the constant first, and then by growth. Without any, it is 0.
#[derive(Clone, Debug, Default)]
pub struct Formula(Vec<(Term, f64)>);

impl Formula {
    /// Adds up like terms.
    pub fn new(terms: impl IntoIterator<Item = (Term, f64)>) -> Self {
        let mut sum: Vec<(Term, f64)> = Vec::new();
        for (term, coefficient) in terms {
            match sum.iter_mut().find(|known| known.0 == term) {
                Some(known) => known.1 += coefficient,
                None => sum.push((term, coefficient)),
            }
        }
        sum.sort_by_key(|&(term, _)| (term != Term::CONSTANT, term));
        Self(sum)
    }

    pub fn terms(&self) -> &[(Term, f64)] {
        &self.0
    }

    /// A cost is never negative.
    pub fn at(&self, place: Place) -> f64 {
        let values = self.0.iter().map(|(term, factor)| factor * term.at(place));
        let sum: f64 = values.sum();
        if sum <= 0.0 { 0.0 } else { sum }
    }

    /// Such as `2 + 0.5 * ranks * log2(ranks)`. `show` is given no negative number.
    pub fn text(&self, names: &[String], show: impl Fn(f64) -> String) -> String {
        let mut text = String::new();
        for &(term, coefficient) in &self.0 {
            text += match (text.is_empty(), coefficient < 0.0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &term.text(Some(show(coefficient.abs())), names);
        }
        if text.is_empty() { show(0.0) } else { text }
    }

    /// The leading terms without their coefficients, or `1`.
    pub fn leading_text(&self, names: &[String]) -> String {
        let leading = leading(self.0.iter().map(|&(term, _)| term));
        let texts: Vec<_> = leading.iter().map(|term| term.text(None, names)).collect();
        match texts.is_empty() {
            true => "1".to_owned(),
            false => texts.join(" + "),
        }
    }
}
