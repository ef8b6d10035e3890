//! Folded stacks, Brendan Gregg's input for flame graphs: `main;solve 1500` on each line.

use std::io::Write;

use anyhow::{Context, Result};

use crate::profile::{Data, Header, Lane, Tree, column};
use crate::text;
use crate::unit::Unit;

/// Flame graph tools expect whole numbers.
const MICROSECONDS: f64 = 1e6;

/// `values` has one for each path, without its callees.
pub fn write(out: &mut dyn Write, tree: &Tree, values: &[f64], unit: Unit) -> Result<()> {
    let scale = if unit == Unit::Seconds {
        MICROSECONDS
    } else {
        1.0
    };
    let mut stack = Vec::new();
    for (path, depth) in tree.preorder() {
        stack.truncate(depth);
        // The format has no escape for its separator.
        stack.push(text::printable(tree.name(path)).replace(';', ":"));
        let weight = (values[path] * scale).round();
        if weight > 0.0 {
            writeln!(out, "{} {weight}", stack.join(";"))?;
        }
    }
    Ok(())
}

/// Refuses a file by its first bytes, if their whole lines are no stacks.
pub fn check_start(start: &[u8]) -> Result<()> {
    super::check_text(start)?;
    memchr::memrchr(b'\n', start).map_or(Ok(()), |end| read(&start[..end]).map(drop))
}

pub fn read(bytes: &[u8]) -> Result<Data> {
    super::check_text(bytes)?;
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
        let path = header.tree.insert_path(stack.split(';'));
        weights.extend(path.map(|path| (path, weight)));
    }
    header.tree.guess_kinds();
    let mut lane = Lane::zeroed(0, &header);
    for (path, weight) in weights {
        lane.row_mut(path)[0] += weight / MICROSECONDS;
    }
    let lanes = vec![lane];
    Ok(Data { header, lanes }.with_inclusive_time())
}

fn parse_line(line: &str) -> Option<(&str, f64)> {
    let (stack, weight) = line.rsplit_once([' ', '\t'])?;
    let weight: f64 = weight.parse().ok()?;
    (weight.is_finite() && weight >= 0.0).then_some((stack.trim_end(), weight))
}
