//! The nodes of a `.cali` file: its attributes, its call paths and its metadata.

use foldhash::{HashMap, HashSet};

use super::record::{self, Record};
use super::{ALIAS, REGION_PROFILE, UNIT, built_in, property};
use crate::format::meaning::Field;
use crate::format::{DAMAGED, details, names, number};
use crate::profile::{Metadata, Tree};
use crate::value::Value;

/// What a node and its ancestors say about a row that refers to it.
#[derive(Clone, Copy, Default)]
pub struct Place {
    regions: Option<usize>,
    call_stack: Option<usize>,
    pub rank: Option<f64>,
    /// Spot puts loop time series in the same file.
    pub other_channel: bool,
}

impl Place {
    /// A number in [`Context::tree`].
    pub fn path(&self) -> Option<usize> {
        self.call_stack.or(self.regions)
    }
}

/// What a node and its ancestors say about an attribute that is declared below it.
#[derive(Clone, Copy, Default)]
struct Traits<'a> {
    kind: u64,
    properties: u64,
    alias: Option<&'a [u8]>,
    unit: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Default)]
struct ContextEntry<'a> {
    attribute: u64,
    data: &'a [u8],
    parent: Option<u64>,
    place: Place,
    traits: Traits<'a>,
}

pub struct Attribute {
    pub field: Field,
    kind: u64,
    properties: u64,
}

impl Attribute {
    pub fn is_shown(&self) -> bool {
        self.properties & property::HIDDEN == 0
    }

    pub fn is_number(&self) -> bool {
        [built_in::INT, built_in::UINT, built_in::DOUBLE].contains(&self.kind)
    }

    fn value(&self, data: &[u8]) -> Value {
        let text = record::unescape(data);
        let typed = match self.kind {
            built_in::INT | built_in::UINT => text.parse().ok().map(Value::Integer),
            built_in::DOUBLE => text.parse::<f64>().ok().map(Value::from),
            built_in::BOOL => text.parse().ok().map(Value::Bool),
            _ => None,
        };
        typed.unwrap_or_else(|| text.into_owned().into())
    }
}

#[derive(Default)]
pub struct Context<'a> {
    nodes: HashMap<u64, ContextEntry<'a>>,
    attributes: HashMap<u64, Attribute>,
    /// Every path that is declared, whether or not a row uses it.
    pub tree: Tree,
    pub declares_our_version: bool,
}

impl<'a> Context<'a> {
    fn node(&self, id: u64) -> Result<ContextEntry<'a>, String> {
        let mut node = ContextEntry::default();
        if id < built_in::COUNT {
            node.traits.kind = id;
            return Ok(node);
        }
        // Nodes come before their use, which also rules out cycles.
        let node = self.nodes.get(&id).copied();
        node.ok_or_else(|| format!("node {id} is used before it is defined; {DAMAGED}"))
    }

    pub fn attribute(&self, id: u64) -> Result<&Attribute, String> {
        let attribute = self.attributes.get(&id);
        attribute.ok_or_else(|| format!("attribute {id} is used before it is defined; {DAMAGED}"))
    }

    pub fn define(&mut self, record: &Record<'a>) -> Result<(), String> {
        let id = record::id(record.id)?;
        if id < built_in::COUNT {
            return Ok(());
        }
        let parent = record::ids(record.parent).next().transpose()?;
        let inherited = parent.map(|parent| self.node(parent)).transpose()?;
        let mut node = ContextEntry {
            attribute: record::id(record.attributes)?,
            data: record.data,
            parent,
            ..inherited.unwrap_or_default()
        };
        match node.attribute {
            built_in::NAME => self.declare_attribute(id, &node),
            built_in::PROPERTIES => node.traits.properties = record::id(node.data)?,
            ..built_in::COUNT => {}
            _ => self.interpret(&mut node)?,
        }
        if self.nodes.insert(id, node).is_some() {
            return Err(format!(
                "node {id} is defined twice; if several files were joined, read them one by one"
            ));
        }
        Ok(())
    }

    fn declare_attribute(&mut self, id: u64, node: &ContextEntry) {
        let text = |data| record::unescape(data).into_owned();
        let attribute = Attribute {
            field: Field {
                name: text(node.data),
                alias: node.traits.alias.map(text),
                unit: node.traits.unit.map(text),
            },
            kind: node.traits.kind,
            properties: node.traits.properties,
        };
        self.attributes.insert(id, attribute);
    }

    /// Adds what `node` itself says to what it has inherited.
    fn interpret(&mut self, node: &mut ContextEntry<'a>) -> Result<(), String> {
        let attribute = self.attribute(node.attribute)?;
        let is_region = attribute.properties & property::NESTED != 0 && attribute.is_shown();
        let (place, data) = (&mut node.place, node.data);
        match attribute.field.name.as_str() {
            ALIAS => node.traits.alias = Some(data),
            UNIT | "time.unit" => node.traits.unit = Some(data),
            names::RANK => place.rank = number::parse(data),
            names::SPOT_CHANNEL => place.other_channel = data != REGION_PROFILE.as_bytes(),
            names::VERSION => {
                details::check_version(&attribute.value(data))?;
                self.declares_our_version = true;
            }
            names::CALL_STACK => {
                place.call_stack =
                    Some(self.tree.insert(place.call_stack, &record::unescape(data)));
            }
            _ if is_region => {
                place.regions = Some(self.tree.insert(place.regions, &record::unescape(data)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Where a row is. Later references win, as in Caliper's Python reader.
    pub fn place(&self, row: &Record) -> Result<Place, String> {
        record::ids(row.references).try_fold(Place::default(), |earlier, id| {
            let place = self.node(id?)?.place;
            Ok(Place {
                regions: place.regions.or(earlier.regions),
                call_stack: place.call_stack.or(earlier.call_stack),
                rank: place.rank.or(earlier.rank),
                other_channel: place.other_channel || earlier.other_channel,
            })
        })
    }

    /// Of a key that is set twice, the later value counts, which is the one nearer the leaf.
    pub fn metadata(&self, globals: &Record) -> Result<Metadata, String> {
        let mut entries = Vec::new();
        let mut seen = HashSet::default();
        for id in record::ids(globals.references) {
            let mut next = Some(id?);
            while let Some(id) = next.filter(|&id| seen.insert(id)) {
                let node = self.node(id)?;
                entries.push((node.attribute, node.data));
                next = node.parent;
            }
        }
        let mut rest = globals.data;
        for id in record::ids(globals.attributes) {
            let (data, after) = record::split(rest, b'=');
            entries.push((id?, data));
            rest = after.unwrap_or_default();
        }
        let mut metadata = Metadata::new();
        for (id, data) in entries.into_iter().filter(|(id, _)| *id >= built_in::COUNT) {
            let attribute = self.attribute(id)?;
            let key = &attribute.field.name;
            if (attribute.is_shown() || key == names::DETAILS) && !metadata.contains_key(key) {
                metadata.insert(key.clone(), attribute.value(data));
            }
        }
        Ok(metadata)
    }
}
