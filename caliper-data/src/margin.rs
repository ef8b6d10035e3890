//! How far a share that was estimated from samples may be off.
//!
//! A margin is the distance from the estimate within which the truth lies in 95 of 100 runs.

/// A normal variable stays within this many standard errors in 95% of cases.
pub const STANDARD_ERRORS: f64 = 1.96;

/// Agresti and Coull add two samples for and two against, so that a few samples that agree do not
/// pass for certainty.
fn centre(share: f64, samples: f64) -> f64 {
    (share.clamp(0.0, 1.0) * samples + 2.0) / (samples + 4.0)
}

pub fn standard_error(share: f64, samples: f64) -> f64 {
    let centre = centre(share, samples);
    (centre * (1.0 - centre) / (samples + 4.0)).sqrt()
}

/// Reaches the farther end of their interval.
pub fn of_share(share: f64, samples: f64) -> f64 {
    let shift = (centre(share, samples) - share.clamp(0.0, 1.0)).abs();
    shift + STANDARD_ERRORS * standard_error(share, samples)
}

/// How many samples of equal weight tell as much as some with these sums of weights and of their
/// squares, after Kish.
pub fn effective_count(weights: f64, squares: f64) -> f64 {
    crate::unit::ratio(weights * weights, squares).unwrap_or(0.0)
}

/// The root of the sum of two squares. `f64::hypot` would tie a build to glibc 2.35, and clusters with
/// RHEL 9 have 2.34.
#[inline]
pub fn root_of_squares(a: f64, b: f64) -> f64 {
    let larger = a.abs().max(b.abs());
    match larger.is_normal() {
        true => larger * ((a / larger).powi(2) + (b / larger).powi(2)).sqrt(),
        false => a.abs() + b.abs(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_covers_any_share_in_about_95_of_100_runs() {
        for samples in [5, 30, 400] {
            for truth in [0.002, 0.02, 0.1, 0.34, 0.5_f64] {
                let (all, mut covered) = (f64::from(samples), 0.0);
                let mut chance = (1.0 - truth).powi(samples);
                for hits in (0..=samples).map(f64::from) {
                    if (hits / all - truth).abs() <= of_share(hits / all, all) {
                        covered += chance;
                    }
                    chance *= (all - hits) / (hits + 1.0) * truth / (1.0 - truth);
                }
                assert!(covered > 0.93, "{samples} {truth} {covered}");
            }
        }
        assert!((of_share(0.5, 10_000.0) - 0.0098).abs() < 1e-5);
    }
}
