//! Whether a span's name is that of its function, as under `#[instrument]`, or the user's choice.
//!
//! A span's metadata does not say. It is a static in the function, though, so its symbol does.

use std::fs::File;
use std::sync::{LazyLock, OnceLock};

use caliper_data::profile::Function;
use foldhash::HashMap;
use object::{Object, ObjectSymbol, ReadCache};
use tracing::Metadata;

use crate::os::modules;
use crate::recorder::Recorder;
use crate::recorder::intern::Name;

const SLOT_BITS: u32 = 12;
const SLOTS_TRIED: usize = 16;

/// Names by the address of their metadata, to be read without a lock.
static KNOWN: [OnceLock<(usize, &Name)>; 1 << SLOT_BITS] =
    [const { OnceLock::new() }; 1 << SLOT_BITS];
/// The paths of the program's call sites, by the address of their metadata.
static CALL_SITES: LazyLock<HashMap<u64, String>> =
    LazyLock::new(|| read_call_sites().unwrap_or_default());

/// Takes the recorder as proof that the allocator cannot bring us back here.
pub fn of(metadata: &'static Metadata<'static>, _: &Recorder) -> &'static Name {
    let (address, slot) = place(metadata);
    find(metadata, address, slot)
}

/// It neither locks nor allocates.
#[inline(always)]
pub fn known(metadata: &'static Metadata<'static>) -> Option<&'static Name> {
    let (address, slot) = place(metadata);
    KNOWN[slot]
        .get()
        .filter(|it| it.0 == address)
        .map(|it| it.1)
}

/// Its address, and its first slot.
#[inline(always)]
fn place(metadata: &'static Metadata<'static>) -> (usize, usize) {
    let address = std::ptr::from_ref(metadata).addr();
    (
        address,
        ((address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS)) as usize,
    )
}

#[inline(never)]
fn find(metadata: &'static Metadata<'static>, address: usize, first: usize) -> &'static Name {
    let slots = (first..first + SLOTS_TRIED).map(|slot| &KNOWN[slot % KNOWN.len()]);
    let intern = || match function_of(metadata, address) {
        Some(function) => Name::of_function(function),
        None => Name::of_site(metadata.name()),
    };
    let mut entries = slots.map(|slot| slot.get_or_init(|| (address, intern())));
    let found = entries.find(|(known, _)| *known == address);
    found.map_or_else(intern, |(_, name)| name)
}

fn function_of(metadata: &Metadata<'_>, address: usize) -> Option<Function> {
    let name = metadata.name();
    if let Some(call_site) = CALL_SITES.get(&(address as u64)) {
        let function = Function::around(call_site, name, 0);
        return (function.path.rsplit("::").next() == Some(name)).then_some(function);
    }
    // In a stripped program, any name that a function can have may be one's.
    let is_identifier = name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let (module, line) = metadata.module_path().zip(metadata.line())?;
    is_identifier.then(|| Function {
        name: name.to_owned(),
        path: format!("{module}::{name}"),
        line,
    })
}

fn read_call_sites() -> Option<HashMap<u64, String>> {
    let bias = modules::loaded().first()?.bias;
    let bytes = ReadCache::new(File::open("/proc/self/exe").ok()?);
    let program = object::File::parse(&bytes).ok()?;
    let candidates = (program.symbols())
        .filter(|it| it.kind() == object::SymbolKind::Data)
        .filter(|it| it.size() == size_of::<Metadata>() as u64);
    let call_sites = candidates.filter_map(|symbol| {
        let path = format!("{:#}", rustc_demangle::demangle(symbol.name().ok()?));
        let call_site = path.strip_suffix("::META")?.to_owned();
        Some((symbol.address().wrapping_add(bias), call_site))
    });
    Some(call_sites.collect())
}
