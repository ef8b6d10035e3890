//! Inlined functions and lines, from debug information wherever it lies.

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use foldhash::HashMap;
use gimli::{DwarfPackage, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

use super::Language;
use super::files::{Storage, source_path};
use super::names::Name;
use super::scopes::{Reader, Scopes};
use crate::profile::Source;

pub struct Dwarf<'a> {
    storage: &'a Storage,
    context: Context<Reader<'a>>,
    /// The units that `-gsplit-dwarf` left outside the binary, if `dwp` has gathered them.
    package: Option<DwarfPackage<Reader<'a>>>,
    binary: PathBuf,
    scopes: RefCell<Scopes>,
    sources: RefCell<HashMap<String, String>>,
}

impl<'a> Dwarf<'a> {
    /// `file` lies at `path`, and is `binary` or its debug file.
    pub fn read(
        storage: &'a Storage,
        file: &object::File<'a>,
        path: &Path,
        binary: &Path,
    ) -> Option<Self> {
        let mut dwarf = gimli::Dwarf::load(|id| section(storage, file, name_if_used(id))).ok()?;
        if let Some(shared) = storage.shared_debug_file(file, path) {
            (dwarf.load_sup(|id| section(storage, &shared, name_if_used(id)))).ok()?;
        }
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let mut package = binary.as_os_str().to_owned();
        package.push(".dwp");
        let package = storage.open(Path::new(&package)).ok().and_then(|file| {
            let empty = EndianSlice::new(&[], LittleEndian);
            DwarfPackage::load(|id| section(storage, &file, id.dwo_name()), empty).ok()
        });
        Some(Self {
            storage,
            context: Context::from_dwarf(dwarf).ok()?,
            package,
            binary: binary.to_owned(),
            scopes: RefCell::default(),
            sources: RefCell::default(),
        })
    }

    /// Innermost first.
    pub fn frames(&self, address: u64) -> Vec<(Name, Option<Source>)> {
        let mut found = Vec::new();
        let (Some(unit), Ok(mut frames)) = (
            self.complete(self.context.find_dwarf_and_unit(address)),
            self.complete(self.context.find_frames(address)),
        ) else {
            return found;
        };
        while let Ok(Some(frame)) = frames.next() {
            let function = frame.function.as_ref();
            let language = language(function.and_then(|it| it.language));
            let symbol = function
                .and_then(|it| it.raw_name().ok())
                .unwrap_or_default();
            let mut name = Name::of(&symbol, language);
            if name.language != Language::Rust && name.mangled.is_none() {
                let scoped = |entry| self.scopes.borrow_mut().name(unit, entry, language);
                name = frame.dw_die_offset.and_then(scoped).unwrap_or(name);
            }
            let source = frame.location.and_then(|at| {
                // The compiler gives no line to code that it merged from several.
                let (file, line) = (at.file?, at.line.unwrap_or(0));
                let file = match name.language {
                    Language::Rust => file.to_owned(),
                    _ => self.source(file),
                };
                Some(Source { file, line })
            });
            found.push((name, source));
        }
        found
    }

    fn source(&self, file: &str) -> String {
        let mut sources = self.sources.borrow_mut();
        let known = sources.entry(file.to_owned());
        known
            .or_insert_with(|| source_path(file, &self.binary))
            .clone()
    }

    fn complete<L: LookupContinuation<Buf = Reader<'a>>>(
        &self,
        mut lookup: LookupResult<L>,
    ) -> L::Output {
        loop {
            lookup = match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    continuation.resume(self.split_unit(&load).map(Arc::new))
                }
            }
        }
    }

    fn split_unit(&self, wanted: &SplitDwarfLoad<Reader<'a>>) -> Option<gimli::Dwarf<Reader<'a>>> {
        let packaged = (self.package.as_ref()).map(|it| it.find_cu(wanted.dwo_id, &wanted.parent));
        if let Some(Ok(Some(unit))) = packaged {
            return Some(unit);
        }
        let folder = wanted
            .comp_dir
            .map(|it| it.to_string_lossy())
            .unwrap_or_default();
        let path = Path::new(&*folder).join(&*wanted.path?.to_string_lossy());
        let path = source_path(path.to_str()?, &self.binary);
        let file = self.storage.open(Path::new(&path)).ok()?;
        let mut dwarf =
            gimli::Dwarf::load(|id| section(self.storage, &file, id.dwo_name())).ok()?;
        dwarf.make_dwo(&wanted.parent);
        let mut units = dwarf.units();
        // The file may be of a later build.
        while let Some(header) = units.next().ok()? {
            if dwarf.unit(header).ok()?.dwo_id == Some(wanted.dwo_id) {
                return Some(dwarf);
            }
        }
        None
    }
}

/// The others are large, and tell nothing about functions and lines.
fn name_if_used(id: SectionId) -> Option<&'static str> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugNames, DebugTypes};
    let is_unused = matches!(
        id,
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes
    );
    (!is_unused).then(|| id.name())
}

fn section<'a>(
    storage: &'a Storage,
    file: &object::File<'a>,
    name: Option<&str>,
) -> gimli::Result<Reader<'a>> {
    let section = name.and_then(|name| file.section_by_name(name));
    let bytes = match section.and_then(|it| it.uncompressed_data().ok()) {
        Some(Cow::Borrowed(bytes)) => bytes,
        Some(Cow::Owned(bytes)) => storage.decompressed.alloc(bytes),
        None => &[],
    };
    Ok(EndianSlice::new(bytes, LittleEndian))
}

fn language(code: Option<gimli::DwLang>) -> Language {
    match code.and_then(|code| code.static_string()) {
        Some("DW_LANG_Rust") => Language::Rust,
        Some(name) if name.contains("Fortran") => Language::Fortran,
        Some(_) => Language::Other,
        None => Language::Unknown,
    }
}
