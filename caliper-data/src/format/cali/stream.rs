//! Declares the nodes of a `.cali` file, and starts its rows.

use std::io;

use foldhash::HashSet;

use super::property::*;
use super::{ALIAS, UNIT, built_in};
use crate::format::details::{self, Details};
use crate::format::layout::{Layout, Metric};
use crate::format::names;
use crate::format::number::push_integer;
use crate::profile::{Metadata, Tree};
use crate::value::Value;

pub const METRIC: u64 = AS_VALUE | SKIP_EVENTS | AGGREGATABLE;
pub const LABEL: u64 = AS_VALUE | SKIP_EVENTS;
const METADATA: u64 = PROCESS_SCOPE | SKIP_EVENTS | GLOBAL | UNALIGNED;

/// The format has no escape for a carriage return, and Python's reader ends the line at one.
fn spell(text: &str) -> String {
    text.replace('\r', "\u{240d}")
}

/// The paths' names as a `.cali` file spells them.
pub fn names(tree: &Tree) -> Vec<String> {
    (0..tree.len()).map(|path| spell(tree.name(path))).collect()
}

pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in spell(text).chars() {
        match character {
            '\n' => escaped.push_str("\\n"),
            '\\' | ',' | '=' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[derive(Default)]
pub struct Stream {
    declared: u64,
    /// Python's reader looks attributes up by name, so no two may share one.
    attribute_names: HashSet<String>,
    alias: u64,
    unit: u64,
    version: u64,
    root_name: u64,
    /// The node of the layout's first path. The others follow it.
    first_path: u64,
    /// What every row has between its path and its values.
    row_middle: String,
    root_row_middle: String,
}

impl Stream {
    /// Declares the version and the paths.
    pub fn new(text: &mut Vec<u8>, layout: &Layout) -> Self {
        let mut stream = Self::default();
        let version = stream.attribute(text, names::VERSION, built_in::INT, METADATA);
        stream.version = stream.node(text, version, &details::VERSION.to_string(), None);
        stream.alias = stream.attribute(text, ALIAS, built_in::STRING, SKIP_EVENTS);
        stream.unit = stream.attribute(text, UNIT, built_in::STRING, SKIP_EVENTS);
        stream.root_name = stream.attribute(text, names::PATH, built_in::STRING, LABEL);
        let region = stream.attribute(text, names::REGION, built_in::STRING, NESTED | THREAD_SCOPE);
        stream.first_path = built_in::COUNT + stream.declared;
        for node in &layout.nodes {
            let parent = node.parent.map(|parent| stream.first_path + parent as u64);
            stream.node(text, region, &node.name, parent);
        }
        stream
    }

    pub fn node(
        &mut self,
        text: &mut Vec<u8>,
        attribute: u64,
        data: &str,
        parent: Option<u64>,
    ) -> u64 {
        let id = built_in::COUNT + self.declared;
        self.declared += 1;
        let escaped = escape(data);
        let fields = match parent {
            Some(parent) => format!("attr={attribute},data={escaped},parent={parent}"),
            // Readers trim the line.
            None if data.ends_with(|last: char| last.is_whitespace() || last.is_control()) => {
                format!("data={escaped},attr={attribute}")
            }
            None => format!("attr={attribute},data={escaped}"),
        };
        text.extend(format!("__rec=node,id={id},{fields}\n").bytes());
        id
    }

    /// `kind` is the node of a type, or one below it.
    pub fn attribute(&mut self, text: &mut Vec<u8>, name: &str, kind: u64, properties: u64) -> u64 {
        self.attribute_names.insert(name.to_owned());
        let properties = self.node(
            text,
            built_in::PROPERTIES,
            &properties.to_string(),
            Some(kind),
        );
        self.node(text, built_in::NAME, name, Some(properties))
    }

    /// Always a double: the `hatchet` package leaves unsigned integers as text.
    pub fn metric(&mut self, text: &mut Vec<u8>, metric: &Metric) -> u64 {
        let mut kind = built_in::DOUBLE;
        if metric.seconds {
            kind = self.node(text, self.unit, "sec", Some(kind));
        }
        if metric.attribute.is_some() {
            kind = self.node(text, self.alias, &metric.name, Some(kind));
        }
        self.attribute(
            text,
            metric.attribute.as_ref().unwrap_or(&metric.name),
            kind,
            METRIC,
        )
    }

    /// Fixes the attributes of every row's values, and a node that every row refers to.
    pub fn set_columns(&mut self, attributes: &[u64], shared: Option<u64>) {
        let attributes: String = attributes.iter().map(|id| format!("={id}")).collect();
        let shared = shared.map(|id| format!("={id}")).unwrap_or_default();
        self.row_middle = format!("{shared},attr{attributes},data");
        self.root_row_middle = format!("{shared},attr={}{attributes},data=", self.root_name);
    }

    /// The row's values are to follow, each after a `=`, and then the end of the line.
    pub fn start_row(&self, text: &mut Vec<u8>, layout: &Layout, node: usize) {
        text.extend_from_slice(b"__rec=ctx,ref=");
        push_integer(text, self.first_path + node as u64);
        if layout.nodes[node].parent.is_some() {
            text.extend_from_slice(self.row_middle.as_bytes());
        } else {
            // caliper-reader 0.4 gives a root's path as a list, on which Hatchet fails. A value
            // named `path` takes the list's place.
            text.extend_from_slice(self.root_row_middle.as_bytes());
            text.extend(escape(&layout.nodes[node].name).bytes());
        }
    }

    pub fn finish(
        &mut self,
        text: &mut Vec<u8>,
        metadata: &Metadata,
        details: &Details,
    ) -> io::Result<()> {
        let mut globals = Vec::new();
        for (key, value) in metadata {
            let key = names::key(key, self.attribute_names.contains(key));
            globals.push(self.global(text, &key, value, METADATA));
        }
        if let Some(notes) = details.visible_notes() {
            globals.push(self.global(text, names::NOTES, &notes, METADATA));
        }
        let details = serde_json::to_string(details)?.into();
        globals.push(self.global(text, names::DETAILS, &details, METADATA | HIDDEN));
        // The version is last, so that a file without it is known to be cut short.
        globals.push(self.version);
        let globals: String = globals.iter().map(|id| format!("={id}")).collect();
        text.extend(format!("__rec=globals,ref{globals}\n").bytes());
        Ok(())
    }

    fn global(&mut self, text: &mut Vec<u8>, key: &str, value: &Value, properties: u64) -> u64 {
        let (kind, data) = match value {
            Value::Integer(_) => (built_in::INT, value.to_string()),
            Value::Float(value) => (built_in::DOUBLE, format!("{value:?}")),
            Value::Bool(_) => (built_in::BOOL, value.to_string()),
            Value::Text(_) => (built_in::STRING, value.to_string()),
        };
        let attribute = self.attribute(text, key, kind, properties);
        self.node(text, attribute, &data, None)
    }
}
