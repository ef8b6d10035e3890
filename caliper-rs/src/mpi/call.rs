//! An MPI call as a region, and as an event of the trace.

use std::sync::OnceLock;

use crate::data::column;
use crate::intern::{Name, Path};
use crate::recorder::{Exit, Serial, with_attached, with_recorder};
use crate::trace::mpi::{self as trace, Operation};
use crate::traffic;

static BYTES_SENT: Name = Name::built_in(column::BYTES_SENT);
static BYTES_RECEIVED: Name = Name::built_in(column::BYTES_RECEIVED);

pub struct Function {
    text: &'static str,
    name: OnceLock<&'static Name>,
}

impl Function {
    pub const fn new(text: &'static str) -> Self {
        Self {
            text,
            name: OnceLock::new(),
        }
    }
}

/// A call that is under way. Its region ends when it is dropped.
pub struct Call {
    serial: Option<Serial>,
    traced: Option<trace::Call>,
    pub row: Row,
}

/// Where a call's bytes go, now or when its request completes. Nowhere, if a filter removes it.
#[derive(Clone, Copy)]
pub struct Row(Option<&'static Path>);

impl Call {
    #[inline]
    pub fn begin(function: &'static Function) -> Self {
        let enter = || {
            with_recorder(|recorder| {
                let name = function.name.get_or_init(|| Name::of_site(function.text));
                Some((recorder.enter(name, None)?, recorder.path()))
            })
        };
        let is_recorded = traffic::is_recorded();
        let (serial, path) = is_recorded.then(enter).flatten().unzip();
        Self {
            serial,
            traced: is_recorded
                .then(|| trace::Call::begin(function.text))
                .flatten(),
            row: Row(path),
        }
    }

    #[inline]
    pub fn is_traced(&self) -> bool {
        self.traced.is_some()
    }

    /// `operation` is asked only if there is a trace.
    #[inline]
    pub fn note(&self, operation: impl FnOnce() -> Option<Operation>) {
        if let Some(traced) = &self.traced
            && let Some(operation) = operation()
        {
            traced.note(operation);
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        self.traced = None;
        if let Some(serial) = self.serial {
            with_attached(|recorder| recorder.leave(serial, Exit::Region));
        }
    }
}

impl Row {
    #[inline]
    pub fn add_sent(self, bytes: i64) {
        self.add(&BYTES_SENT, bytes);
    }

    #[inline]
    pub fn add_received(self, bytes: i64) {
        self.add(&BYTES_RECEIVED, bytes);
    }

    #[inline]
    fn add(self, column: &'static Name, bytes: i64) {
        if let Some(path) = self.0.filter(|_| bytes != 0) {
            with_attached(|recorder| recorder.add_metric(path, column, bytes as f64));
        }
    }
}
