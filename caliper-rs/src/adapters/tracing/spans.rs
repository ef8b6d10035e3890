//! What we keep for each open span. The registry's extensions cost a lock and an allocation, so
//! a span takes a slot of a fixed table, and uses them only when its slot is taken.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use tracing::span::Id;
use tracing_subscriber::layer::Context;

use super::Registry;
use crate::recorder::intern::Path;
use crate::recorder::{Link, Node, Recorder};

const SLOT_BITS: u32 = 11;
/// The registry keeps a reuse count above these bits. Without it, a thread's spans keep to a few
/// slots that stay in its cache. Any other numbering works too, if slower.
const PLACE_BITS: u32 = 51;

/// What a free slot points to.
static NOWHERE: LazyLock<&'static Node> = LazyLock::new(|| Recorder::new(false).record.root);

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

pub struct Span {
    /// On the thread that made the span.
    node: Link<Node>,
    is_region: AtomicBool,
    /// That thread adds here, with no locked instruction.
    makers_ticks: AtomicU64,
    others_ticks: AtomicU64,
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
    pub(super) fn insert(
        &self,
        id: &Id,
        context: &Context<'_, impl Registry>,
        node: &'static Node,
        is_region: bool,
    ) {
        let slot = self.slot(id);
        if slot
            .id
            .compare_exchange(0, id.into_u64(), Acquire, Relaxed)
            .is_ok()
        {
            slot.span.reset(node, is_region);
        } else if let Some(entry) = context.span(id) {
            self.has_overflowed.store(true, Relaxed);
            let span = Span::new();
            span.reset(node, is_region);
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

    /// The node and the ticks of the span's visit, if it is a region.
    #[inline]
    pub(super) fn remove(
        &self,
        id: &Id,
        context: &Context<'_, impl Registry>,
    ) -> Option<(&'static Node, u64)> {
        let visit = self.with(id, context, |span| {
            span.is_region().then(|| {
                (
                    span.node(),
                    span.makers_ticks.load(Relaxed) + span.others_ticks.load(Relaxed),
                )
            })
        });
        let slot = self.slot(id);
        if slot.id.load(Relaxed) == id.into_u64() {
            slot.id.store(0, Release);
        }
        visit.flatten()
    }

    #[inline]
    fn slot(&self, id: &Id) -> &Slot {
        let place = id.into_u64() << (u64::BITS - PLACE_BITS) >> (u64::BITS - PLACE_BITS);
        &self.slots[(place.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS)) as usize]
    }
}

impl Span {
    fn new() -> Self {
        Self {
            node: Link::new(*NOWHERE),
            is_region: AtomicBool::new(false),

            makers_ticks: AtomicU64::new(0),
            others_ticks: AtomicU64::new(0),
        }
    }

    #[inline]
    fn reset(&self, node: &'static Node, is_region: bool) {
        self.node.set(node);
        self.is_region.store(is_region, Relaxed);

        self.makers_ticks.store(0, Relaxed);
        self.others_ticks.store(0, Relaxed);
    }

    #[inline]
    pub fn node(&self) -> &'static Node {
        self.node.get()
    }

    pub fn path(&self) -> &'static Path {
        self.node().path
    }

    #[inline]
    pub fn is_region(&self) -> bool {
        self.is_region.load(Relaxed)
    }

    #[inline]
    pub fn add_ticks(&self, ticks: u64, recorder: &Recorder) {
        if recorder.owns(self.node()) {
            self.makers_ticks
                .store(self.makers_ticks.load(Relaxed) + ticks, Relaxed);
        } else {
            self.others_ticks.fetch_add(ticks, Relaxed);
        }
    }
}
