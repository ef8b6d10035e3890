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
            metric::add(Some(self.path), field.name(), value);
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
