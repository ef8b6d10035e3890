//! What we keep for each open span. The registry's extensions cost a lock and an allocation, so
//! a span takes a slot of a fixed table, and uses them only when its slot is taken.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use tracing::span::Id;
use tracing_subscriber::layer::Context;

use super::Registry;
use crate::recorder::intern::Path;
use crate::recorder::{Link, LiveNode, Recorder};

const SLOT_BITS: u32 = 11;
/// The registry keeps a reuse count above these bits. Without it, a thread's spans keep to a few
/// slots that stay in its cache. Any other numbering works too, if slower.
const PLACE_BITS: u32 = 51;

/// What a free slot points to.
static NOWHERE: LazyLock<&'static LiveNode> = LazyLock::new(|| Recorder::new(false).record.root);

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
    node: Link<LiveNode>,
    is_region: AtomicBool,
    first_entry: AtomicU64,
    /// The last on that thread, which needs no locked instruction.
    makers_exit: AtomicU64,
    others_exit: AtomicU64,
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
        node: &'static LiveNode,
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
    ) -> Option<(&'static LiveNode, u64)> {
        let visit = self.with(id, context, |span| {
            span.is_region().then(|| (span.node(), span.ticks()))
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
            first_entry: AtomicU64::new(u64::MAX),
            makers_exit: AtomicU64::new(0),
            others_exit: AtomicU64::new(0),
        }
    }

    #[inline]
    fn reset(&self, node: &'static LiveNode, is_region: bool) {
        self.node.set(node);
        self.is_region.store(is_region, Relaxed);
        self.first_entry.store(u64::MAX, Relaxed);
        self.makers_exit.store(0, Relaxed);
        self.others_exit.store(0, Relaxed);
    }

    #[inline]
    pub fn node(&self) -> &'static LiveNode {
        self.node.get()
    }

    pub fn path(&self) -> &'static Path {
        self.node().path
    }

    #[inline]
    pub fn is_region(&self) -> bool {
        self.is_region.load(Relaxed)
    }

    /// The span was entered from `entry` to `exit` on this thread.
    #[inline]
    pub fn add_slice(&self, entry: u64, exit: u64, recorder: &Recorder) {
        // Of two threads that leave at the same moment, the one that entered later may win.
        if entry < self.first_entry.load(Relaxed) {
            self.first_entry.store(entry, Relaxed);
        }
        if recorder.owns(self.node()) {
            self.makers_exit.store(exit, Relaxed);
        } else {
            self.others_exit.fetch_max(exit, Relaxed);
        }
    }

    /// From the first entry to the last exit, or 0 if it was never entered.
    #[inline]
    fn ticks(&self) -> u64 {
        let exit = (self.makers_exit.load(Relaxed)).max(self.others_exit.load(Relaxed));
        exit.saturating_sub(self.first_entry.load(Relaxed))
    }
}
