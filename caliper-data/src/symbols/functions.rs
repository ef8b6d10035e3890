//! Where a binary's functions start, and their symbols.

use std::cell::OnceCell;

use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

/// The variants of a constructor lie between it and its overloads.
const NEIGHBOURS: usize = 8;

pub struct Functions<'a> {
    /// By address.
    all: Vec<Function<'a>>,
    /// The C++ symbols, sorted, which brings overloads together.
    mangled: OnceCell<Vec<&'a str>>,
    pub is_stripped: bool,
}

struct Function<'a> {
    start: u64,
    end: u64,
    name: &'a str,
}

impl<'a> Functions<'a> {
    pub fn read(file: &object::File<'a>, debug_file: Option<&object::File<'a>>) -> Self {
        let separate = || debug_file.into_iter().flat_map(|it| it.symbols());
        let private = || file.symbols().chain(separate());
        let mut all: Vec<_> = (private().chain(file.dynamic_symbols()))
            .filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined())
            .filter_map(|symbol| {
                Some(Function {
                    start: symbol.address(),
                    end: symbol.address().saturating_add(symbol.size()),
                    name: symbol.name().ok()?,
                })
            })
            .collect();
        // Of several names for one function, the shortest is the one that programs call.
        all.sort_by_key(|it| (it.start, it.start == it.end, it.name.len()));
        all.dedup_by_key(|function| function.start);
        Self {
            all,
            mangled: OnceCell::new(),
            is_stripped: private().next().is_none(),
        }
    }

    /// Sizes count, or a library's private functions would pass for the public one before them.
    pub fn start(&self, address: u64) -> Option<u64> {
        let before = &self.all[..self.all.partition_point(|at| at.start <= address)];
        let nearest = before.iter().rfind(|it| it.start < it.end)?;
        (address < nearest.end).then_some(nearest.start)
    }

    pub fn name(&self, start: u64) -> Option<&'a str> {
        let found = self.all.binary_search_by_key(&start, |it| it.start);
        Some(self.all[found.ok()?].name)
    }

    pub fn starts_and_names(&self) -> impl Iterator<Item = (u64, &'a str)> {
        self.all.iter().map(|it| (it.start, it.name))
    }

    /// The C++ symbols that begin most like this one.
    pub fn similar(&self, symbol: &str) -> &[&'a str] {
        let sorted = self.mangled.get_or_init(|| {
            let names = self.all.iter().map(|it| it.name);
            let mut names: Vec<_> = names.filter(|it| it.starts_with("_Z")).collect();
            names
                .iter_mut()
                .for_each(|it| *it = it.split('.').next().unwrap_or(it));
            names.sort_unstable();
            names.dedup();
            names
        });
        let at = sorted.partition_point(|it| *it < symbol);
        &sorted[at.saturating_sub(NEIGHBOURS / 2)..sorted.len().min(at + NEIGHBOURS / 2)]
    }
}

/// The start of the function at `address` by the unwind table, which stripping leaves in place.
pub fn unwound_start(file: &object::File, address: u64) -> Option<u64> {
    let index = file.section_by_name(".eh_frame_hdr")?;
    let entries = file.section_by_name(".eh_frame")?;
    let bases = BaseAddresses::default()
        .set_eh_frame_hdr(index.address())
        .set_eh_frame(entries.address());
    let index = EhFrameHdr::new(index.data().ok()?, LittleEndian);
    let index = index.parse(&bases, 8).ok()?;
    let entries = EhFrame::new(entries.data().ok()?, LittleEndian);
    let entry =
        (index.table()?).fde_for_address(&entries, &bases, address, EhFrame::cie_from_offset);
    Some(entry.ok()?.initial_address())
}
