//! Paths and columns can be declared anywhere, so one pass finds them and a second reads the rows.

use foldhash::HashMap;

use super::context::Context;
use super::record::{self, Record};
use crate::error::{Error, error};
use crate::format::assembly::{Assembly, Outline};
use crate::format::details::Details;
use crate::format::meaning::Field;
use crate::format::{CUT_SHORT, DAMAGED, names, number};
use crate::profile::{Data, Metadata, Tree};
use crate::value::Value;

/// What becomes of one value of a row.
#[derive(Clone, Copy)]
enum Slot {
    /// A position in [`Survey::fields`].
    Number(usize),
    LoopName,
    Unused,
}

/// The result of the first pass.
#[derive(Default)]
struct Survey<'a> {
    context: Context<'a>,
    fields: Vec<Field>,
    field_numbers: HashMap<String, usize>,
    /// For each list of attributes that a row has. There are few.
    slots: HashMap<&'a [u8], Vec<Slot>>,
    /// Whether each path of the context's tree has a row.
    used: Vec<bool>,
    globals: Option<Metadata>,
    has_other_channels: bool,
    is_trace: bool,
}

pub fn read(text: &[u8], wanted: &[&str]) -> Result<Data, Error> {
    let mut survey = Survey::default();
    record::for_each(text, |record| survey.add(&record))?;
    let is_complete = survey.globals.is_some();
    let mut metadata = survey.globals.take().unwrap_or_default();
    if survey.context.declares_our_version && !metadata.contains_key(names::VERSION) {
        let line = text.trim_ascii_end().split(|&byte| byte == b'\n').count();
        return Err(error(format!(
            "line {line}: the closing metadata is missing; {CUT_SHORT}"
        )));
    }
    let details = match metadata.remove(names::DETAILS) {
        // `cali-query` empties hidden values.
        Some(Value::Text(json)) if !json.is_empty() => serde_json::from_str(&json)
            .map_err(|cause| error(format!("in {}: {cause}; {DAMAGED}", names::DETAILS)))?,
        _ => Details::default(),
    };
    let (tree, paths) = survey.used_paths();
    if tree.is_empty() && !is_complete {
        return Err(error(format!(
            "there are neither regions nor metadata; {CUT_SHORT}"
        )));
    }
    let outline = Outline {
        tree,
        fields: survey.fields.iter().cloned().map(Some).collect(),
        metadata,
        details,
        file_bytes: text.len(),
    };
    let mut assembly = Assembly::new(outline, wanted).map_err(error)?;
    let notes = [
        (
            !is_complete,
            "the file lacks its closing metadata, so it may be cut short",
        ),
        (
            survey.is_trace,
            "the file is an event trace: its events were summed by path",
        ),
        (
            survey.has_other_channels,
            "the file's loop time series was left out",
        ),
    ];
    for (_, note) in notes.iter().filter(|(applies, _)| *applies) {
        assembly.note(note);
    }
    let used = assembly.fields_used();
    for slot in survey.slots.values_mut().flatten() {
        if matches!(*slot, Slot::Number(field) if field >= used) {
            *slot = Slot::Unused;
        }
    }
    let mut values = vec![f64::NAN; survey.fields.len()];
    record::for_each(text, |record| match record.kind {
        b"ctx" => survey.read_row(&record, &paths, &mut values, &mut assembly),
        _ => Ok(()),
    })?;
    assembly.finish().map_err(error)
}

impl<'a> Survey<'a> {
    fn add(&mut self, record: &Record<'a>) -> Result<(), String> {
        match record.kind {
            b"node" => self.context.define(record)?,
            b"ctx" => self.add_row(record)?,
            b"globals" => self.globals = Some(self.context.metadata(record)?),
            _ => {}
        }
        Ok(())
    }

    fn add_row(&mut self, row: &Record<'a>) -> Result<(), String> {
        let place = self.context.place(row)?;
        if place.other_channel {
            self.has_other_channels = true;
            return Ok(());
        }
        if let Some(path) = place.path() {
            self.used.resize(self.context.tree.len(), false);
            self.used[path] = true;
        }
        if place.rank.is_some() && !self.field_numbers.contains_key(names::RANK) {
            self.field_number(Field {
                name: names::RANK.to_owned(),
                ..Field::default()
            });
        }
        if !self.slots.contains_key(row.attributes) {
            let slots = record::ids(row.attributes).map(|id| self.slot(id?));
            let slots = slots.collect::<Result<_, _>>()?;
            self.slots.insert(row.attributes, slots);
        }
        Ok(())
    }

    fn slot(&mut self, attribute: u64) -> Result<Slot, String> {
        let attribute = self.context.attribute(attribute)?;
        self.is_trace |= attribute.field.name.starts_with("time.offset");
        Ok(if attribute.is_number() && attribute.is_shown() {
            Slot::Number(self.field_number(attribute.field.clone()))
        } else if attribute.field.name == names::LOOP {
            Slot::LoopName
        } else {
            Slot::Unused
        })
    }

    fn field_number(&mut self, field: Field) -> usize {
        *self
            .field_numbers
            .entry(field.name.clone())
            .or_insert_with(|| {
                self.fields.push(field);
                self.fields.len() - 1
            })
    }

    /// The paths that have rows with their ancestors, and the number there of each declared path.
    fn used_paths(&mut self) -> (Tree, Vec<Option<usize>>) {
        let declared = &self.context.tree;
        self.used.resize(declared.len(), false);
        for path in (0..declared.len()).rev() {
            if let Some(parent) = declared.parent(path) {
                self.used[parent] |= self.used[path];
            }
        }
        let mut tree = Tree::default();
        let mut paths: Vec<Option<usize>> = Vec::with_capacity(declared.len());
        for (path, used) in self.used.iter().enumerate() {
            let parent = declared.parent(path).and_then(|parent| paths[parent]);
            paths.push(used.then(|| tree.insert(parent, declared.name(path))));
        }
        (tree, paths)
    }

    fn read_row(
        &self,
        row: &Record,
        paths: &[Option<usize>],
        values: &mut [f64],
        assembly: &mut Assembly,
    ) -> Result<(), String> {
        let place = self.context.place(row)?;
        if place.other_channel {
            return Ok(());
        }
        values.fill(f64::NAN);
        if let Some(rank) = place.rank {
            values[self.field_numbers[names::RANK]] = rank;
        }
        let slots = &self.slots[row.attributes];
        let miscounted = || {
            format!(
                "the row needs one value for each of its {} attributes; {DAMAGED}",
                slots.len()
            )
        };
        let mut loop_name = &[][..];
        let mut rest = (!slots.is_empty()).then_some(row.data);
        for &slot in slots {
            let text = rest.ok_or_else(miscounted)?;
            match slot {
                Slot::Number(field) => (values[field], rest) = self.take_number(text, field)?,
                Slot::LoopName => (loop_name, rest) = record::split(text, b'='),
                Slot::Unused => rest = record::split(text, b'=').1,
            }
        }
        if rest.is_some() {
            return Err(miscounted());
        }
        let path = place.path().and_then(|path| paths[path]);
        assembly.row(path, &record::unescape(loop_name), values)
    }

    /// The first of the values in `text`, and the others.
    fn take_number<'t>(
        &self,
        text: &'t [u8],
        field: usize,
    ) -> Result<(f64, Option<&'t [u8]>), String> {
        match number::parse_prefix(text).map(|(value, length)| (value, &text[length..])) {
            Some((value, [b'=', rest @ ..])) => Ok((value, Some(rest))),
            Some((value, [])) => Ok((value, None)),
            _ => Err(format!(
                "{:.40?} in column {:?} is not a number; {DAMAGED}",
                record::unescape(record::split(text, b'=').0),
                self.fields[field].title()
            )),
        }
    }
}
