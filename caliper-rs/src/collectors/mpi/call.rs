//! An MPI call as a region, and as an event of the trace.

use std::sync::OnceLock;

use caliper_data::profile::column;
use caliper_data::trace::Intent;

use crate::collectors::trace::mpi::{self as trace, Operation};
use crate::collectors::{sites, traffic};
use crate::os::reentry::Inside;
use crate::recorder::intern::Name;
use crate::recorder::{
    FrameId, LiveNode, Miss, enter_known, leave_region, with_attached, with_recorder,
};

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

    #[inline(always)]
    fn name(&self) -> Option<&'static Name> {
        self.name.get().copied().or_else(|| self.intern())
    }

    /// Inside the recorder, the allocator cannot bring us back here.
    #[cold]
    fn intern(&self) -> Option<&'static Name> {
        with_recorder(|_| Some(*self.name.get_or_init(|| Name::of_mpi_call(self.text))))
    }
}

#[cold]
fn enter_in_full(name: &'static Name) -> Option<FrameId> {
    with_recorder(|recorder| recorder.enter(name, None))
}

/// A call that is under way. Its region, unless a filter removes it, ends when it is dropped.
pub struct Call {
    frame_id: Option<FrameId>,
    traced: Option<trace::Call>,
}

/// Where the bytes of an earlier call go, from whichever thread completes its request.
#[derive(Clone, Copy)]
pub struct Row(Option<&'static LiveNode>);

impl Call {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin(function: &'static Function) -> Self {
        let mut call = Self {
            frame_id: None,
            traced: None,
        };
        if traffic::is_recorded()
            && let Some(name) = function.name()
        {
            let name = sites::here(name);
            let known = enter_known(|| name.number.into());
            call.frame_id = known.unwrap_or_else(|Miss| enter_in_full(name));
            call.traced = trace::Call::begin(function.text);
        }
        call
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_bytes(&self, sent: u64, received: u64) {
        let Some(frame_id) = self.frame_id else {
            return;
        };
        // A column's first figure allocates.
        let _inside = Inside::new();
        for (column, bytes) in [(&BYTES_SENT, sent), (&BYTES_RECEIVED, received)] {
            if bytes > 0 {
                (frame_id.node().metric(column)).update(|sum| sum + bytes as f64);
            }
        }
    }

    #[inline]
    pub fn row(&self) -> Row {
        Row(self.frame_id.map(|frame_id| frame_id.node()))
    }

    #[inline]
    pub fn is_traced(&self) -> bool {
        self.traced.is_some()
    }

    /// Before a call that may block. `intent` is asked only if there is a trace.
    #[inline]
    pub fn intend(&self, intent: impl FnOnce() -> Option<Intent>) {
        self.note(|| intent().map(Operation::Intent));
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
    #[inline(always)]
    fn drop(&mut self) {
        self.traced = None;
        if let Some(frame_id) = self.frame_id {
            leave_region(frame_id);
        }
    }
}

impl Row {
    pub fn take_back_sent(self, bytes: u64) {
        self.add(&BYTES_SENT, -(bytes as f64));
    }

    #[inline]
    pub fn add_received(self, bytes: u64) {
        self.add(&BYTES_RECEIVED, bytes as f64);
    }

    #[inline]
    fn add(self, column: &'static Name, bytes: f64) {
        if let Some(node) = self.0 {
            with_attached(|recorder| recorder.add_metric_like(node, column, bytes));
        }
    }
}
