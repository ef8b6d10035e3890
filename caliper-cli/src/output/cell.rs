use anstyle::Style;
use caliper_data::text;
use caliper_data::unit::Unit;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{BAD, BAR, FAINT, GOOD, STRONG, WARNING};

const BAR_CHARACTERS: usize = 10;

/// One value of a table: exact for programs, and rounded and styled for people.
#[derive(Default)]
pub struct Cell {
    pub(super) value: Value,
    /// Printable pieces.
    pub(super) shown: Vec<(Style, String)>,
    /// How many of them only lay out a tree in the terminal.
    pub(super) margin: usize,
    pub(super) aligns_right: bool,
}

impl Cell {
    pub fn text(text: impl AsRef<str>) -> Self {
        let cell = Self {
            value: text.as_ref().into(),
            ..Self::default()
        };
        cell.then(Style::new(), text.as_ref())
    }

    /// Empty, and `null` in JSON, for `None`.
    pub fn number(value: impl Into<Option<f64>>, unit: Unit) -> Self {
        Self::numeric(value.into(), |value| unit.show(value))
    }

    /// Blank for 0, so that the shares which matter stand out.
    pub fn share_if_any(share: f64) -> Self {
        Self::number((share > 0.0).then_some(share), Unit::Share)
    }

    pub fn signed(value: impl Into<Option<f64>>, unit: Unit) -> Self {
        Self::numeric(value.into(), |value| unit.show_signed(value))
    }

    pub fn integer(value: impl Into<u64>) -> Self {
        Self::exact(json!(value.into())).right()
    }

    pub fn flag(value: bool) -> Self {
        Self::exact(json!(value))
    }

    pub fn list(values: &[u32]) -> Self {
        let words: Vec<_> = values.iter().map(u32::to_string).collect();
        Self {
            value: json!(values),
            ..Self::text(words.join(" "))
        }
    }

    pub fn bar(share: Option<f64>) -> Self {
        const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
        let share = share.unwrap_or(0.0).clamp(0.0, 1.0);
        let eighths = (share * (8 * BAR_CHARACTERS) as f64).round() as usize;
        Self {
            value: json!(share),
            ..Self::text("█".repeat(eighths / 8) + EIGHTHS[eighths % 8]).styled(BAR)
        }
    }

    /// Adds text that only people see.
    pub fn then(mut self, style: Style, text: &str) -> Self {
        self.shown.push((style, text::printable(text)));
        self
    }

    /// Marks a figure that was estimated by sampling.
    pub fn estimated_if(mut self, estimated: bool) -> Self {
        if estimated {
            self.shown.insert(0, (Style::new(), "~".to_owned()));
        }
        self
    }

    /// Puts the marks and the indentation of a tree in front. The report draws its own.
    pub fn after(mut self, margin: &str) -> Self {
        self.shown.insert(0, (Style::new(), margin.to_owned()));
        self.margin += 1;
        self
    }

    pub fn styled(mut self, style: Style) -> Self {
        self.shown.iter_mut().for_each(|piece| piece.0 = style);
        self
    }

    pub fn right(mut self) -> Self {
        self.aligns_right = true;
        self
    }

    /// Any JSON value, for output that is not a table.
    pub fn exact(value: Value) -> Self {
        Self {
            shown: vec![(Style::new(), text::printable(&value.to_string()))],
            value,
            ..Self::default()
        }
    }

    fn numeric(value: Option<f64>, show: impl Fn(f64) -> String) -> Self {
        Self {
            value: json!(value),
            shown: vec![(Style::new(), value.map(show).unwrap_or_default())],
            aligns_right: true,
            ..Self::default()
        }
    }

    pub(super) fn width(&self) -> usize {
        self.shown.iter().map(|(_, piece)| piece.width()).sum()
    }

    pub(super) fn csv_field(&self) -> String {
        match &self.value {
            Value::Null => String::new(),
            Value::String(text) => text::for_spreadsheet(text),
            Value::Array(_) => self.shown[0].1.clone(),
            other => other.to_string(),
        }
    }
}

/// `[text, value, tone, aside]`: the value is the exact number, and the aside is the faint end.
/// What is empty at the end is left out, since a report has many cells.
impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const TONES: [(Style, &str); 6] = [
            (BAD, "bad"),
            (GOOD, "good"),
            (WARNING, "attention"),
            (STRONG, "strong"),
            (FAINT, "faint"),
            (BAR, "bar"),
        ];
        let shown = &self.shown[self.margin..];
        let last_plain = shown.iter().rposition(|piece| piece.0 != FAINT);
        let (text, aside) = shown.split_at(last_plain.map_or(shown.len(), |at| at + 1));
        let joined = |pieces: &[(Style, String)]| -> String {
            pieces.iter().map(|piece| piece.1.as_str()).collect()
        };
        let tone = (TONES.iter()).find(|tone| text.iter().any(|piece| piece.0 == tone.0));
        let mut parts = vec![
            json!(joined(text)),
            json!(self.value.as_f64()),
            json!(tone.map(|tone| tone.1)),
            json!(Some(joined(aside)).filter(|aside| !aside.is_empty())),
        ];
        while parts.pop_if(|part| part.is_null()).is_some() {}
        parts.serialize(serializer)
    }
}
