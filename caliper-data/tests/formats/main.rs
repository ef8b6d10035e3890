//! The file formats, through the plumbing that `cali` uses.

mod calipers_files;
mod damage;
mod our_files;
mod properties;

use caliper_data::format::{self, Columns, Format};
use caliper_data::profile::Data;

const FORMATS: [Format; 2] = [Format::JsonSplit, Format::Cali];

/// A file below the workspace's `tests/data`.
fn sample(name: &str) -> String {
    let path = format!("{}/../tests/data/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn written(data: &Data, format: Format, columns: Columns) -> String {
    let mut bytes = Vec::new();
    format::write(&mut bytes, data, format, columns).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[track_caller]
fn read(text: &str) -> Data {
    format::read(text.as_bytes()).unwrap()
}

/// The value of each lane in `column` at `path`, whose names are joined by `/`.
#[track_caller]
fn values(data: &Data, path: &str, column: &str) -> Vec<f64> {
    let names: Vec<_> = path.split('/').collect();
    let path = data.header.tree.find(&names).unwrap();
    let column = data.header.column(column).unwrap();
    data.lanes
        .iter()
        .map(|lane| lane.row(path)[column])
        .collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = found
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(
        close && found.len() == expected.len(),
        "{found:?} is not {expected:?}"
    );
}
