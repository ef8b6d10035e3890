//! Looks rules up in the unwind table of a loaded binary, where it lies.
//!
//! The kernel copies the few bytes that are needed. So this takes no lock and no memory, serves the
//! kernel's own library and deleted files too, and survives a library that is unloaded meanwhile.

use std::ops::Range;

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameOffset, NativeEndian, RegisterRule};
use gimli::{UnwindContext, UnwindSection};
use object::elf::{FileHeader64, PT_GNU_EH_FRAME};
use object::read::elf::{FileHeader, ProgramHeader};

use super::rule::Rule;
use crate::collectors::sampling::machine;
use crate::os::threads::read_memory;

/// A binary's headers and its build id lie within these.
pub const HEADER_BYTES: usize = 2048;
/// Version 1, and the encodings that all linkers use: 32 bits, and rows relative to the index.
const INDEX_FORMAT: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
const INDEX_HEADER_BYTES: u64 = 12;
/// So many rows of the index are read at once.
const ROWS_IN_A_READ: u64 = 256;
const MAX_ENTRY_BYTES: u32 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Table {
    /// The address of `.eh_frame_hdr`. Each row has a function's start and its entry.
    index: u64,
    rows: u64,
}

impl Table {
    /// `header` is the start of a binary that was loaded with this `bias`.
    pub fn find(header: &[u8], bias: u64) -> Option<Self> {
        let endian = object::NativeEndian;
        let segments = FileHeader64::parse(header)
            .ok()?
            .program_headers(endian, header)
            .ok()?;
        let index = segments
            .iter()
            .find(|it| it.p_type(endian) == PT_GNU_EH_FRAME)?;
        let index = bias.wrapping_add(index.p_vaddr(endian));
        let start = read(index, INDEX_HEADER_BYTES as usize)?;
        let rows = u32::from_ne_bytes(*start.last_chunk()?).into();
        start
            .starts_with(&INDEX_FORMAT)
            .then_some(Self { index, rows })
    }

    /// With the addresses around this one for which it holds too.
    pub fn rule(&self, address: u64) -> Option<(Range<u64>, Rule)> {
        let at = self.entry_before(address)?;
        let mut own = entry(at)?;
        let back = u32::from_ne_bytes(*own.get(4..)?.first_chunk()?);
        // The part that the entry shares with others goes right before it.
        let mut bytes = entry((at + 4).wrapping_sub(back.into()))?;
        let offset = bytes.len();
        own[4..8].copy_from_slice(&(offset as u32 + 4).to_ne_bytes());
        bytes.extend(own);

        let mut section = EhFrame::new(&bytes, NativeEndian);
        section.set_vendor(machine::VENDOR);
        let bases = BaseAddresses::default().set_eh_frame(at.wrapping_sub(offset as u64));
        let found =
            section.fde_from_offset(&bases, EhFrameOffset(offset), EhFrame::cie_from_offset);
        let (found, mut context) = (found.ok()?, UnwindContext::new());
        let row = found
            .unwind_info_for_address(&section, &bases, &mut context, address)
            .ok()?;
        let is_expression = |(_, rule): &(_, _)| {
            matches!(
                rule,
                RegisterRule::Expression(_) | RegisterRule::ValExpression(_)
            )
        };
        let has_expression =
            matches!(row.cfa(), CfaRule::Expression(_)) || row.registers().any(is_expression);
        let rule = Rule {
            function: found.initial_address(),
            is_signal: found.is_signal_trampoline(),
            frame: row.cfa().clone(),
            returns_by: found.cie().return_address_register(),
            saved: row.registers().cloned().collect(),
            entry: if has_expression {
                bytes.clone()
            } else {
                Vec::new()
            },
        };
        Some((row.start_address()..row.end_address(), rule))
    }

    /// The entry of the last function that starts at or before `address`.
    fn entry_before(&self, address: u64) -> Option<u64> {
        let rows = |first: u64, count: u64| {
            let bytes = read(
                self.index + INDEX_HEADER_BYTES + 8 * first,
                8 * count as usize,
            )?;
            let place = |field: &[u8; 4]| {
                self.index
                    .wrapping_add_signed(i32::from_ne_bytes(*field).into())
            };
            Some(bytes.as_chunks().0.iter().map(place).collect::<Vec<_>>())
        };
        let (mut first, mut end) = (0, self.rows);
        while end - first > ROWS_IN_A_READ {
            let middle = first.midpoint(end);
            match *rows(middle, 1)?.first()? <= address {
                true => first = middle,
                false => end = middle,
            }
        }
        let rows = rows(first, end - first)?;
        let rows = rows.as_chunks::<2>().0;
        Some(rows[..rows.partition_point(|row| row[0] <= address)].last()?[1])
    }
}

/// An entry of `.eh_frame`, which starts with its length.
fn entry(address: u64) -> Option<Vec<u8>> {
    let length = u32::from_ne_bytes(*read(address, 4)?.first_chunk()?);
    (length < MAX_ENTRY_BYTES).then(|| read(address, 4 + length as usize))?
}

pub fn read(address: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    (read_memory(address, &mut bytes).ok()? == length).then_some(bytes)
}
