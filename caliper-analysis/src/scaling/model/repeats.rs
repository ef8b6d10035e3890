//! What the repeated runs at each place say: a typical value, and how much runs scatter.

/// A run counts as if it were at most this many standard deviations from its place's median, so
/// that one disturbed run does not bend the formula.
const FARTHEST: f64 = 3.0;
/// The median distance between two draws of a normal distribution, in standard deviations.
const MEDIAN_GAP: f64 = 0.954;

pub struct Typical {
    pub value: f64,
    /// Noise is taken to be in proportion to this: the value, unless that is 0.
    pub scale: f64,
    pub runs: f64,
}

pub struct Repeats {
    pub places: Vec<Typical>,
    /// The sum of the runs' squared relative distances from their typical values.
    pub scatter: f64,
    /// The degrees of freedom of `scatter`.
    pub freedom: f64,
}

impl Repeats {
    /// From the runs at each place. `None` if all are 0.
    pub fn new(runs: &[Vec<f64>]) -> Option<Self> {
        let positive = runs.iter().flatten().copied().filter(|&value| value > 0.0);
        let least = positive.reduce(f64::min)?;
        let medians: Vec<f64> = runs.iter().map(|runs| median(runs.clone())).collect();
        let mut gaps = Vec::new();
        for (runs, median) in runs.iter().zip(&medians).filter(|(_, it)| **it > 0.0) {
            for (at, run) in runs.iter().enumerate() {
                gaps.extend(runs[..at].iter().map(|other| (run - other).abs() / median));
            }
        }
        let reach = FARTHEST * median(gaps) / MEDIAN_GAP;

        let (mut places, mut scatter, mut freedom) = (Vec::new(), 0.0, 0.0);
        for (runs, median) in runs.iter().zip(medians) {
            let reach = reach * median.max(least);
            let tamed = || (runs.iter()).map(|run| run.clamp(median - reach, median + reach));
            let count = runs.len() as f64;
            let value = tamed().sum::<f64>() / count;
            let scale = value.max(least);
            if value > 0.0 {
                scatter += tamed()
                    .map(|run| ((run - value) / scale).powi(2))
                    .sum::<f64>();
                freedom += count - 1.0;
            }
            places.push(Typical {
                value,
                scale,
                runs: count,
            });
        }
        Some(Self {
            places,
            scatter,
            freedom,
        })
    }

    pub fn runs_per_place(&self) -> f64 {
        self.places.iter().map(|place| place.runs).sum::<f64>() / self.places.len() as f64
    }
}

/// 0 for no values.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => 0.0,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}
