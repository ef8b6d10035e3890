//! `tracing` spans as regions, in the same tree as `#[region]`.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! #[tracing::instrument]
//! fn solve() {
//!     caliper::scope!("halo");
//! }
//!
//! tracing_subscriber::registry().with(caliper::tracing::layer()).init();
//! let session = caliper::Session::start(caliper::Config::new())?;
//! solve();
//! assert!(session.finish()?.find(&["solve", "halo"]).is_some());
//! # Ok::<(), caliper::Error>(())
//! ```

mod fields;
mod gate;
mod names;
mod spans;

use std::any::TypeId;
use std::cell::RefCell;
use std::sync::atomic::AtomicU64;

use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Metadata, Subscriber};
use tracing_subscriber::filter::{FilterExt, Filtered};
use tracing_subscriber::layer::{Context, Filter};
use tracing_subscriber::registry::LookupSpan;

use crate::collectors::spans::Presence;
use crate::recorder::intern::{Origin, Path};
use crate::recorder::teamwork::depth_of_program;
use crate::recorder::with_recorder_at;
use crate::recorder::{Exit, FrameId, Recorder, is_recording, with_attached, with_recorder};
use fields::Sums;
use gate::{Gate, RecordedSpans};
use spans::Spans;

thread_local! {
    /// The spans that this thread is in, innermost last.
    static ENTERED: RefCell<Vec<(usize, u64, FrameId)>> = const { RefCell::new(Vec::new()) };
}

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
        summed: Vec::new(),
        gate: Gate::new(),
        presence: Presence::new(),
        depth_below_program: AtomicU64::new(0),
    }
}

/// What [`layer`] returns.
///
/// ```
/// let layer: caliper::tracing::Layer = caliper::tracing::layer();
/// ```
pub struct Layer {
    spans: Spans,
    summed: Vec<&'static str>,
    gate: Gate,
    presence: Presence,
    depth_below_program: AtomicU64,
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
        self.summed.push(name);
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

    /// Tells this layer's entries from those of another subscriber's layer.
    fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

trait Registry: Subscriber + for<'lookup> LookupSpan<'lookup> {}

impl<S: Subscriber + for<'lookup> LookupSpan<'lookup>> Registry for S {}

impl<S: Subscriber + for<'lookup> LookupSpan<'lookup>> tracing_subscriber::Layer<S> for Layer {
    fn on_layer(&mut self, subscriber: &mut S) {
        self.gate.register(subscriber);
    }

    fn on_register_dispatch(&self, _: &Dispatch) {
        self.presence.install();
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
        if !is_recording() {
            return;
        }
        self.presence.saw_span();
        let metadata = attributes.metadata();
        let start = |recorder: &mut Recorder, parent: Option<&'static Path>| {
            let origin = metadata
                .file()
                .zip(metadata.line())
                .map(|(file, line)| Origin { file, line });
            let parent = parent.unwrap_or_else(|| recorder.path());
            let name = names::of(metadata, recorder);
            let own = recorder.start_visit(parent, name, origin.as_ref());
            // A span that the configuration excludes still carries its parent's path to other threads.
            (
                own.unwrap_or_else(|| recorder.node_at(parent)),
                own.is_some(),
            )
        };
        let is_contextual = attributes.is_contextual();
        let here = with_recorder(|recorder| {
            (is_contextual && !recorder.is_idle()).then(|| start(recorder, None))
        });
        // A thread with nothing open may still be inside a span that our filter hides.
        let started = here.or_else(|| {
            let parent = self
                .inherited_path(id, &context)
                .or((!is_contextual).then(Path::root));
            with_recorder(|recorder| Some(start(recorder, parent)))
        });
        let Some((node, is_region)) = started else {
            return;
        };
        self.spans.insert(id, &context, node, is_region);
        let path = node.path;
        if !self.summed.is_empty() {
            attributes.record(&mut Sums {
                names: &self.summed,
                path,
            });
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if !self.summed.is_empty()
            && let Some(path) = self.spans.with(id, &context, |span| span.path())
        {
            values.record(&mut Sums {
                names: &self.summed,
                path,
            });
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if !is_recording() {
            return;
        }
        let enter = |span: &spans::Span, recorder: &mut Recorder| {
            let frame_id = match span.is_region() {
                true => recorder.enter_slice(span.node()),
                false => recorder.switch_to(span.path()),
            }?;
            let entry = (self.identity(), id.into_u64(), frame_id);
            // This fails only while the thread is ending, which closes the frame anyway.
            ENTERED
                .try_with(|entered| entered.borrow_mut().push(entry))
                .ok()
        };
        let depth = depth_of_program(&self.depth_below_program);
        self.spans.with(id, &context, |span| {
            with_recorder_at(depth, |recorder| enter(span, recorder))
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        let key = (self.identity(), id.into_u64());
        let leave = |recorder: &mut Recorder| {
            let take = |entered: &RefCell<Vec<(usize, u64, FrameId)>>| {
                let mut entered = entered.borrow_mut();
                let position = entered
                    .iter()
                    .rposition(|entry| (entry.0, entry.1) == key)?;
                let is_last = position + 1 == entered.len();
                Some(
                    if is_last {
                        entered.pop()?
                    } else {
                        entered.remove(position)
                    }
                    .2,
                )
            };
            let frame_id = ENTERED.try_with(take).ok()??;
            let exit = frame_id.start() + recorder.leave(frame_id, Exit::Overlapping);
            self.spans.with(id, &context, |span| {
                span.add_slice(frame_id.start(), exit, recorder)
            })
        };
        with_attached(leave);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if let Some((node, ticks)) = self.spans.remove(&id, &context) {
            with_recorder(|recorder| {
                recorder.finish_visit(node, ticks);
                Some(())
            });
        }
    }
}

impl std::fmt::Debug for Layer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Layer")
            .field("summed", &self.summed)
            .finish_non_exhaustive()
    }
}
