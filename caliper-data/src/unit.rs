use serde::Serialize;

/// What a number measures, which decides how people are shown it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Seconds,
    Bytes,
    Count,
    /// 1 is 100%.
    Share,
    Factor,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        const TIMES: [(f64, &str); 4] = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")];
        const SIZES: [(f64, &str); 5] = [
            (1e12, "TB"),
            (1e9, "GB"),
            (1e6, "MB"),
            (1e3, "kB"),
            (1.0, "B"),
        ];
        match self {
            Self::Share => format!("{:.1}%", value * 100.0 + 0.0),
            Self::Factor => format!("{value:.2}"),
            _ if value == 0.0 => "0".to_owned(),
            Self::Seconds => scaled(value, &TIMES),
            Self::Bytes if value.abs() < 1e3 => format!("{value:.0} B"),
            Self::Bytes => scaled(value, &SIZES),
            Self::Count if value.fract() == 0.0 && value.abs() < 1e15 => format!("{value:.0}"),
            Self::Count => three_digits(value),
        }
    }

    pub fn show_signed(self, value: f64) -> String {
        let sign = if value > 0.0 { "+" } else { "" };
        format!("{sign}{}", self.show(value))
    }
}

/// `part / whole`, unless that is undefined.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    Some(part / whole).filter(|ratio| ratio.is_finite())
}

/// In the largest unit that leaves, after rounding, at least 1.
fn scaled(value: f64, units: &[(f64, &str)]) -> String {
    let fitting = units.iter().find(|(size, _)| value.abs() >= size * 0.9995);
    let (size, name) = fitting.unwrap_or(&units[units.len() - 1]);
    format!("{} {name}", three_digits(value / size))
}

fn three_digits(value: f64) -> String {
    match value.abs() {
        1e15.. | ..0.01 => format!("{value:.2e}"),
        99.95.. => format!("{value:.0}"),
        9.995.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

#[cfg(test)]
mod tests {
    use super::Unit::*;

    #[test]
    fn rounding_never_adds_a_digit() {
        assert_eq!(Seconds.show(0.99996), "1.00 s");
        assert_eq!(Seconds.show(0.09996), "100 ms");
        assert_eq!(Seconds.show(-2.5e-6), "-2.50 µs");
        assert_eq!(Seconds.show_signed(1234.4), "+1234 s");
        assert_eq!(Bytes.show(1.5e6), "1.50 MB");
        assert_eq!(Count.show(1e8), "100000000");
        assert_eq!(Share.show(-0.0), "0.0%");
    }
}
