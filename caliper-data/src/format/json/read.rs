//! The rows come before what explains them, so the table is skipped at first and read last.

use serde::Deserialize;

use super::cursor::Cursor;
use crate::error::{Error, error};
use crate::format::assembly::{Assembly, Outline};
use crate::format::details::{self, Details};
use crate::format::meaning::Field;
use crate::format::{DAMAGED, names, number};
use crate::profile::{Data, Metadata, Tree};
use crate::value::Value;

#[derive(Default)]
struct Sections<'a> {
    data: Option<Cursor<'a>>,
    columns: Option<Vec<String>>,
    column_metadata: Option<Vec<ColumnMetadata>>,
    nodes: Option<Vec<Label>>,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct ColumnMetadata {
    is_value: bool,
    #[serde(rename = "attribute.alias")]
    alias: Option<String>,
    #[serde(rename = "attribute.unit")]
    unit: Option<String>,
    #[serde(rename = "caliper-rs.details")]
    details: Option<Details>,
}

#[derive(Deserialize)]
struct Label {
    label: String,
    column: Option<String>,
    parent: Option<usize>,
}

/// What is needed to make sense of a row.
struct Table {
    columns: Vec<String>,
    nodes: Vec<Label>,
    /// The path of each node that belongs to the hierarchy.
    paths: Vec<Option<usize>>,
    path_column: usize,
    loop_column: Option<usize>,
    /// Set where the rank column holds labels, not numbers.
    rank_labels: Option<usize>,
}

pub fn read(text: &[u8], wanted: &[&str]) -> Result<Data, Error> {
    let sections = sections(text)?;
    let mut data = required(sections.data, "data")?;
    let columns = required(sections.columns, "columns")?;
    let mut described = required(sections.column_metadata, "column_metadata")?;
    let nodes = required(sections.nodes, "nodes")?;
    if described.len() != columns.len() {
        return Err(error(format!(
            "`columns` has {} entries and `column_metadata` has {}; {DAMAGED}",
            columns.len(),
            described.len()
        )));
    }
    // When `cali-query` converts our `.cali` files, the roots' names come first, as `path` too.
    let position = |name: &str| columns.iter().rposition(|column| column == name);
    let labels = |name: &str| position(name).filter(|&column| !described[column].is_value);
    let path_column = position(names::CALL_STACK).or(position(names::PATH));
    let path_column = path_column.ok_or_else(|| {
        error("`columns` has no `path`, so there is no call tree; with cali-query, group by path")
    })?;
    let (loop_column, rank_labels) = (labels(names::LOOP), labels(names::RANK));
    let (tree, paths) = hierarchy(&nodes, &columns[path_column])?;
    let details = described[path_column].details.take().unwrap_or_default();
    let fields = columns.iter().zip(described).map(|(name, described)| {
        (described.is_value && name != names::PATH || name == names::RANK).then(|| Field {
            name: name.clone(),
            alias: described.alias,
            unit: described.unit,
        })
    });
    let outline = Outline {
        tree,
        fields: fields.collect(),
        metadata: sections.metadata,
        details,
        file_bytes: text.len(),
    };
    let mut assembly = Assembly::new(outline, wanted).map_err(error)?;
    if columns[path_column] == names::CALL_STACK {
        assembly.note("the paths are sampled call stacks, summed over source lines and modules");
    }
    let table = Table {
        columns,
        nodes,
        paths,
        path_column,
        loop_column,
        rank_labels,
    };
    table.read(&mut data, &mut assembly)?;
    assembly.finish().map_err(error)
}

fn sections(text: &[u8]) -> Result<Sections<'_>, Error> {
    let mut sections = Sections::default();
    let mut cursor = Cursor::new(text);
    cursor.items(*b"{}", |cursor| {
        let key: String = cursor.value("a key")?;
        cursor.expect(b':')?;
        match key.as_str() {
            "data" if cursor.peek() == Some(b'[') => {
                sections.data = Some(cursor.take_table()?);
            }
            "columns" => sections.columns = Some(cursor.value("`columns`")?),
            "column_metadata" => {
                sections.column_metadata = Some(cursor.value("`column_metadata`")?);
            }
            "nodes" => sections.nodes = Some(cursor.value("`nodes`")?),
            _ => {
                if let Some(value) = metadata_value(cursor.value("the metadata")?) {
                    if key == names::VERSION {
                        details::check_version(&value).map_err(|cause| cursor.error(&cause))?;
                    }
                    sections.metadata.insert(key, value);
                }
            }
        }
        Ok(())
    })?;
    if cursor.peek().is_some() {
        return Err(cursor.error(
            "more follows the end of the JSON object; \
             if several processes wrote to this file, give each a file of its own",
        ));
    }
    Ok(sections)
}

fn required<T>(section: Option<T>, key: &str) -> Result<T, Error> {
    section.ok_or_else(|| {
        error(format!(
            "this JSON has no list `{key}`, so it is not a json-split profile; \
             record one with CALI_CONFIG=hatchet-region-profile,output.format=json-split"
        ))
    })
}

fn metadata_value(json: serde_json::Value) -> Option<Value> {
    use serde_json::Value as Json;
    match json {
        Json::Null => None,
        Json::Bool(value) => Some(value.into()),
        Json::Number(number) => number
            .as_i64()
            .map(Value::from)
            .or(number.as_f64().map(Value::from)),
        Json::String(text) => Some(text.into()),
        Json::Array(_) | Json::Object(_) => Some(json.to_string().into()),
    }
}

/// The tree of the nodes in `column`, and each node's path in it. Equal siblings become one.
fn hierarchy(nodes: &[Label], column: &str) -> Result<(Tree, Vec<Option<usize>>), Error> {
    let mut tree = Tree::default();
    let mut paths: Vec<Option<usize>> = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        if node.column.as_ref().is_some_and(|own| own != column) {
            paths.push(None);
            continue;
        }
        // Parents come first, which also rules out cycles.
        let parent = node.parent.map(|parent| {
            paths.get(parent).copied().flatten().ok_or_else(|| {
                error(format!(
                    "node {index} ({:?}) has the parent {parent}, which is not an earlier node \
                     of the call tree; {DAMAGED}",
                    node.label
                ))
            })
        });
        paths.push(Some(tree.insert(parent.transpose()?, &node.label)));
    }
    Ok((tree, paths))
}

impl Table {
    fn read(&self, data: &mut Cursor, assembly: &mut Assembly) -> Result<(), Error> {
        let mut values = vec![f64::NAN; self.columns.len()];
        // The path is last in our files, so that all between it and the used values is skipped.
        let labels = [Some(self.path_column), self.loop_column]
            .into_iter()
            .flatten();
        let labels = labels
            .map(|column| column + 1)
            .filter(|&end| end < values.len());
        let used = labels.fold(assembly.fields_used(), usize::max);
        let mut row = 0_u64;
        data.items(*b"[]", |cursor| {
            row += 1;
            if !cursor.take_plain_row(&mut values, used) {
                values.clear();
                cursor.items(*b"[]", |cursor| {
                    let value = match cursor.number() {
                        Some(value) => value,
                        None => self.other_value(cursor, values.len(), assembly)?,
                    };
                    values.push(value);
                    Ok(())
                })?;
            }
            self.row(&mut values, assembly)
                .map_err(|cause| cursor.error(&format!("in row {row} of `data`, {cause}")))
        })?;
        match data.peek() {
            None => Ok(()),
            Some(_) => Err(data.expected("a key after `data`")),
        }
    }

    /// A value that is not a bare number. NaN stands for none.
    #[cold]
    fn other_value(
        &self,
        cursor: &mut Cursor,
        column: usize,
        assembly: &Assembly,
    ) -> Result<f64, Error> {
        let mut words = [("null", f64::NAN), ("true", 1.0), ("false", 0.0)].into_iter();
        if let Some((_, value)) = words.find(|(word, _)| cursor.take_word(word)) {
            return Ok(value);
        }
        if cursor.peek() != Some(b'"') {
            return Err(cursor.expected("a number"));
        }
        let text: String = cursor.value("`data`")?;
        match (number::parse(text.as_bytes()), self.columns.get(column)) {
            (None, Some(name)) if column == self.path_column || assembly.needs_number(column) => {
                Err(cursor.error(&format!(
                    "{text:?} in column {name:?} is not a number; {DAMAGED}"
                )))
            }
            (value, _) => Ok(value.unwrap_or(f64::NAN)),
        }
    }

    fn row(&self, values: &mut [f64], assembly: &mut Assembly) -> Result<(), String> {
        if values.len() != self.columns.len() {
            let (values, columns) = (values.len(), self.columns.len());
            return Err(format!(
                "there are {values} values for {columns} columns; {DAMAGED}"
            ));
        }
        let path = self.node(values, self.path_column)?.map(|node| {
            self.paths[node]
                .ok_or_else(|| format!("node {node} is not in the call tree; {DAMAGED}"))
        });
        if let Some(column) = self.rank_labels
            && let Some(label) = self.label(values, column)?
        {
            values[column] = number::parse(label.as_bytes())
                .ok_or_else(|| format!("{label:?} is no rank number; {DAMAGED}"))?;
        }
        let loop_name = match self.loop_column {
            Some(column) => self.label(values, column)?,
            None => None,
        };
        assembly.row(path.transpose()?, loop_name.unwrap_or_default(), values)
    }

    fn label(&self, values: &[f64], column: usize) -> Result<Option<&str>, String> {
        Ok(self
            .node(values, column)?
            .map(|node| &*self.nodes[node].label))
    }

    /// The node that a row's `column` points to, if any.
    #[inline(always)]
    fn node(&self, values: &[f64], column: usize) -> Result<Option<usize>, String> {
        match number::whole(values[column]) {
            Some(node) if node < self.nodes.len() => Ok(Some(node)),
            _ if values[column].is_nan() => Ok(None),
            _ => Err(format!(
                "{:?} points to node {}, but there are {} nodes; {DAMAGED}",
                self.columns[column],
                values[column],
                self.nodes.len()
            )),
        }
    }
}
