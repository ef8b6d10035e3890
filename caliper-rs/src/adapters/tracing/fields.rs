//! What a span's fields add to its region.

use std::io::{Cursor, Write};

use tracing::field::{Field, Visit};

use crate::annotate::metric;
use crate::recorder::intern::Path;

/// Adds the chosen numeric fields of a span to its path. It formats nothing.
pub struct Sums<'a> {
    pub names: &'a [&'static str],
    pub path: &'static Path,
}

impl Visit for Sums<'_> {
    fn record_f64(&mut self, field: &Field, value: f64) {
        if self.names.contains(&field.name()) {
            metric::add(self.path, field.name(), value);
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.record_f64(field, value as f64);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.record_f64(field, value as f64);
    }

    fn record_i128(&mut self, field: &Field, value: i128) {
        self.record_f64(field, value as f64);
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.record_f64(field, value as f64);
    }

    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}

/// Writes a name such as `request{kind=read}`. Values that do not fit are cut.
pub struct GroupName<'a> {
    span: &'a str,
    fields: &'a [&'static str],
    text: Cursor<[u8; 200]>,
}

impl<'a> GroupName<'a> {
    pub fn new(span: &'a str, fields: &'a [&'static str]) -> Self {
        Self {
            span,
            fields,
            text: Cursor::new([0; _]),
        }
    }

    /// `None` if the span has none of the fields.
    pub fn finish(&mut self) -> Option<&str> {
        let _ = (self.text.position() > 0).then(|| self.text.write_all(b"}"))?;
        let written = &self.text.get_ref()[..self.text.position() as usize];
        Some(written.utf8_chunks().next()?.valid())
    }
}

impl Visit for GroupName<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        if self.fields.contains(&field.name()) {
            let _ = match self.text.position() {
                0 => write!(self.text, "{}{{{field}={value:?}", self.span),
                _ => write!(self.text, " {field}={value:?}"),
            };
        }
    }
}
