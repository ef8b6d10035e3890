//! speedscope's own format: <https://www.speedscope.app/file-format-schema.json>.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::frames::{self, Frames};
use crate::profile::Data;
use crate::text::inert_json;
use crate::unit::Unit;

const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";

/// One exclusive column: a profile for each rank, after one of their mean if there are several.
pub fn write(out: &mut dyn Write, data: &Data, column: usize, unit: Unit) -> io::Result<()> {
    let tree = &data.header.tree;
    let (frames, preorder) = (Frames::new(tree), tree.preorder());
    let frame = |&path: &usize| match tree.source(path) {
        Some(at) => json!({"name": tree.name(path), "file": at.file, "line": at.line}),
        None => json!({"name": tree.name(path)}),
    };
    let shared = json!({"frames": Value::from_iter(frames.paths.iter().map(frame))});
    let name = frames::program(&data.header).unwrap_or_else(|| "profile".to_owned());
    let exporter = concat!("caliper-rs@", env!("CARGO_PKG_VERSION"));
    let start = format!(
        r#"{{"$schema":"{SCHEMA}","exporter":"{exporter}","name":{},"shared":{shared},"profiles":["#,
        json!(name)
    );
    out.write_all(inert_json(&start).as_bytes())?;

    let unit = match unit {
        Unit::Seconds => "seconds",
        Unit::Bytes => "bytes",
        _ => "none",
    };
    let partial = data.header.is_partial().then_some(" (partial)");
    let mut separator = "";
    // A job's profiles are too many to hold at once.
    let mut profile = |of: String, value: &dyn Fn(usize) -> f64| {
        let widths = frames::widths(&preorder, value);
        let stack = |&(path, _): &(usize, f64)| {
            let stack = Vec::from_iter(frames.stack(tree, path));
            Value::from_iter(stack.into_iter().rev())
        };
        let metric = &data.header.columns[column];
        let profile = json!({
            "type": "sampled",
            "name": format!("{metric}, {of}{}", partial.unwrap_or_default()),
            "unit": unit,
            "startValue": 0,
            "endValue": widths.iter().fold(0.0, |sum, width| sum + width.1),
            "samples": Value::from_iter(widths.iter().map(stack)),
            "weights": Value::from_iter(widths.iter().map(|width| width.1)),
        });
        let before = std::mem::replace(&mut separator, ",");
        write!(out, "{before}\n{}", inert_json(&profile.to_string()))
    };
    let summary = data.summary();
    if summary.ranks() > 1 {
        let of = format!("mean over {} ranks", summary.ranks());
        profile(of, &|path| summary.spread(path, column).mean())?;
    }
    for lane in data.ranks() {
        let of = format!("rank {}", lane.rank);
        profile(of, &|path| lane.row(path)[column])?;
    }
    writeln!(out, "\n]}}")
}
