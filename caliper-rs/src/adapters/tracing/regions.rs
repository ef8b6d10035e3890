//! What the layer and the subscriber do alike at each step of a span's life.

use std::cell::{RefCell, RefMut};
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
    Exit, FrameId, Miss, Recorder, is_recording, on_shortcut, with_attached, with_recorder,
    with_recorder_at,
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
        let is_plain =
            attributes.is_contextual() && self.grouped.is_empty() && self.summed.is_empty();
        let name = names::known(attributes.metadata()).filter(|_| is_plain);
        let known = on_shortcut(|shortcut| shortcut.start_visit(name.ok_or(Miss)?.number));
        let start = known.ok().map(|node| Start {
            node,
            is_region: true,
        });
        start
            .or_else(|| self.start_in_full(attributes, inherited))
            .inspect(|_| self.presence.saw_span())
    }

    #[inline(never)]
    fn start_in_full(
        &self,
        attributes: &Attributes<'_>,
        inherited: impl FnOnce() -> Option<&'static Path>,
    ) -> Option<Start> {
        let mut group = (is_recording() && !self.grouped.is_empty())
            .then(|| GroupName::new(attributes.metadata().name(), &self.grouped));
        group.iter_mut().for_each(|name| attributes.record(name));
        let start = start_visit(
            attributes,
            group.as_mut().and_then(GroupName::finish),
            inherited,
        )?;
        if !self.summed.is_empty() {
            attributes.record(&mut Sums {
                names: &self.summed,
                path: start.node.path,
            });
        }
        Some(start)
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
        let (owner, id) = (self.identity(), id.into_u64());
        let known = on_shortcut(|shortcut| {
            let enter = |entered: &RefCell<Vec<Entered>>| {
                let has_room = |it: &RefMut<Vec<_>>| it.len() < it.capacity() && span.is_region();
                let mut entered = entered.try_borrow_mut().ok().filter(has_room).ok_or(Miss)?;
                entered.push(Entered {
                    owner,
                    id,
                    frame_id: shortcut.enter_slice(span.node(), depth)?,
                });
                Ok(())
            };
            ENTERED.try_with(enter).unwrap_or(Err(Miss))
        });
        if known.is_err() {
            enter_in_full(owner, id, span, depth);
        }
    }

    #[inline(always)]
    pub fn exit(&self, id: &Id) -> Option<Slice> {
        let key = (self.identity(), id.into_u64());
        let known = on_shortcut(|shortcut| {
            let leave = |entered: &RefCell<Vec<Entered>>| {
                let mut entered = entered.try_borrow_mut().map_err(|_| Miss)?;
                let frame_id = entered
                    .last()
                    .filter(|it| (it.owner, it.id) == key)
                    .ok_or(Miss)?
                    .frame_id;
                let exit = shortcut.leave_slice(frame_id)?;
                entered.pop();
                Ok(Slice { frame_id, exit })
            };
            ENTERED.try_with(leave).unwrap_or(Err(Miss))
        });
        known.ok().or_else(|| exit_in_full(key))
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

#[inline(never)]
fn enter_in_full(owner: usize, id: u64, span: &Span, depth: u64) {
    with_recorder_at(depth, |recorder| {
        let frame_id = match span.is_region() {
            true => recorder.enter_slice(span.node()),
            false => recorder.switch_to(span.path()),
        }?;
        // This fails only while the thread is ending, which closes the frame anyway.
        ENTERED
            .try_with(|entered| {
                entered.borrow_mut().push(Entered {
                    owner,
                    id,
                    frame_id,
                })
            })
            .ok()
    });
}

#[inline(never)]
fn exit_in_full(key: (usize, u64)) -> Option<Slice> {
    let take = |entered: &RefCell<Vec<Entered>>| {
        let mut entered = entered.borrow_mut();
        let position = entered.iter().rposition(|it| (it.owner, it.id) == key)?;
        Some(entered.remove(position).frame_id)
    };
    with_attached(|recorder| {
        let frame_id = ENTERED.try_with(take).ok()??;
        let exit = frame_id.start() + recorder.leave(frame_id, Exit::Overlapping);
        Some(Slice { frame_id, exit })
    })?
}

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
