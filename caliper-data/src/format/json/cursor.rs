//! A place in JSON text. The table of numbers is scanned here; all else is left to serde.

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::{Error, error};
use crate::format::{CUT_SHORT, DAMAGED, number};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    fn line(&self) -> usize {
        memchr::memchr_iter(b'\n', &self.text[..self.at]).count() + 1
    }

    #[cold]
    pub fn error(&self, message: &str) -> Error {
        error(format!("line {}: {message}", self.line()))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        // Without a closing bracket to come, the text broke off inside a word or number.
        let is_closed = self.text[self.at..].iter().any(|byte| b"]}".contains(byte));
        let fix = if is_closed { DAMAGED } else { CUT_SHORT };
        self.error(&format!("expected {what}; {fix}"))
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.text.get(self.at) == Some(&byte) || self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<(), Error> {
        if self.take(byte) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", char::from(byte))))
        }
    }

    /// Calls `item` at each item of a list or object.
    #[inline]
    pub fn items(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.expect(open)?;
        if self.take(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.take(b',') {
                return self.expect(close);
            }
        }
    }

    #[inline]
    pub fn number(&mut self) -> Option<f64> {
        self.peek();
        let (value, length) = number::parse_prefix(&self.text[self.at..])?;
        self.at += length;
        Some(value)
    }

    /// The short cut for a row of plain numbers, which is most of the time that reading takes.
    /// Fills `values[..used]` and the last value. If it returns false, the cursor has not moved.
    #[inline(never)]
    pub fn take_plain_row(&mut self, values: &mut [f64], used: usize) -> bool {
        let rest = plain_row(&self.text[self.at..], values, used);
        if let Some(rest) = rest {
            self.at = self.text.len() - rest.len();
        }
        rest.is_some()
    }

    pub fn take_word(&mut self, word: &str) -> bool {
        let found = self.text[self.at..].starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// Parses the value here, which is `what`.
    pub fn value<T: DeserializeOwned>(&mut self, what: &str) -> Result<T, Error> {
        let mut values = serde_json::Deserializer::from_slice(&self.text[self.at..]).into_iter();
        let cause = match values.next() {
            Some(Ok(value)) => {
                self.at += values.byte_offset();
                return Ok(value);
            }
            Some(Err(cause)) => cause,
            None => return Err(self.expected(what)),
        };
        let line = self.line() + cause.line().saturating_sub(1);
        let fix = if cause.is_eof() { CUT_SHORT } else { DAMAGED };
        // serde counts its place from the start of the value.
        let cause = cause.to_string();
        let cause = cause
            .rsplit_once(" at line ")
            .map_or(&*cause, |(cause, _)| cause);
        Err(error(format!("line {line}: {cause} in {what}; {fix}")))
    }

    /// Moves past a table without looking at its numbers, and returns a cursor that ends with it.
    pub fn take_table(&mut self) -> Result<Self, Error> {
        let at = self.at;
        self.skip_table()?;
        let text = &self.text[..self.at];
        Ok(Self { text, at })
    }

    fn skip_table(&mut self) -> Result<(), Error> {
        // Unless the table holds text, the next quote is that of the key after it.
        let rest = &self.text[self.at..];
        let before_quote = rest[..memchr::memchr(b'"', rest).unwrap_or(0)].trim_ascii_end();
        if let Some(table) = before_quote.strip_suffix(b",").map(<[u8]>::trim_ascii_end)
            && let Some(rows) = table.strip_suffix(b"]")
            && rows.trim_ascii_end().ends_with(b"]")
        {
            self.at += table.len();
            return Ok(());
        }
        self.expect(b'[')?;
        let mut depth = 1_usize;
        while depth > 0 {
            let Some(offset) = memchr::memchr3(b'[', b']', b'"', &self.text[self.at..]) else {
                self.at = self.text.len();
                return Err(self.expected("the rest of `data`"));
            };
            self.at += offset;
            if self.take(b'[') {
                depth += 1;
            } else if self.take(b']') {
                depth -= 1;
            } else {
                self.value::<IgnoredAny>("`data`")?;
            }
            if depth > 2 {
                return Err(self.expected("the end of the row"));
            }
        }
        Ok(())
    }
}

/// The text after the row.
#[inline(always)]
fn plain_row<'a>(text: &'a [u8], values: &mut [f64], used: usize) -> Option<&'a [u8]> {
    let (last, others) = values.split_last_mut()?;
    let mut rest = text.trim_ascii_start().strip_prefix(b"[")?;
    for slot in others.iter_mut().take(used) {
        rest = rest.trim_ascii_start();
        let (value, length) = number::parse_prefix(rest)?;
        *slot = value;
        rest = rest[length..].strip_prefix(b",")?;
    }
    if used < others.len() {
        // A quote or another row's start is found here only to be refused below.
        let end = memchr::memchr3(b']', b'[', b'"', rest)?;
        rest = &rest[rest[..end].iter().rposition(|&byte| byte == b',')? + 1..];
    }
    rest = rest.trim_ascii_start();
    let (value, length) = number::parse_prefix(rest)?;
    *last = value;
    rest[length..].trim_ascii_start().strip_prefix(b"]")
}
