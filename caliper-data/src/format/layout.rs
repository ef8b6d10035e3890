//! The order and the names of a file's paths and columns, whatever its syntax.

use super::{Columns, names, number};
use crate::profile::{Header, Part, column};
use crate::unit::Unit;

pub struct Layout {
    /// In preorder with siblings sorted by name: llnl-hatchet subtracts wrongly otherwise.
    pub nodes: Vec<PathInFile>,
    pub metrics: Vec<Metric>,
    pub columns: Columns,
}

pub struct PathInFile {
    /// Its number in the header's tree.
    pub path: usize,
    pub name: String,
    /// A position in [`Layout::nodes`].
    pub parent: Option<usize>,
}

pub struct Metric {
    pub name: String,
    /// Where a `.cali` file must use Caliper's own attribute, of which `name` is the alias.
    pub attribute: Option<String>,
    /// Rounded to nanoseconds. All others are written exactly.
    pub seconds: bool,
    /// Its position in a lane's row. A column that Caliper has and the header lacks holds zeros.
    pub source: Option<usize>,
}

impl Layout {
    /// `names` are the paths' names as the file spells them.
    pub fn new(header: &Header, names: &[String], columns: Columns) -> Self {
        let mut positions = vec![0; names.len()];
        let mut nodes = Vec::with_capacity(names.len());
        for (path, _) in header.tree.preorder_by_key(|path| &names[path]) {
            positions[path] = nodes.len();
            nodes.push(PathInFile {
                path,
                name: names[path].clone(),
                parent: header.tree.parent(path).map(|parent| positions[parent]),
            });
        }
        Self {
            nodes,
            metrics: metrics(header, columns),
            columns,
        }
    }

    /// Appends the metrics of a lane's `row`, each after a `separator`.
    pub fn push_row(&self, text: &mut Vec<u8>, separator: u8, row: &[f64]) {
        for metric in &self.metrics {
            text.push(separator);
            metric.push(text, metric.source.map_or(0.0, |source| row[source]));
        }
    }
}

impl Metric {
    /// JSON has no NaN or infinity, so they become 0.
    pub fn push(&self, text: &mut Vec<u8>, value: f64) {
        let value = if value.is_finite() { value } else { 0.0 };
        if self.seconds {
            number::push_seconds(text, value);
        } else {
            number::push_exact(text, value);
        }
    }
}

fn metrics(header: &Header, columns: Columns) -> Vec<Metric> {
    let metric = |ours: &str, name: &str, attribute| Metric {
        name: name.to_owned(),
        attribute,
        seconds: column::is_built_in(ours) && column::of(ours).unit == Unit::Seconds,
        source: header.column(ours),
    };
    let Columns::Caliper { inclusive, calls } = columns else {
        let ours = |name: &String| metric(name, &names::metric(name), None);
        return header.columns.iter().map(ours).collect();
    };
    let (time, total) = (column::TIME, column::INCLUSIVE);
    let calipers = [
        (true, time, time, "sum#sum#time.duration"),
        (inclusive, total, total, "iscale#sum#time.duration.ns"),
        (calls, column::COUNT, names::CALLS, "sum#rc.count"),
    ];
    calipers
        .into_iter()
        .filter(|(wanted, ..)| *wanted)
        .map(|(_, ours, name, attribute)| metric(ours, name, Some(attribute.to_owned())))
        .collect()
}

/// The columns that say whose row it is, in a file of lanes like `part`.
pub fn lane_columns(part: &Part) -> &'static [&'static str] {
    match part {
        Part::Whole => &[names::RANK],
        Part::Thread(_) => &[names::RANK, names::THREAD],
        Part::Iterations { .. } => &[names::RANK, names::LOOP, names::ITERATION],
    }
}
