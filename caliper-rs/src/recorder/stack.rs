//! A thread's open frames. A frame lives in its node alone, unless that node is open already.

use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use super::cell::{Counter, Link};
use super::live::HiddenFrame;
use super::live::token::{CONTEXT, COUNTED, MARKS, SLICE, STACKED};
use super::shortcut::{FrameId, Shortcut};
use super::{LiveNode, Observer, Record};
use crate::os::clock;
use crate::recorder::notes::{self, Kind};

/// Only leaked guards get this far; further regions then count as part of the innermost.
const MAX_STACKED: usize = 1 << 18;

/// What it means if other frames lie above the one being left.
#[derive(Clone, Copy)]
pub enum Exit {
    /// A guard was dropped too early. They are closed and the user is told.
    Region,
    /// A closure or a poll ended with guards alive. They are closed and the user is told.
    Context,
    /// Nothing: spans may exit in any order. They stay open.
    Overlapping,
}

/// The values are the marks on a frame's token.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Entry {
    Slice = SLICE,
    Context = CONTEXT,
}

#[derive(Clone, Copy)]
struct Frame {
    frame_id: FrameId,
    /// Since when this frame adds to the node's wall time; `None` inside another visit of it.
    covers_from: Option<u64>,
    depth: u64,
}

/// A frame, and what it has overwritten in its node.
struct Stacked {
    frame: Frame,
    token: u64,
    outer: &'static LiveNode,
    charged: &'static LiveNode,
    depth: u64,
}

pub struct Stack {
    shortcut: &'static Shortcut,
    stacked: Vec<Stacked>,
    /// Kept for its memory.
    lifted: Vec<Frame>,
    pub observers: Vec<Box<dyn Observer>>,
    /// That of the next frame.
    pub depth: u64,
    /// A worker's copies of `stacked`, for those who steal its jobs.
    hidden: Vec<&'static HiddenFrame>,
}

impl Stack {
    pub fn new(shortcut: &'static Shortcut) -> Self {
        Self {
            shortcut,
            stacked: Vec::new(),
            lifted: Vec::new(),
            observers: Vec::new(),
            depth: 0,
            hidden: Vec::new(),
        }
    }

    #[inline(always)]
    fn record(&self) -> &'static Record {
        &self.shortcut.record
    }

    pub fn clear(&mut self) {
        self.stacked.clear();
        self.record().clear(clock::now());
    }

    pub fn close_all(&mut self) {
        while self.record().position.get().token.get() != 0 {
            self.close_innermost();
        }
    }

    #[inline(always)]
    pub fn visit(&mut self, node: &'static LiveNode) -> Option<FrameId> {
        self.visit_at(node, clock::now)
    }

    #[inline(always)]
    pub fn visit_at(
        &mut self,
        node: &'static LiveNode,
        clock: impl Fn() -> u64,
    ) -> Option<FrameId> {
        if node.token.get() != 0 {
            node.visits.add(1);
            return self.open_again(node, 0, clock());
        }
        let outer = self.record().position.get();
        let frame_id = self.shortcut.open(outer, node, self.depth, clock)?;
        if frame_id.token & COUNTED == 0 {
            self.tell_observers(frame_id.token, outer.charged.get(), node);
        }
        Some(frame_id)
    }

    #[inline(always)]
    pub fn open(&mut self, node: &'static LiveNode, entry: Entry) -> Option<FrameId> {
        self.open_at(node, entry, clock::now())
    }

    /// `now` may lie in the past, but not before the last transition.
    #[inline(always)]
    pub fn open_at(&mut self, node: &'static LiveNode, entry: Entry, now: u64) -> Option<FrameId> {
        self.record().switches.add(1);
        if node.token.get() != 0 {
            return self.open_again(node, entry as u64, now);
        }
        let outer = self.record().position.get();
        let token = now | entry as u64;
        node.charged.set(node);
        node.depth.set(self.depth);
        self.record().link(outer, node, token);
        self.hand_over(now, outer.charged.get(), node);
        Some(FrameId { node, token })
    }

    /// A context, a stolen job or recursion past the cap enters a path that is open on this thread.
    #[inline(never)]
    fn open_again(&mut self, node: &'static LiveNode, mark: u64, now: u64) -> Option<FrameId> {
        if self.stacked.len() >= MAX_STACKED {
            return None;
        }
        let covers = mark != CONTEXT && !self.is_visiting(node);
        let from = self.record().charged();
        let frame_id = FrameId {
            node,
            token: now | mark | STACKED,
        };
        self.push(Frame {
            frame_id,
            covers_from: covers.then_some(now),
            depth: self.depth,
        });
        self.hand_over(now, from, node);
        Some(frame_id)
    }

    /// Returns the ticks that the frame was open, if it was timed.
    #[inline(always)]
    pub fn leave(&mut self, frame_id: FrameId, exit: Exit) -> u64 {
        if self.shortcut.is_innermost(frame_id) {
            self.close_innermost()
        } else {
            self.leave_buried(frame_id, exit)
        }
    }

    /// Returns the tick at which it did leave.
    #[inline(always)]
    pub fn leave_at(&mut self, frame_id: FrameId, now: u64) -> u64 {
        if self.shortcut.is_innermost(frame_id) {
            self.close_innermost_at(|| now);
            return now;
        }
        self.leave_buried(frame_id, Exit::Overlapping);
        clock::now()
    }

    /// Moves the regions above a poll's frame to `held`, innermost first. Anything else stays.
    #[cold]
    pub fn suspend_above(&mut self, frame_id: FrameId, held: &mut Vec<FrameId>) {
        let charged = self.record().charged();
        let is_region = |frame: &Frame| frame.frame_id.token & (STACKED | CONTEXT | SLICE) == 0;
        if self.lift_down_to(frame_id) && self.lifted.iter().all(is_region) {
            held.extend(self.lifted.drain(..).map(|frame| frame.frame_id));
            self.hand_over(clock::now(), charged, self.record().charged());
        }
        self.put_lifted_back();
    }

    /// Opens a suspended region again, with the token that its guard knows.
    pub fn resume(&mut self, frame_id: FrameId) {
        let (charged, covers_from) = (self.record().charged(), None);
        if frame_id.node.token.get() == 0 {
            self.push(Frame {
                frame_id,
                covers_from,
                depth: self.depth,
            });
            self.hand_over(clock::now(), charged, self.record().charged());
        }
    }

    #[inline(always)]
    fn close_innermost(&mut self) -> u64 {
        self.close_innermost_at(clock::now)
    }

    #[inline(always)]
    fn close_innermost_at(&mut self, clock: impl Fn() -> u64) -> u64 {
        let node = self.record().position.get();
        let token = node.token.get();
        if token & COUNTED != 0 {
            self.record().unlink(node);
            return 0;
        }
        let now = clock();
        if token & MARKS == 0 {
            self.record().close_timed(node, token, now);
            self.tell_observers(now, node, self.record().charged());
            return now.saturating_sub(token);
        }
        let ticks = self.pop().settle(now);
        self.hand_over(now, node, self.record().charged());
        ticks
    }

    #[inline(always)]
    fn hand_over(&mut self, now: u64, from: &'static LiveNode, to: &'static LiveNode) {
        from.time.stop(now);
        to.time.start(now);
        self.tell_observers(now, from, to);
    }

    #[inline(always)]
    fn tell_observers(&mut self, now: u64, from: &'static LiveNode, to: &'static LiveNode) {
        self.observers
            .iter_mut()
            .for_each(|observer| observer.transition(now, from, to));
    }

    #[inline(always)]
    fn is_visiting(&self, node: &'static LiveNode) -> bool {
        let hides_a_visit = |stacked: &Stacked| {
            std::ptr::eq(stacked.frame.frame_id.node, node)
                && stacked.token != 0
                && stacked.token & (COUNTED | CONTEXT) == 0
        };
        node.entered().is_some() || self.stacked.iter().rev().any(hides_a_visit)
    }

    #[inline(always)]
    fn push(&mut self, frame: Frame) {
        let (FrameId { node, token }, outer) = (frame.frame_id, self.record().position.get());
        if token & STACKED != 0 {
            self.hide(node);
            self.stacked.push(Stacked {
                frame,
                token: node.token.get(),
                outer: node.outer.get(),
                charged: node.charged.get(),
                depth: node.depth.get(),
            });
        }
        node.charged.set(if token & COUNTED == 0 {
            node
        } else {
            outer.charged.get()
        });
        node.depth.set(frame.depth);
        self.record().link(outer, node, token);
    }

    #[inline(always)]
    fn hide(&mut self, node: &'static LiveNode) {
        if !self.record().is_worker {
            return;
        }
        if self.hidden.len() == self.stacked.len() {
            self.hidden.push(self.record().hidden.push(HiddenFrame {
                depth: Counter::new(0),
                node: Link::new(node),
                outer: Link::new(node),
            }));
        }
        let copy = self.hidden[self.stacked.len()];
        copy.node.set(node);
        copy.outer.set(node.outer.get());
        fence(Release);
        copy.depth.set(node.depth.get());
        self.count_hiding();
    }

    #[inline(always)]
    fn count_hiding(&self) {
        fence(Release);
        self.record().hidings.add(1);
        fence(Release);
    }

    /// Puts the thread at a path without charging it: its time stays with the frame below.
    pub fn open_untimed(&mut self, node: &'static LiveNode) -> FrameId {
        let frame_id = FrameId {
            node,
            token: COUNTED | CONTEXT,
        };
        self.push(Frame {
            frame_id,
            covers_from: None,
            depth: 0,
        });
        frame_id
    }

    /// Takes the innermost frame off, and leaves the clocks alone.
    #[inline(always)]
    fn pop(&mut self) -> Frame {
        let node = self.record().position.get();
        let token = node.token.get();
        self.record().unlink(node);
        let Some(stacked) = self.stacked.pop_if(|_| token & STACKED != 0) else {
            let covers_from = (token & (COUNTED | CONTEXT) == 0).then_some(token & !MARKS);
            return Frame {
                frame_id: FrameId { node, token },
                covers_from,
                depth: node.depth.get(),
            };
        };
        node.token.set(stacked.token);
        node.outer.set(stacked.outer);
        node.charged.set(stacked.charged);
        node.depth.set(stacked.depth);
        if let Some(copy) = self.hidden.get(self.stacked.len()) {
            self.count_hiding();
            copy.depth.set(0);
        }
        stacked.frame
    }

    #[cold]
    fn leave_buried(&mut self, frame_id: FrameId, exit: Exit) -> u64 {
        let charged = self.record().charged();
        // A frame that is gone was closed with an outer one, or belongs to an earlier session.
        let is_open = self.lift_down_to(frame_id);
        if is_open && matches!(exit, Exit::Overlapping) {
            return self.remove_under_lifted(charged);
        }
        let inner = self
            .lifted
            .last()
            .map_or("", |frame| frame.frame_id.node.path.name.text);
        self.put_lifted_back();
        if !is_open {
            return 0;
        }
        note_early_exit(exit, frame_id.node.path.name.text, inner);
        while !self.shortcut.is_innermost(frame_id) {
            self.close_innermost();
        }
        self.close_innermost()
    }

    fn lift_down_to(&mut self, frame_id: FrameId) -> bool {
        while self.record().position.get().token.get() != 0 {
            if self.shortcut.is_innermost(frame_id) {
                return true;
            }
            let frame = self.pop();
            self.lifted.push(frame);
        }
        false
    }

    fn put_lifted_back(&mut self) {
        while let Some(frame) = self.lifted.pop() {
            self.push(frame);
        }
    }

    fn remove_under_lifted(&mut self, charged: &'static LiveNode) -> u64 {
        let (removed, now) = (self.pop(), clock::now());
        let is_inner_visit = |frame: &&mut Frame| {
            std::ptr::eq(frame.frame_id.node, removed.frame_id.node)
                && frame.frame_id.token & CONTEXT == 0
        };
        if let (Some(_), Some(inner)) = (
            removed.covers_from,
            self.lifted.iter_mut().rfind(is_inner_visit),
        ) {
            inner.covers_from = Some(now);
        }
        self.put_lifted_back();
        // A counted region above may have been charging the removed frame.
        if !std::ptr::eq(charged, self.record().charged()) {
            self.hand_over(now, charged, self.record().charged());
        }
        removed.settle(now)
    }
}

impl Frame {
    /// Books a timed frame's duration on its node.
    #[inline(always)]
    fn settle(&self, now: u64) -> u64 {
        let FrameId { node, token } = self.frame_id;
        let ticks = now.saturating_sub(token & !MARKS);
        if token & (CONTEXT | SLICE) == 0 {
            node.note_duration(ticks);
        } else if token & SLICE != 0 {
            node.note_slice(ticks);
        }
        if let Some(start) = self.covers_from {
            let covered = now.saturating_sub(start);
            match token & SLICE {
                0 => node.wall.add(covered),
                _ => node.cover_slice(covered),
            }
        }
        ticks
    }
}

fn note_early_exit(exit: Exit, outer: &str, inner: &str) {
    match exit {
        Exit::Region | Exit::Overlapping => notes::once(Kind::OutOfOrder, || {
            format!(
                "region {outer:?} ended while {inner:?} was open inside it, so both were \
                 closed. Drop guards in reverse order, and put #[region] on an async fn that \
                 holds one across an `.await`"
            )
        }),
        Exit::Context => notes::once(Kind::LeftOpen, || {
            format!(
                "region {inner:?} was open when a job or a poll under {outer:?} ended, and was \
                 closed then. Leak no guards, and hold none of a span across an `.await`"
            )
        }),
    }
}
