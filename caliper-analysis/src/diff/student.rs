//! Student's t distribution, by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.

use std::f64::consts::FRAC_PI_2;

/// The size that the variable exceeds, up or down, with this `chance`.
pub fn critical_value(freedom: u32, chance: f64) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(low, high);
        match 1.0 - chance_within(freedom, middle) > chance {
            true => low = middle,
            false => high = middle,
        }
    }
    f64::from(freedom).sqrt() * high.tan()
}

/// Of a size below √`freedom` × tan(`angle`).
fn chance_within(freedom: u32, angle: f64) -> f64 {
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cosine } else { 1.0 });
    for power in (freedom % 2..freedom.saturating_sub(1)).step_by(2) {
        sum += term;
        term *= cosine * cosine * f64::from(power + 1) / f64::from(power + 2);
    }
    match is_odd {
        true => (angle + sine * sum) / FRAC_PI_2,
        false => sine * sum,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn critical_values_are_those_of_the_tables() {
        for (freedom, chance, expected) in [
            (1, 0.05, 12.706),
            (2, 0.05, 4.303),
            (5, 0.01, 4.032),
            (10, 0.001, 4.587),
            (120, 0.05, 1.980),
        ] {
            let found = super::critical_value(freedom, chance);
            assert!((found - expected).abs() < 1e-3, "{freedom} {found}");
        }
    }
}
