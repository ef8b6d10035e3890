//! From an instruction to its line, by a code object's table. CPython describes the formats in
//! `Objects/lnotab_notes.txt` and `InternalDocs/code_objects.md`.

use super::layout::LineFormat;

/// `offset` is in bytes. An instruction without a line gets that of the one before it.
pub fn line_at(
    format: LineFormat,
    first_line: u32,
    mut table: impl Iterator<Item = u8>,
    offset: u64,
) -> u32 {
    let (mut line, mut end) = (first_line, 0);
    while let Some((bytes, change)) = next_entry(format, &mut table) {
        end += bytes;
        if format == LineFormat::Steps && end > offset {
            break;
        }
        line = line.wrapping_add_signed(change);
        if end > offset {
            break;
        }
    }
    line
}

/// The bytes of instructions that it covers, and by how much the line changes.
fn next_entry(format: LineFormat, table: &mut impl Iterator<Item = u8>) -> Option<(u64, i32)> {
    let first = table.next()?;
    if format != LineFormat::Locations {
        let change = table.next()?.cast_signed();
        let has_no_line = format == LineFormat::Ranges && change == i8::MIN;
        return Some((first.into(), if has_no_line { 0 } else { change.into() }));
    }
    let change = match first >> 3 & 15 {
        15 => 0,
        kind @ (13 | 14) => {
            let coded = number(table)?;
            // The last line, and two columns.
            for _ in 0..if kind == 14 { 3 } else { 0 } {
                number(table)?;
            }
            (coded >> 1).cast_signed() * if coded & 1 == 0 { 1 } else { -1 }
        }
        kind @ 10..=12 => table.nth(1).map(|_| i32::from(kind - 10))?,
        _ => table.next().map(|_| 0)?,
    };
    Some((2 * (u64::from(first & 7) + 1), change))
}

/// Six bits to a byte, the lowest first. The seventh says that more follow.
fn number(table: &mut impl Iterator<Item = u8>) -> Option<u32> {
    let mut number = 0;
    for shift in (0..u32::BITS).step_by(6) {
        let byte = table.next()?;
        number |= u32::from(byte & 63) << shift;
        if byte & 64 == 0 {
            return Some(number);
        }
    }
    None
}
