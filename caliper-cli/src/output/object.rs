//! Results that are one object, not a table of rows.

use anyhow::Result;
use caliper_data::text;
use serde::Serialize;
use serde_json::Value;

use super::{Cell, Format, Table, print};

pub fn print_json(object: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(object)? + "\n";
    Ok(print(&text::inert_json(&json))?)
}

/// As CSV, with one row for each value: `efficiency.load_balance,0.75`.
pub fn print_as_rows(object: &impl Serialize) -> Result<()> {
    let mut rows = Vec::new();
    flatten("", serde_json::to_value(object)?, &mut rows);
    let mut table = Table::of(&rows);
    table.field("name", |(name, _)| Cell::text(name));
    table.field("value", |(_, value)| Cell::exact(value.clone()));
    table.print(Format::Csv)
}

fn flatten(name: &str, value: Value, rows: &mut Vec<(String, Value)>) {
    let members: Vec<(String, Value)> = match value {
        Value::Object(members) => members.into_iter().collect(),
        Value::Array(items) => (0..)
            .map(|index: usize| index.to_string())
            .zip(items)
            .collect(),
        leaf => return rows.push((name.to_owned(), leaf)),
    };
    for (key, member) in members {
        flatten(
            format!("{name}.{key}").trim_start_matches('.'),
            member,
            rows,
        );
    }
}
