//! What the layer and the subscriber do alike at each step of a span's life.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::AtomicU64;

use tracing::span::{Attributes, Id, Record};

use super::fields::{GroupName, Sums};
use super::names;
use super::span::{Slice, Span, Start};
use crate::collectors::spans::Presence;
use crate::recorder::intern::{Origin, Path};
use crate::recorder::teamwork::depth_of_program;
use crate::recorder::{
    Exit, FrameId, Recorder, is_recording, with_attached, with_recorder, with_recorder_at,
};

thread_local! {
    /// The spans that this thread is in, innermost last.
    static ENTERED: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
struct Entered {
    /// Tells the entries of two subscribers apart.
    owner: usize,
    id: u64,
    frame_id: FrameId,
}

pub struct Regions {
    pub summed: Vec<&'static str>,
    pub grouped: Vec<&'static str>,
    pub presence: Presence,
    depth_below_program: AtomicU64,
}

impl Regions {
    pub fn new() -> Self {
        Self {
            summed: Vec::new(),
            grouped: Vec::new(),
            presence: Presence::new(),
            depth_below_program: AtomicU64::new(0),
        }
    }

    /// Counts a new span's visit. `inherited` gives the path of its parent, if that was recorded.
    #[inline(always)]
    pub fn start(
        &self,
        attributes: &Attributes<'_>,
        inherited: impl FnOnce() -> Option<&'static Path>,
    ) -> Option<Start> {
        if !is_recording() {
            return None;
        }
        self.presence.saw_span();
        let start = match self.grouped.is_empty() {
            true => start_visit(attributes, None, inherited),
            false => self.start_grouped(attributes, inherited),
        }?;
        if !self.summed.is_empty() {
            attributes.record(&mut Sums {
                names: &self.summed,
                path: start.node.path,
            });
        }
        Some(start)
    }

    #[inline(never)]
    fn start_grouped(
        &self,
        attributes: &Attributes<'_>,
        inherited: impl FnOnce() -> Option<&'static Path>,
    ) -> Option<Start> {
        let mut name = GroupName::new(attributes.metadata().name(), &self.grouped);
        attributes.record(&mut name);
        start_visit(attributes, name.finish(), inherited)
    }

    pub fn record(&self, values: &Record<'_>, path: impl FnOnce() -> Option<&'static Path>) {
        if !self.summed.is_empty()
            && let Some(path) = path()
        {
            values.record(&mut Sums {
                names: &self.summed,
                path,
            });
        }
    }

    /// For [`Self::enter`], in the function that `tracing` has called.
    #[inline(always)]
    pub fn depth(&self) -> u64 {
        depth_of_program(&self.depth_below_program)
    }

    #[inline(always)]
    pub fn enter(&self, id: &Id, span: &Span, depth: u64) {
        with_recorder_at(depth, |recorder| {
            let frame_id = match span.is_region() {
                true => recorder.enter_slice(span.node()),
                false => recorder.switch_to(span.path()),
            }?;
            let entry = Entered {
                owner: self.identity(),
                id: id.into_u64(),
                frame_id,
            };
            // This fails only while the thread is ending, which closes the frame anyway.
            ENTERED
                .try_with(|entered| entered.borrow_mut().push(entry))
                .ok()
        });
    }

    #[inline(always)]
    pub fn exit(&self, id: &Id) -> Option<Slice> {
        let is_its = |it: &Entered| (it.owner, it.id) == (self.identity(), id.into_u64());
        let take = |entered: &RefCell<Vec<Entered>>| {
            let mut entered = entered.borrow_mut();
            let innermost = entered.pop_if(|it| is_its(it));
            innermost.or_else(|| {
                entered
                    .iter()
                    .rposition(is_its)
                    .map(|at| entered.remove(at))
            })
        };
        with_attached(|recorder| {
            let frame_id = ENTERED.try_with(take).ok()??.frame_id;
            let exit = frame_id.start() + recorder.leave(frame_id, Exit::Overlapping);
            Some(Slice { frame_id, exit })
        })?
    }

    /// The innermost span that this thread is in.
    pub fn current(&self) -> Option<Id> {
        let find = |entered: &RefCell<Vec<Entered>>| {
            let entered = entered.try_borrow().ok()?;
            entered
                .iter()
                .rfind(|it| it.owner == self.identity())
                .map(|it| Id::from_u64(it.id))
        };
        ENTERED.try_with(find).ok()?
    }

    pub fn describe(&self, name: &str, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct(name);
        fields
            .field("summed", &self.summed)
            .field("grouped", &self.grouped)
            .finish_non_exhaustive()
    }

    fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

#[inline(always)]
fn start_visit(
    attributes: &Attributes<'_>,
    group: Option<&str>,
    inherited: impl FnOnce() -> Option<&'static Path>,
) -> Option<Start> {
    let (metadata, is_contextual) = (attributes.metadata(), attributes.is_contextual());
    // A thread with nothing open may still be inside a span that our filter hides.
    let is_here = is_contextual && with_recorder(|it| Some(!it.is_idle()))?;
    let parent = if is_here {
        None
    } else {
        inherited().or((!is_contextual).then(Path::root))
    };
    with_recorder(|recorder: &mut Recorder| {
        let origin = metadata
            .file()
            .zip(metadata.line())
            .map(|(file, line)| Origin { file, line });
        let parent = parent.unwrap_or_else(|| recorder.path());
        let name = match group {
            Some(text) => recorder.region_name(text),
            None => names::of(metadata, recorder),
        };
        let own = recorder.start_visit(parent, name, origin.as_ref());
        // A span that the configuration excludes still carries its parent's path to other threads.
        Some(Start {
            node: own.unwrap_or_else(|| recorder.node_at(parent)),
            is_region: own.is_some(),
        })
    })
}
