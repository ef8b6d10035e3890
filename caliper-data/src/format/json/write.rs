use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::{Serializer, json};

use crate::format::details::{self, Details};
use crate::format::layout::Layout;
use crate::format::number::push_integer;
use crate::format::syntax::Syntax;
use crate::format::{Columns, names};
use crate::profile::{Header, Lane, Part, Tree};
use crate::value::Value;

/// JSON can spell every name as it is.
pub fn names(tree: &Tree) -> Vec<String> {
    (0..tree.len())
        .map(|path| tree.name(path).to_owned())
        .collect()
}

#[derive(Default)]
pub struct Writer {
    lane_columns: &'static [&'static str],
    /// The current lane's values of the lane columns, each after a comma.
    lane: Vec<u8>,
    /// Labels, which follow the paths in `nodes`.
    loop_names: Vec<String>,
    has_rows: bool,
}

#[derive(Serialize)]
struct Label<'a> {
    label: &'a str,
    column: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
}

#[derive(Serialize)]
struct ColumnMetadata<'a> {
    is_value: bool,
    #[serde(rename = "attribute.unit", skip_serializing_if = "Option::is_none")]
    unit: Option<&'a str>,
    /// Here, the details stay out of Hatchet's and Thicket's metadata.
    #[serde(rename = "caliper-rs.details", skip_serializing_if = "Option::is_none")]
    details: Option<&'a Details>,
}

impl Syntax for Writer {
    fn start(&mut self, text: &mut Vec<u8>, _: &Layout, lane_columns: &'static [&str]) {
        self.lane_columns = lane_columns;
        let (key, version) = (names::VERSION, details::VERSION);
        text.extend(format!("{{\n\"{key}\": {version},\n\"data\": [").bytes());
    }

    fn start_lane(&mut self, layout: &Layout, lane: &Lane) {
        let rank = lane.rank;
        let values = match &lane.part {
            Part::Whole => format!(",{rank}"),
            Part::Thread(thread) => format!(",{rank},{thread}"),
            Part::Iterations { name, first } => {
                let known = self.loop_names.iter().position(|known| known == name);
                let label = known.unwrap_or_else(|| {
                    self.loop_names.push(name.clone());
                    self.loop_names.len() - 1
                });
                format!(",{rank},{},{first}", layout.nodes.len() + label)
            }
        };
        self.lane = values.into_bytes();
    }

    fn row(&mut self, text: &mut Vec<u8>, layout: &Layout, node: usize, row: &[f64]) {
        if std::mem::replace(&mut self.has_rows, true) {
            text.push(b',');
        }
        text.extend_from_slice(b"\n[");
        push_integer(text, node);
        text.extend_from_slice(&self.lane);
        layout.push_row(text, b',', row);
        text.push(b',');
        push_integer(text, node);
        text.push(b']');
    }

    fn finish(
        &mut self,
        out: &mut dyn Write,
        layout: &Layout,
        header: &Header,
        details: &Details,
    ) -> io::Result<()> {
        out.write_all(b"\n]")?;
        let (columns, column_metadata): (Vec<_>, Vec<_>) =
            self.columns(layout, details).into_iter().unzip();
        write_entry(out, "columns", &columns)?;
        write_entry(out, "column_metadata", &column_metadata)?;
        write_entry(out, "nodes", &self.nodes(layout))?;
        for (key, value) in &header.metadata {
            let key = names::key(key, false);
            write_entry(out, &key, &plain(value))?;
        }
        if let Some(notes) = details.visible_notes() {
            write_entry(out, names::NOTES, &plain(&notes))?;
        }
        out.write_all(b"\n}\n")
    }
}

impl Writer {
    fn columns<'a>(
        &self,
        layout: &'a Layout,
        details: &'a Details,
    ) -> Vec<(&'a str, ColumnMetadata<'a>)> {
        let column = |name: &'a str, is_value, seconds: bool| {
            let metadata = ColumnMetadata {
                is_value,
                unit: seconds.then_some("sec"),
                details: (name == names::PATH).then_some(details),
            };
            (name, metadata)
        };
        // llnl-hatchet 2026.2 needs this column first, and cannot filter if it is a value.
        let mut columns = vec![column(
            names::NODE_ORDER,
            layout.columns != Columns::Ours,
            false,
        )];
        for &name in self.lane_columns {
            columns.push(column(name, name != names::LOOP, false));
        }
        for metric in &layout.metrics {
            columns.push(column(&metric.name, true, metric.seconds));
        }
        columns.push(column(names::PATH, false, false));
        columns
    }

    fn nodes<'a>(&'a self, layout: &'a Layout) -> Vec<Label<'a>> {
        let paths = layout.nodes.iter().map(|node| Label {
            label: &node.name,
            column: names::PATH,
            parent: node.parent,
        });
        let loops = self.loop_names.iter().map(|label| Label {
            label,
            column: names::LOOP,
            parent: None,
        });
        paths.chain(loops).collect()
    }
}

fn plain(value: &Value) -> serde_json::Value {
    match value {
        Value::Integer(value) => json!(value),
        Value::Float(value) => json!(value),
        Value::Bool(value) => json!(value),
        Value::Text(value) => json!(value),
    }
}

fn write_entry(out: &mut dyn Write, key: &str, value: &impl Serialize) -> io::Result<()> {
    out.write_all(b",\n")?;
    key.serialize(&mut Serializer::with_formatter(&mut *out, Ascii))?;
    out.write_all(b": ")?;
    Ok(value.serialize(&mut Serializer::with_formatter(out, Ascii))?)
}

/// Hatchet opens files in the locale's encoding, so all but ASCII is escaped.
struct Ascii;

impl Formatter for Ascii {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        text.encode_utf16().try_for_each(|unit| match unit {
            ..0x80 => out.write_all(&[unit as u8]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}
