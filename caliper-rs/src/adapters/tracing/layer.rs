//! Spans as regions, beside a program's other layers.

use std::any::TypeId;

use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Metadata, Subscriber};
use tracing_subscriber::filter::{FilterExt, Filtered};
use tracing_subscriber::layer::{Context, Filter};
use tracing_subscriber::registry::LookupSpan;

use super::gate::{Gate, RecordedSpans};
use super::regions::Regions;
use super::spans::{Registry, Spans};
use crate::recorder::intern::Path;
use crate::recorder::is_recording;

/// A layer that records every span it sees as a region named like the span.
///
/// A span's path is fixed when it is made. It counts as one visit, and is timed on each thread
/// that enters it. The layer turns on no events, and spans only while a session records. Give it
/// a filter of its own to leave spans out.
///
/// ```
/// use tracing_subscriber::{filter::LevelFilter, prelude::*};
///
/// tracing_subscriber::registry()
///     .with(tracing_subscriber::fmt::layer().with_filter(LevelFilter::ERROR))
///     .with(caliper::tracing::layer().with_filter(LevelFilter::INFO))
///     .init();
/// ```
pub fn layer() -> Layer {
    Layer {
        spans: Spans::default(),
        regions: Regions::new(),
        gate: Gate::new(),
    }
}

/// What [`layer`] returns.
///
/// ```
/// let layer: caliper::tracing::Layer = caliper::tracing::layer();
/// ```
pub struct Layer {
    spans: Spans,
    regions: Regions,
    gate: Gate,
}

impl Layer {
    /// Sums the numeric span field `name` as a metric of each span's region.
    ///
    /// ```
    /// use tracing_subscriber::prelude::*;
    ///
    /// tracing_subscriber::registry().with(caliper::tracing::layer().sum_field("cells")).init();
    /// let session = caliper::Session::start(caliper::Config::new())?;
    /// for cells in [20, 7] {
    ///     let _refine = tracing::info_span!("refine", cells).entered();
    /// }
    /// assert_eq!(session.finish()?.find(&["refine"]).unwrap().metric("cells"), Some(27.0));
    /// # Ok::<(), caliper::Error>(())
    /// ```
    #[must_use]
    pub fn sum_field(mut self, name: &'static str) -> Self {
        self.regions.summed.push(name);
        self
    }

    /// Gives each value of the span field `name` a region of its own, such as `request{kind=read}`.
    ///
    /// The field must have its value when the span is made. Choose one with few values.
    ///
    /// ```
    /// use tracing_subscriber::prelude::*;
    ///
    /// tracing_subscriber::registry().with(caliper::tracing::layer().group_by("kind")).init();
    /// let session = caliper::Session::start(caliper::Config::new())?;
    /// tracing::info_span!("request", kind = "read").in_scope(|| ());
    /// assert!(session.finish()?.find(&["request{kind=read}"]).is_some());
    /// # Ok::<(), caliper::Error>(())
    /// ```
    #[must_use]
    pub fn group_by(mut self, name: &'static str) -> Self {
        self.regions.grouped.push(name);
        self
    }

    /// Records only the spans that pass `filter`. Unlike the method of the trait `Layer`, which it
    /// stands in for, it does not turn on the events that pass.
    ///
    /// ```
    /// use tracing_subscriber::{filter::LevelFilter, prelude::*};
    ///
    /// let layer = caliper::tracing::layer().with_filter(LevelFilter::INFO);
    /// tracing_subscriber::registry().with(layer).init();
    /// assert!(!tracing::event_enabled!(tracing::Level::INFO));
    /// ```
    pub fn with_filter<F: Filter<S>, S>(self, filter: F) -> Filtered<Self, impl Filter<S>, S> {
        Filtered::new(self, RecordedSpans.and(filter))
    }

    /// The path of the nearest ancestor that this layer has seen.
    fn inherited_path<S: Registry>(
        &self,
        id: &Id,
        context: &Context<'_, S>,
    ) -> Option<&'static Path> {
        let mut ancestors = context.span_scope(id)?.skip(1);
        ancestors.find_map(|ancestor| self.spans.with(&ancestor.id(), context, |span| span.path()))
    }
}

impl<S: Subscriber + for<'lookup> LookupSpan<'lookup>> tracing_subscriber::Layer<S> for Layer {
    fn on_layer(&mut self, subscriber: &mut S) {
        self.gate.register(subscriber);
    }

    fn on_register_dispatch(&self, _: &Dispatch) {
        self.regions.presence.install();
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        self.gate.register_callsite(metadata)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.gate.max_level_hint()
    }

    #[allow(unsafe_code)]
    unsafe fn downcast_raw(&self, wanted: TypeId) -> Option<*const ()> {
        let whole = (wanted == TypeId::of::<Self>()).then(|| std::ptr::from_ref(self).cast());
        whole.or_else(|| self.gate.downcast_raw(wanted))
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if let Some(start) = self
            .regions
            .start(attributes, || self.inherited_path(id, &context))
        {
            self.spans.insert(id, &context, start);
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        self.regions
            .record(values, || self.spans.with(id, &context, |span| span.path()));
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if is_recording() {
            let depth = self.regions.depth();
            self.spans
                .with(id, &context, |span| self.regions.enter(id, span, depth));
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(slice) = self.regions.exit(id) {
            self.spans.with(id, &context, |span| span.add_slice(slice));
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        self.spans.close(&id, &context);
    }
}

impl std::fmt::Debug for Layer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.regions.describe("Layer", formatter)
    }
}
