//! Checked option values.

use std::collections::BTreeMap;

use caliper_data::config_syntax::Argument;
use caliper_data::report::Style;
use serde::{Deserialize, Serialize};

use super::Patterns;
use super::table::{self, Kind, Setting};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    /// A list of names adds to the earlier one; any other value replaces it.
    pub(super) fn set(&mut self, setting: &Setting, argument: &Argument) -> Result<(), String> {
        let usage = setting.usage();
        let text = match (argument, setting.kind) {
            (Argument::None, Kind::Flag) => "true",
            (Argument::Word(text) | Argument::Text(text), _) if !text.trim().is_empty() => text,
            _ => return Err(format!("{} needs a value: {usage}", setting.key)),
        };
        let (is_valid, expected) = match setting.kind {
            Kind::Flag => (flag(text).is_some(), "true or false"),
            Kind::Text => (true, ""),
            Kind::Choice(choices) => (choices.contains(&text), usage.as_str()),
            Kind::Count => (
                text.parse::<u32>().is_ok_and(|count| count > 0),
                "a whole number above 0",
            ),
            Kind::Limit => (text.parse::<u32>().is_ok(), "a whole number"),
            Kind::Seconds => (
                number(text).is_some_and(|seconds| (0.0..=1e9).contains(&seconds)),
                "a number of seconds",
            ),
            Kind::Percent => (
                text.ends_with('%')
                    && number(text).is_some_and(|share| share > 0.0 && share <= 100.0),
                "a percentage above 0, such as 1%",
            ),
            Kind::Size => (bytes(text).is_some(), "a size such as 500MB or 2GB"),
            Kind::Names => (Patterns::parse(text).map(|_| true)?, ""),
        };
        if !is_valid {
            return Err(format!(
                "{} cannot be {text:?}; expected {expected}",
                setting.key
            ));
        }
        let text = match self.text(setting) {
            Some(earlier) if setting.kind == Kind::Names => format!("{earlier},{text}"),
            _ => text.to_owned(),
        };
        self.0.insert(setting.key.to_owned(), text);
        Ok(())
    }

    pub(super) fn fill_from(&mut self, defaults: &Options) {
        for (key, text) in &defaults.0 {
            self.0.entry(key.clone()).or_insert_with(|| text.clone());
        }
    }

    pub(super) fn without(&self, setting: &Setting) -> Options {
        let mut rest = self.clone();
        rest.0.remove(setting.key);
        rest
    }

    /// Those that `other` lacks, or has another value for.
    pub fn keys_not_in(&self, other: &Options) -> impl Iterator<Item = &str> {
        let differs = |(key, text): &(&String, &String)| other.0.get(*key) != Some(text);
        self.0.iter().filter(differs).map(|(key, _)| key.as_str())
    }

    pub fn text(&self, setting: &Setting) -> Option<&str> {
        self.0.get(setting.key).map(String::as_str)
    }

    /// A flag that is off by default.
    pub fn is_on(&self, setting: &Setting) -> bool {
        self.text(setting).and_then(flag) == Some(true)
    }

    /// A flag that is on by default.
    pub fn is_off(&self, setting: &Setting) -> bool {
        self.text(setting).and_then(flag) == Some(false)
    }

    pub fn number(&self, setting: &Setting) -> Option<f64> {
        self.text(setting).and_then(number)
    }

    pub fn bytes(&self, setting: &Setting) -> Option<u64> {
        self.text(setting).and_then(bytes)
    }

    pub fn report_style(&self) -> Style {
        Style {
            name_width: self.number(table::MAX_WIDTH).map(|width| width as usize),
            line_width: None,
            shows_metadata: self.is_on(table::PRINT_METADATA),
            shows_exclusive: self.is_on(table::EXCLUSIVE),
            shows_visit_lengths: self.is_on(table::REGION_STATS),
            shows_variance: self.is_on(table::VARIANCE),
            most_rows: self.number(table::MAX_ROWS).map(|rows| rows as usize),
            shows_source: self.is_on(table::SOURCE),
            orders_by_time: self.is_on(table::ORDER_BY_TIME),
        }
    }

    pub fn patterns(&self, setting: &Setting) -> Option<Patterns> {
        self.text(setting)
            .and_then(|text| Patterns::parse(text).ok())
    }
}

fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" => Some(true),
        "false" | "f" => Some(false),
        other => other.parse::<i64>().ok().map(|number| number != 0),
    }
}

fn bytes(text: &str) -> Option<u64> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = if unit.is_empty() { "B" } else { unit };
    let power = ["B", "KB", "MB", "GB", "TB"]
        .iter()
        .position(|known| *known == unit)?;
    let bytes = number.trim().parse::<f64>().ok()? * 1e3_f64.powi(power as i32);
    (bytes >= 1.0).then_some(bytes as u64)
}

fn number(text: &str) -> Option<f64> {
    text.strip_suffix('%').unwrap_or(text).parse().ok()
}
