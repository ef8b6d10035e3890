//! The full name of a function that has no symbol, from the entries around its debug information.
//!
//! GCC gives no symbol to an inlined lambda or `static` function, nor to most Fortran procedures.

use foldhash::HashMap;
use gimli::{
    AttributeValue, DebuggingInformationEntry, EndianSlice, LittleEndian, UnitOffset, UnitRef,
};

use super::names::Name;
use super::{LAMBDA, Language, cpp_names};

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'u, 'a> = UnitRef<'u, Reader<'a>>;
type Entry<'a> = DebuggingInformationEntry<Reader<'a>>;

/// Damaged entries may refer to each other in a circle.
const MAX_LINKS: u32 = 16;

/// The names that were worked out, by the place of their entry in memory.
#[derive(Default)]
pub struct Scopes(HashMap<usize, Option<Name>>);

impl Scopes {
    pub fn name(&mut self, unit: Unit, entry: UnitOffset, language: Language) -> Option<Name> {
        self.follow(unit, entry, language, MAX_LINKS)
    }

    fn follow(
        &mut self,
        unit: Unit,
        at: UnitOffset,
        language: Language,
        links: u32,
    ) -> Option<Name> {
        let key = unit.header.range_from(at..).ok()?.slice().as_ptr().addr();
        if !self.0.contains_key(&key) {
            let name = self.work_out(unit, at, language, links.checked_sub(1)?);
            self.0.insert(key, name);
        }
        self.0[&key].clone()
    }

    fn work_out(
        &mut self,
        unit: Unit,
        at: UnitOffset,
        language: Language,
        links: u32,
    ) -> Option<Name> {
        let entry = unit.entry(at).ok()?;
        let symbol = text(unit, &entry, gimli::DW_AT_linkage_name).map(|it| Name::of(it, language));
        if let Some(symbol) = symbol.filter(|it| it.mangled.is_some()) {
            return Some(symbol);
        }
        let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
        match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification)) {
            Some(AttributeValue::UnitRef(origin)) => {
                return self.follow(unit, origin, language, links);
            }
            // Optimising at link time puts the code in another unit than its description.
            Some(AttributeValue::DebugInfoRef(origin)) => {
                let mut headers = unit.dwarf.units();
                let mut headers = std::iter::from_fn(|| headers.next().ok()?);
                let (origin, header) =
                    headers.find_map(|it| Some((origin.to_unit_offset(&it)?, it)))?;
                let other = unit.dwarf.unit(header).ok()?;
                return self.follow(other.unit_ref(unit.dwarf), origin, language, links);
            }
            _ => {}
        }
        let mut name = Name::of(text(unit, &entry, gimli::DW_AT_name)?, language);
        if name.mangled.is_some() || name.text.is_empty() {
            return Some(name);
        }
        name.text = cpp_names::shorten(&name.text);
        for outer in around(unit, at)?.iter().rev() {
            let own = text(unit, outer, gimli::DW_AT_name).map(cpp_names::shorten);
            let prefix = match outer.tag() {
                gimli::DW_TAG_subprogram => {
                    let host = self.follow(unit, outer.offset(), language, links)?.text;
                    name.text = match name.is_openmp_body {
                        true => host,
                        false => format!("{host}::{}", name.text),
                    };
                    break;
                }
                // Its name has them already.
                _ if name.is_openmp_body => None,
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type
                    if own
                        .as_ref()
                        .is_none_or(|it| it.is_empty() || it.starts_with("._anon"))
                        && name.text.starts_with("operator()") =>
                {
                    LAMBDA.clone_into(&mut name.text);
                    None
                }
                gimli::DW_TAG_lexical_block => None,
                _ => own,
            };
            if let Some(prefix) = prefix {
                name.text = format!("{prefix}::{}", name.text);
            }
        }
        Some(name)
    }
}

fn text<'a>(unit: Unit<'_, 'a>, entry: &Entry<'a>, attribute: gimli::DwAt) -> Option<&'a str> {
    unit.attr_string(entry.attr_value(attribute)?)
        .ok()?
        .to_string()
        .ok()
}

/// The entries that hold the one at `wanted`, outermost first and without the unit's own.
fn around<'a>(unit: Unit<'_, 'a>, wanted: UnitOffset) -> Option<Vec<Entry<'a>>> {
    let (mut found, mut parent) = (Vec::new(), unit.header.root_offset());
    loop {
        let mut cursor = unit.entries_at_offset(parent).ok()?;
        cursor.next_dfs().ok()?;
        let mut holder = cursor.next_dfs().ok()??.offset();
        while let Some(next) = cursor
            .next_sibling()
            .ok()?
            .filter(|it| it.offset() <= wanted)
        {
            holder = next.offset();
        }
        if holder >= wanted {
            return (holder == wanted).then_some(found);
        }
        found.push(unit.entry(holder).ok()?);
        parent = holder;
    }
}
