//! Spans as regions, for a program that has no other use for them.

use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Metadata};
use tracing_core::span::Current;

use super::regions::Regions;
use super::slots::Slots;
use crate::recorder::is_recording;

/// Of a span that is not recorded. No slot has this number.
const IGNORED: u64 = 1;

/// A subscriber that records every span as a region, and ignores events.
///
/// It gives the same tree as [`layer`](super::layer), at a fraction of the cost, since it needs no
/// registry. To leave spans out, put a filter on top, as in `subscriber().with(LevelFilter::INFO)`.
///
/// ```
/// tracing::subscriber::set_global_default(caliper::tracing::subscriber()).unwrap();
/// let session = caliper::Session::start(caliper::Config::new())?;
/// tracing::info_span!("solve").in_scope(|| ());
/// assert!(session.finish()?.find(&["solve"]).is_some());
/// # Ok::<(), caliper::Error>(())
/// ```
pub fn subscriber() -> Subscriber {
    Subscriber {
        slots: Slots::default(),
        regions: Regions::new(),
    }
}

/// What [`subscriber`] returns.
///
/// ```
/// let subscriber: caliper::tracing::Subscriber = caliper::tracing::subscriber();
/// ```
pub struct Subscriber {
    slots: Slots,
    regions: Regions,
}

impl Subscriber {
    /// As [`Layer::sum_field`](super::Layer::sum_field).
    ///
    /// ```
    /// let subscriber = caliper::tracing::subscriber().sum_field("cells");
    /// ```
    #[must_use]
    pub fn sum_field(mut self, name: &'static str) -> Self {
        self.regions.summed.push(name);
        self
    }

    /// As [`Layer::group_by`](super::Layer::group_by).
    ///
    /// ```
    /// let subscriber = caliper::tracing::subscriber().group_by("kind");
    /// ```
    #[must_use]
    pub fn group_by(mut self, name: &'static str) -> Self {
        self.regions.grouped.push(name);
        self
    }
}

impl tracing::Subscriber for Subscriber {
    fn on_register_dispatch(&self, _: &Dispatch) {
        self.regions.presence.install();
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if self.enabled(metadata) {
            Interest::always()
        } else {
            Interest::never()
        }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span() && is_recording()
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        (!is_recording()).then_some(LevelFilter::OFF)
    }

    #[inline]
    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let inherited = || Some(self.slots.get(attributes.parent()?)?.span.path());
        let start = self.regions.start(attributes, inherited);
        let id = start.and_then(|start| self.slots.insert(attributes.metadata(), start));
        id.unwrap_or(Id::from_u64(IGNORED))
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        self.regions
            .record(values, || Some(self.slots.get(id)?.span.path()));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}

    fn enter(&self, id: &Id) {
        if let Some(slot) = self.slots.get(id) {
            self.regions.enter(id, &slot.span, self.regions.depth());
        }
    }

    fn exit(&self, id: &Id) {
        if let Some((slice, slot)) = self.regions.exit(id).zip(self.slots.get(id)) {
            slot.span.add_slice(slice);
        }
    }

    fn clone_span(&self, id: &Id) -> Id {
        self.slots.add_handle(id);
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        self.slots.drop_handle(&id)
    }

    fn current_span(&self) -> Current {
        let describe = |id| Some((self.slots.get(&id)?.metadata.get()?, id));
        let current = self.regions.current().and_then(describe);
        current.map_or_else(Current::none, |(metadata, id)| Current::new(id, metadata))
    }
}

impl std::fmt::Debug for Subscriber {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.regions.describe("Subscriber", formatter)
    }
}
