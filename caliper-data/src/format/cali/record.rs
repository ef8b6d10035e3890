//! Splits a `.cali` file into records, and their fields into values.

use std::borrow::Cow;

use crate::error::{Error, error};
use crate::format::{CUT_SHORT, DAMAGED};

/// A line's fields, still escaped. Those that it lacks are empty.
#[derive(Default)]
pub struct Record<'a> {
    pub kind: &'a [u8],
    pub id: &'a [u8],
    pub parent: &'a [u8],
    pub references: &'a [u8],
    pub attributes: &'a [u8],
    pub data: &'a [u8],
}

/// Calls `visit` with each record, and gives its errors their line.
pub fn for_each<'a>(
    text: &'a [u8],
    mut visit: impl FnMut(Record<'a>) -> Result<(), String>,
) -> Result<(), Error> {
    let mut start = 0;
    for (index, end) in memchr::memchr_iter(b'\n', text)
        .chain([text.len()])
        .enumerate()
    {
        let line = text[start..end].trim_ascii();
        start = end + 1;
        if line.is_empty() {
            continue;
        }
        let record = Record::parse(line);
        let outcome = if end == text.len() && record.kind != b"globals" {
            Err(format!("the last record has no end; {CUT_SHORT}"))
        } else if record.kind.is_empty() {
            Err(format!("a record must start with `__rec=`; {DAMAGED}"))
        } else {
            visit(record)
        };
        outcome.map_err(|cause| error(format!("line {}: {cause}", index + 1)))?;
    }
    Ok(())
}

impl<'a> Record<'a> {
    fn parse(line: &'a [u8]) -> Self {
        let mut record = Self::default();
        let mut rest = Some(line);
        while let Some(text) = rest {
            let field;
            (field, rest) = split(text, b',');
            let key = field.iter().take_while(|&&byte| byte != b'=').count();
            let value = field.get(key + 1..).unwrap_or_default();
            match &field[..key] {
                b"__rec" => record.kind = value,
                b"id" => record.id = value,
                b"parent" => record.parent = value,
                b"ref" => record.references = value,
                b"attr" => record.attributes = value,
                b"data" => record.data = value,
                _ => {}
            }
        }
        record
    }
}

/// The text before the first `separator` that is not escaped, and the text after it.
pub fn split(text: &[u8], separator: u8) -> (&[u8], Option<&[u8]>) {
    let mut at = 0;
    while let Some(offset) = text
        .get(at..)
        .and_then(|rest| memchr::memchr2(separator, b'\\', rest))
    {
        at += offset;
        if text[at] == separator {
            return (&text[..at], Some(&text[at + 1..]));
        }
        at += 2;
    }
    (text, None)
}

pub fn unescape(value: &[u8]) -> Cow<'_, str> {
    if !value.contains(&b'\\') {
        return String::from_utf8_lossy(value);
    }
    let mut plain = Vec::with_capacity(value.len());
    let mut bytes = value.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => plain.extend(
                bytes
                    .next()
                    .map(|next| if next == b'n' { b'\n' } else { next }),
            ),
            _ => plain.push(byte),
        }
    }
    String::from_utf8_lossy(&plain).into_owned().into()
}

pub fn id(text: &[u8]) -> Result<u64, String> {
    let id = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    id.ok_or_else(|| format!("{:.40?} is not a node number; {DAMAGED}", unescape(text)))
}

pub fn ids(list: &[u8]) -> impl Iterator<Item = Result<u64, String>> {
    list.split(|&byte| byte == b'=')
        .filter(|_| !list.is_empty())
        .map(id)
}
