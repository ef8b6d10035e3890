//! Numbers as spreadsheets write them: with a decimal point or comma, and digits in groups.

use anyhow::{Result, bail};

#[derive(Clone, Copy, PartialEq)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    pub fn parse(self, field: &str) -> Option<f64> {
        let (mark, other) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let is_gap = |at: char| at == other || at.is_whitespace() || matches!(at, '\'' | '’');
        let (whole, fraction) = field.split_once(mark).unwrap_or((field, ""));
        let value: f64 = if whole.contains(is_gap) {
            let mut groups = whole.trim_start_matches(['+', '-']).split(is_gap);
            let first = groups.next()?;
            let is_three = |group: &str| group.len() == 3 && group.parse::<u16>().is_ok();
            if !(1..=3).contains(&first.len()) || first.starts_with('0') || !groups.all(is_three) {
                return None;
            }
            let digits = whole.replace(is_gap, "");
            format!("{digits}.{fraction}").parse().ok()?
        } else if self == Self::Point {
            field.parse().ok()?
        } else {
            field.replacen(mark, ".", 1).parse().ok()?
        };
        value.is_finite().then_some(value)
    }
}

pub fn is_number(field: &str) -> bool {
    (Decimal::Point
        .parse(field)
        .or_else(|| Decimal::Comma.parse(field)))
    .is_some()
}

/// What a file's numbers show of its decimal mark. Each is the first such line and value.
#[derive(Default)]
pub struct Evidence {
    point: Option<(u64, String)>,
    comma: Option<(u64, String)>,
    either: Option<(u64, String)>,
}

impl Evidence {
    pub fn add(&mut self, line: u64, field: &str, delimiter: u8) {
        let known = match (Decimal::Point.parse(field), Decimal::Comma.parse(field)) {
            (Some(_), None) => &mut self.point,
            (None, Some(_)) => &mut self.comma,
            // Between commas, 1.234 is as we write it.
            (a, b) if a != b && (delimiter != b',' || field.contains(',')) => &mut self.either,
            _ => return,
        };
        known.get_or_insert_with(|| (line, field.to_owned()));
    }

    pub fn decide(self) -> Result<Decimal> {
        match (self.point, self.comma, self.either) {
            (Some((first, point)), Some((line, comma)), _) => bail!(
                "line {line}: {comma:?} is written with a decimal comma in mind, and {point:?} in \
                 line {first} with a point; save all numbers in one way, without grouping digits"
            ),
            (None, None, Some((line, value))) => bail!(
                "line {line}: {value:?} could be {} or {}; save the numbers without grouping \
                 digits, and with four decimals or more",
                value.replace(',', "."),
                value.replace([',', '.'], "")
            ),
            (None, Some(_), _) => Ok(Decimal::Comma),
            _ => Ok(Decimal::Point),
        }
    }
}
