//! The layer's open spans. The registry's extensions cost a lock and an allocation, so
//! a span takes a slot of a fixed table, and uses them only when its slot is taken.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use tracing::Subscriber;
use tracing::span::Id;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::span::{Span, Start};

const SLOT_BITS: u32 = 11;
/// The registry keeps a reuse count above these bits. Without it, a thread's spans keep to a few
/// slots that stay in its cache. Any other numbering works too, if slower.
const PLACE_BITS: u32 = 51;

pub trait Registry: Subscriber + for<'lookup> LookupSpan<'lookup> {}

impl<S: Subscriber + for<'lookup> LookupSpan<'lookup>> Registry for S {}

pub struct Spans {
    slots: Box<[Slot]>,
    /// Spares the lookup for spans that are in neither place, such as those made before a session.
    has_overflowed: AtomicBool,
}

#[repr(align(64))]
struct Slot {
    /// 0 if free.
    id: AtomicU64,
    span: Span,
}

impl Default for Spans {
    fn default() -> Self {
        let free = || Slot {
            id: AtomicU64::new(0),
            span: Span::new(),
        };
        Self {
            slots: std::iter::repeat_with(free).take(1 << SLOT_BITS).collect(),
            has_overflowed: AtomicBool::new(false),
        }
    }
}

impl Spans {
    /// No other thread knows `id` yet, and handing it over publishes what is stored here.
    #[inline]
    pub(super) fn insert(&self, id: &Id, context: &Context<'_, impl Registry>, start: Start) {
        let slot = self.slot(id);
        if slot
            .id
            .compare_exchange(0, id.into_u64(), Acquire, Relaxed)
            .is_ok()
        {
            slot.span.reset(start);
        } else if let Some(entry) = context.span(id) {
            self.has_overflowed.store(true, Relaxed);
            let span = Span::new();
            span.reset(start);
            entry.extensions_mut().replace(span);
        }
    }

    #[inline(always)]
    pub(super) fn with<R>(
        &self,
        id: &Id,
        context: &Context<'_, impl Registry>,
        work: impl FnOnce(&Span) -> R,
    ) -> Option<R> {
        let (slot, entry, extensions);
        slot = self.slot(id);
        // One call of `work`, so that it is inlined.
        let span = if slot.id.load(Relaxed) == id.into_u64() {
            &slot.span
        } else {
            entry = self
                .has_overflowed
                .load(Relaxed)
                .then(|| context.span(id))??;
            extensions = entry.extensions();
            extensions.get()?
        };
        Some(work(span))
    }

    #[inline]
    pub(super) fn close(&self, id: &Id, context: &Context<'_, impl Registry>) {
        self.with(id, context, Span::finish);
        let slot = self.slot(id);
        if slot.id.load(Relaxed) == id.into_u64() {
            slot.id.store(0, Release);
        }
    }

    #[inline]
    fn slot(&self, id: &Id) -> &Slot {
        let place = id.into_u64() << (u64::BITS - PLACE_BITS) >> (u64::BITS - PLACE_BITS);
        &self.slots[(place.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS)) as usize]
    }
}
