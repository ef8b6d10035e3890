//! The Firefox Profiler's processed format, as `src/types/profile.ts` of that project defines it.
//!
//! A profile has no order in time. So each path is one weighted sample, and they follow one another
//! in the order of the tree.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::frames::{self, Frames};
use super::strings::Strings;
use crate::profile::{Data, Header, Tree, key};
use crate::text::inert_json;
use crate::unit::Unit;

/// The profiler upgrades older versions when it loads them.
const PROCESSED_VERSION: u32 = 70;
const GECKO_VERSION: u32 = 36;
/// The format needs a grey category, which is its default.
const CATEGORIES: [(&str, &str); 3] = [("Other", "grey"), ("Code", "blue"), ("MPI", "orange")];
const MILLISECONDS: f64 = 1e3;

/// One exclusive column, with a process for each rank.
pub fn write(out: &mut dyn Write, data: &Data, column: usize, unit: Unit) -> io::Result<()> {
    let (header, preorder) = (&data.header, data.header.tree.preorder());
    let (weight_type, scale) = match unit {
        Unit::Seconds => ("tracing-ms", MILLISECONDS),
        Unit::Bytes => ("bytes", 1.0),
        _ => ("samples", 1.0),
    };
    let shared = format!(
        r#"{{"libs":[],"shared":{},"threads":["#,
        shared(&header.tree)
    );
    out.write_all(inert_json(&shared).as_bytes())?;
    let mut longest = 0.0_f64;
    for (position, lane) in data.ranks().enumerate() {
        let widths = frames::widths(&preorder, |path| lane.row(path)[column] * scale);
        let (mut times, mut end) = (Vec::new(), 0.0);
        for &(_, weight) in &widths {
            times.push(end);
            end += if unit == Unit::Seconds { weight } else { 1.0 };
        }
        longest = longest.max(end);
        let samples = json!({
            "length": widths.len(),
            "stack": Value::from_iter(widths.iter().map(|width| width.0)),
            "time": times,
            "weight": Value::from_iter(widths.iter().map(|width| width.1)),
            "weightType": weight_type,
        });
        let separator = if position == 0 { "" } else { "," };
        write!(out, "{separator}\n{}", thread(lane.rank, samples))?;
    }
    let meta = meta(header, &header.columns[column], longest).to_string();
    writeln!(out, "\n],\"meta\":{}}}", inert_json(&meta))
}

fn thread(rank: u32, samples: Value) -> Value {
    let name = format!("rank {rank}");
    json!({
        "name": name,
        "processName": name,
        "processType": "default",
        "isMainThread": true,
        "pid": rank.to_string(),
        "tid": rank,
        "processStartupTime": 0,
        "processShutdownTime": null,
        "registerTime": 0,
        "unregisterTime": null,
        "pausedRanges": [],
        "samples": samples,
        "markers": empty_table(&["data", "name", "startTime", "endTime", "phase", "category"]),
    })
}

/// A path is a stack of the same number, and each frame has a function of its own number.
fn shared(tree: &Tree) -> Value {
    let frames = Frames::new(tree);
    let (mut strings, mut files) = (Strings::default(), Strings::default());
    let count = frames.paths.len();
    let each = |value: &mut dyn FnMut(usize) -> Value| {
        Value::from_iter(frames.paths.iter().map(|&path| value(path)))
    };
    let all = |value: Value| Value::from(vec![value; count]);
    let lines = each(&mut |path| json!(tree.source(path).map(|at| at.line).filter(|&it| it > 0)));
    let functions = json!({
        "length": count,
        "name": each(&mut |path| json!(strings.number(tree.name(path)))),
        "source": each(&mut |path| json!(tree.source(path).map(|at| files.number(&at.file)))),
        "lineNumber": lines,
        "columnNumber": all(Value::Null),
        "originalLocation": all(Value::Null),
        "isJS": all(json!(false)),
        "relevantForJS": all(json!(false)),
        "resource": all(json!(-1)),
    });
    let frame_table = json!({
        "length": count,
        "func": Value::from_iter(0..count),
        "category": each(&mut |path| json!(if tree.is_mpi_call(path) { 2 } else { 1 })),
        "subcategory": all(json!(0)),
        "line": lines,
        "column": all(Value::Null),
        "address": all(json!(-1)),
        "lib": all(json!(-1)),
        "inlineDepth": all(json!(0)),
        "nativeSymbol": all(Value::Null),
        "innerWindowID": all(Value::Null),
        "originalLocation": all(Value::Null),
    });
    let for_files = |value: Value| vec![value; files.list.len()];
    let sources = json!({
        "length": files.list.len(),
        "filename": Value::from_iter(files.list.iter().map(|file| strings.number(file))),
        "id": for_files(Value::Null),
        "startLine": for_files(json!(1)),
        "startColumn": for_files(json!(1)),
        "sourceMapURL": for_files(Value::Null),
        "content": for_files(Value::Null),
    });
    let offset = |path| tree.parent(path).map_or(0, |parent| path - parent);
    json!({
        "stringArray": strings.list,
        "stackTable": {
            "length": tree.len(),
            "frame": frames.of_path,
            "prefixOffset": Value::from_iter((0..tree.len()).map(offset)),
        },
        "frameTable": frame_table,
        "funcTable": functions,
        "sources": sources,
        "sourceLocationTable": empty_table(&["source", "line", "column"]),
        "resourceTable": empty_table(&["name", "host", "type"]),
        "nativeSymbols": empty_table(&["libIndex", "address", "name", "functionSize"]),
    })
}

fn empty_table(columns: &[&str]) -> Value {
    let columns = columns.iter().map(|&name| (name, json!([])));
    Value::from_iter(columns.chain([("length", json!(0))]))
}

fn meta(header: &Header, metric: &str, length: f64) -> Value {
    let category =
        |(name, color)| json!({"name": name, "color": color, "subcategories": ["Other"]});
    let entry =
        |label: &str, text: &str| json!({"label": label, "format": "string", "value": text});
    let axis = "call paths side by side, not in the order in which they ran";
    let mut about = vec![entry("Weights", metric), entry("Time axis", axis)];
    about.extend(header.notes.iter().map(|note| entry("Note", note)));
    let facts = (header.metadata.iter()).map(|(key, value)| entry(key, &value.to_string()));
    json!({
        "version": GECKO_VERSION,
        "preprocessedProfileVersion": PROCESSED_VERSION,
        "product": frames::program(header).unwrap_or_else(|| "profile".to_owned()),
        "importedFrom": "caliper-rs",
        "interval": 1,
        "startTime": header.number(key::START_TIME).unwrap_or(0.0) * MILLISECONDS,
        "profilingStartTime": 0,
        "profilingEndTime": length,
        "processType": 0,
        "stackwalk": 0,
        "categories": CATEGORIES.map(category),
        "markerSchema": [],
        "symbolicated": true,
        "symbolicationNotSupported": true,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "keepProfileThreadOrder": true,
        "extra": [
            {"label": "This profile", "entries": about},
            {"label": "The run", "entries": Value::from_iter(facts)},
        ],
    })
}
