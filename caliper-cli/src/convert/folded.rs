//! Folded stacks, Brendan Gregg's input for flame graphs: `main;solve 1500` on each line.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use caliper::__private::data::{Data, Header, Lane, column};

use crate::output::{Unit, text};
use crate::profile::{Metric, Profile};

/// Flame graph tools expect whole numbers.
const MICROSECONDS: f64 = 1e6;

pub fn write(out: &mut dyn Write, profile: &Profile, metric: &Metric) -> Result<()> {
    ensure!(
        !metric.is_inclusive(),
        "folded stacks need an exclusive metric, such as time; \"{}\" would count callees twice",
        metric.name
    );
    let scale = if metric.unit == Unit::Seconds {
        MICROSECONDS
    } else {
        1.0
    };
    let tree = profile.tree();
    let mut stack = Vec::new();
    for (path, depth) in tree.preorder() {
        stack.truncate(depth);
        // The format has no escape for its separator.
        stack.push(text::printable(tree.name(path)).replace(';', ":"));
        let weight = (profile.mean(path, metric) * scale).round();
        if weight > 0.0 {
            writeln!(out, "{} {weight}", stack.join(";"))?;
        }
    }
    Ok(())
}

pub fn read(bytes: &[u8]) -> Result<Data> {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    let mut header = Header::default();
    header.columns.push(column::TIME.to_owned());
    header.note("folded stacks state no unit; their numbers were read as microseconds");
    let mut weights = Vec::new();
    let lines = text
        .trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .map(str::trim_end);
    for (line, number) in lines.zip(1_u64..).filter(|(line, _)| !line.is_empty()) {
        let (stack, weight) = parse_line(line).with_context(|| {
            format!("line {number}: expected a stack and a number, as in \"main;solve 1500\"")
        })?;
        let path = super::insert_path(&mut header.tree, stack.split(';'));
        weights.extend(path.map(|path| (path, weight)));
    }
    let mut lane = Lane::zeroed(0, &header);
    for (path, weight) in weights {
        lane.row_mut(path)[0] += weight / MICROSECONDS;
    }
    let lanes = vec![lane];
    Ok(super::with_inclusive_time(Data { header, lanes }))
}

fn parse_line(line: &str) -> Option<(&str, f64)> {
    let (stack, weight) = line.rsplit_once([' ', '\t'])?;
    let weight: f64 = weight.parse().ok()?;
    (weight.is_finite() && weight >= 0.0).then_some((stack.trim_end(), weight))
}
