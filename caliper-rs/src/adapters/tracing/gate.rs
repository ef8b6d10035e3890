//! Keeps our layer from turning on events, or spans while nothing records.
//!
//! A layer without a filter wants everything. A `Filtered` around it would look each span up at
//! every entry and exit, so only the questions about call sites are passed to one.
#![allow(unsafe_code)]

use std::any::{TypeId, type_name};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tracing::Metadata;
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing_subscriber::filter::Filtered;
use tracing_subscriber::layer::{Context, Filter, Identity};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry};

use crate::recorder::is_recording;

pub struct RecordedSpans;

impl<S> Filter<S> for RecordedSpans {
    fn enabled(&self, metadata: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        metadata.is_span() && is_recording()
    }

    fn callsite_enabled(&self, metadata: &'static Metadata<'static>) -> Interest {
        match metadata.is_span() && is_recording() {
            true => Interest::always(),
            false => Interest::never(),
        }
    }

    /// `None` would hide the hint of a filter that this one is joined with.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::TRACE)
    }
}

pub struct Gate {
    filtered: Filtered<Identity, RecordedSpans, Registry>,
    is_registered: bool,
    /// The subscriber knows that our wishes are ours alone. Inside `reload` it does not ask.
    is_known_as_filter: AtomicBool,
    /// By `and_then`, which can take one layer's highest level for that of both.
    is_paired: AtomicBool,
}

impl Gate {
    pub fn new() -> Self {
        Self {
            filtered: Filtered::new(Identity::new(), RecordedSpans),
            is_registered: false,
            is_known_as_filter: AtomicBool::new(false),
            is_paired: AtomicBool::new(false),
        }
    }

    pub fn register<S: for<'lookup> LookupSpan<'lookup>>(&mut self, subscriber: &mut S) {
        // Others, such as that of `fmt().finish()`, panic here, and cannot be asked beforehand.
        let innermost = type_name::<S>().trim_end_matches('>');
        if innermost.ends_with(type_name::<Registry>()) {
            subscriber.register_filter();
            self.is_registered = true;
        }
    }

    pub fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        match self.is_in_force() {
            true => self.filtered.register_callsite(metadata),
            false => Interest::always(),
        }
    }

    pub fn max_level_hint(&self) -> Option<LevelFilter> {
        let binds_no_other = self.is_in_force() && !self.is_paired.load(Relaxed);
        (binds_no_other && !is_recording()).then_some(LevelFilter::OFF)
    }

    /// A subscriber finds out whether a layer has a filter by asking it for a private type.
    pub fn downcast_raw(&self, wanted: TypeId) -> Option<*const ()> {
        // SAFETY: the pointer is to a field of ours of that type, and is only handed on.
        let part = unsafe { self.filtered.downcast_raw(wanted) }?;
        self.is_known_as_filter.store(true, Relaxed);
        self.is_paired.fetch_or(!self.is_registered, Relaxed);
        Some(part)
    }

    fn is_in_force(&self) -> bool {
        self.is_registered && self.is_known_as_filter.load(Relaxed)
    }
}
