//! A thread's stack of open regions and contexts.

use std::num::NonZeroU64;
use std::sync::Arc;

use foldhash::HashMap;

use super::nodes::Nodes;
use super::{Mode, Name, Node, Observer, Path, Record, Settings, pools};
use crate::clock;
use crate::intern::{Origin, clip};
use crate::notes::{self, Kind};

/// Only leaked guards get this far; further regions then count as part of the innermost.
const MAX_FRAMES: usize = 1 << 16;

/// Identifies a frame on its thread, even after the frame has been closed by someone else.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Serial(NonZeroU64);

/// What it means if other frames lie above the one being left.
#[derive(Clone, Copy)]
pub enum Exit {
    /// A guard was dropped too early. They are closed and the user is told.
    Region,
    /// A closure or a poll ended with guards alive. They are closed and the user is told.
    Context,
    /// Nothing: spans may exit in any order. They stay open.
    #[cfg_attr(not(any(feature = "rayon", feature = "tracing")), allow(dead_code))]
    Overlapping,
}

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    /// A whole visit, timed.
    Visit,
    /// A whole visit that skips the clock.
    Counted,
    /// One poll of a future or one entry of a span.
    Slice,
    /// Work on behalf of a path that was entered elsewhere.
    Context,
}

#[derive(Clone, Copy)]
struct Frame {
    serial: Serial,
    entry: Entry,
    node: &'static Node,
    /// `node`, or the nearest timed node below a counted frame.
    charged: &'static Node,
    start: u64,
    /// `node.entered` before this frame: not 0 if a stolen job re-enters an open path.
    outer_start: u64,
}

pub struct Recorder {
    pub record: &'static Record,
    /// Never empty: the first frame stands for the root.
    frames: Vec<Frame>,
    last_serial: NonZeroU64,
    nodes: Nodes,
    observers: Vec<Box<dyn Observer>>,
    pub is_worker: bool,
    adopts: bool,
    region_names: HashMap<&'static str, &'static Name>,
    metric_names: HashMap<&'static str, &'static Name>,
}

impl Recorder {
    pub fn new(is_worker: bool) -> Self {
        let record: &'static Record = Box::leak(Box::new(Record::new(Path::root())));
        let serial = NonZeroU64::MIN;
        let mut frames = Vec::with_capacity(64);
        frames.push(Frame {
            serial: Serial(serial),
            entry: Entry::Context,
            node: record.root,
            charged: record.root,
            start: 0,
            outer_start: 0,
        });
        Self {
            record,
            frames,
            last_serial: serial,
            nodes: Nodes::new(record, Arc::default()),
            observers: Vec::new(),
            is_worker,
            adopts: false,
            region_names: HashMap::default(),
            metric_names: HashMap::default(),
        }
    }

    /// Forgets all figures and frames but keeps the memory, for a new thread or session.
    pub fn restart(&mut self, session: u32, thread: u32, settings: &Arc<Settings>) {
        self.frames.truncate(1);
        self.adopts = settings.adopts;
        self.nodes.apply(settings.clone());
        self.observers = settings.observers.iter().map(|make| make(thread)).collect();
        self.record.clear(clock::now());
        self.record.session.set(session.into());
    }

    /// Ends the thread's recording. Frames still open were leaked, and count up to now.
    pub fn stop(&mut self) {
        while self.frames.len() > 1 {
            self.close_top();
        }
        self.observers.clear();
    }

    #[inline(always)]
    pub fn enter(&mut self, name: &'static Name, origin: Option<&Origin>) -> Option<Serial> {
        let parent = self.path();
        let node = self.nodes.child(parent, name, origin);
        match node.mode() {
            Mode::Timed => {
                node.visits.add(1);
                self.open(node, Entry::Visit)
            }
            Mode::Counted => {
                node.untimed_visits.add(1);
                self.push(node, self.record.charged(), Entry::Counted, 0, 0)
            }
            Mode::Excluded => None,
        }
    }

    /// Returns the ticks that the frame was open, if it was timed.
    #[inline(always)]
    pub fn leave(&mut self, serial: Serial, exit: Exit) -> u64 {
        match self.frames.last() {
            Some(top) if top.serial == serial => self.close_top(),
            _ => self.leave_buried(serial, exit),
        }
    }

    /// This thread's observer of one type, if the session has one.
    #[inline]
    pub fn observer<T: Observer>(&mut self) -> Option<&mut T> {
        let mut observers = self.observers.iter_mut();
        observers.find_map(|observer| (&mut **observer as &mut dyn std::any::Any).downcast_mut())
    }

    /// Replaces the thread's path with `path`, without a visit.
    #[inline]
    pub fn switch_to(&mut self, path: &'static Path) -> Option<Serial> {
        let node = self.nodes.at(path);
        self.open(node, Entry::Context)
    }

    /// Charges the time that follows to the `wait` of `path`.
    #[cfg(feature = "rayon")]
    pub fn wait_for(&mut self, path: &'static Path) -> Option<Serial> {
        let node = self.nodes.child(path, Name::wait(), None);
        self.open(node, Entry::Context)
    }

    /// Fixes the path of a visit that will run in slices. `None` if a filter removes it.
    #[inline]
    pub fn plan_visit(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> Option<&'static Path> {
        let node = self.nodes.child(parent, name, origin);
        (node.mode() != Mode::Excluded).then_some(node.path)
    }

    #[inline]
    pub fn enter_slice(&mut self, path: &'static Path, is_first: bool) -> Option<Serial> {
        let node = self.nodes.at(path);
        node.visits.add(is_first.into());
        self.open(node, Entry::Slice)
    }

    /// Ends a visit whose slices took `ticks` in all.
    #[inline]
    pub fn finish_visit(&mut self, path: &'static Path, ticks: u64) {
        self.nodes.at(path).note_duration(ticks);
    }

    /// The path under which a region entered now belongs.
    #[inline(always)]
    pub fn path(&mut self) -> &'static Path {
        let position = self.record.position.get();
        if position.is_idle {
            self.idle_path(position)
        } else {
            position.path
        }
    }

    #[cfg(any(feature = "rayon", feature = "tracing"))]
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.record.position.get().is_idle
    }

    #[inline]
    fn idle_path(&mut self, position: &'static Node) -> &'static Path {
        if self.is_worker {
            self.adopted_path()
        } else {
            position.parent
        }
    }

    /// An idle worker, or one waiting in our wrappers, has picked up a plain rayon job.
    #[inline(never)]
    fn adopted_path(&mut self) -> &'static Path {
        let caller = self
            .adopts
            .then(|| pools::sole_caller(self.record.session.get()));
        caller
            .flatten()
            .unwrap_or_else(|| self.nodes.child(Path::root(), Name::rayon(), None).path)
    }

    #[inline]
    pub fn add_metric(&mut self, path: &'static Path, name: &'static Name, amount: f64) {
        let node = if path.is_root() {
            self.nodes.child(path, Name::outside(), None)
        } else {
            self.nodes.at(path)
        };
        node.update_metric(name, |sum| sum + amount);
    }

    #[inline(always)]
    pub fn region_name(&mut self, text: &str) -> &'static Name {
        cached(&mut self.region_names, text, Name::of_region).unwrap_or(Name::other())
    }

    #[inline]
    pub fn metric_name(&mut self, text: &str) -> Option<&'static Name> {
        cached(&mut self.metric_names, text, Name::of_metric)
    }

    #[inline(always)]
    fn open(&mut self, node: &'static Node, entry: Entry) -> Option<Serial> {
        let now = clock::now();
        let serial = self.push(node, node, entry, now, node.entered.get())?;
        if entry != Entry::Context {
            node.entered.set(now);
        }
        self.transition(now, node);
        Some(serial)
    }

    #[inline(always)]
    fn push(
        &mut self,
        node: &'static Node,
        charged: &'static Node,
        entry: Entry,
        start: u64,
        outer_start: u64,
    ) -> Option<Serial> {
        if self.frames.len() >= MAX_FRAMES {
            return None;
        }
        self.last_serial = self.last_serial.saturating_add(1);
        let serial = Serial(self.last_serial);
        self.frames.push(Frame {
            serial,
            entry,
            node,
            charged,
            start,
            outer_start,
        });
        self.record.position.set(node);
        Some(serial)
    }

    #[inline(always)]
    fn close_top(&mut self) -> u64 {
        let [.., below, top] = self.frames.as_slice() else {
            return 0;
        };
        self.record.position.set(below.node);
        if top.entry == Entry::Counted {
            self.frames.pop();
            return 0;
        }
        let (now, next) = (clock::now(), below.charged);
        let ticks = top.settle(now);
        self.frames.pop();
        self.transition(now, next);
        ticks
    }

    #[inline(always)]
    fn transition(&mut self, now: u64, next: &'static Node) {
        if !self.observers.is_empty() {
            self.tell_observers(now, next);
        }
        self.record.transition(now, next);
    }

    #[inline(never)]
    fn tell_observers(&mut self, now: u64, next: &'static Node) {
        let from = self.record.charged();
        self.observers
            .iter_mut()
            .for_each(|observer| observer.transition(now, from, next));
    }

    #[cold]
    fn leave_buried(&mut self, serial: Serial, exit: Exit) -> u64 {
        // A frame that is gone was closed with an outer one, or belongs to an earlier session.
        let Some(depth) = self.frames.iter().rposition(|frame| frame.serial == serial) else {
            return 0;
        };
        let (outer, inner) = (
            self.frames[depth].node.name.text,
            self.frames[depth + 1].node.name.text,
        );
        match exit {
            Exit::Overlapping => return self.remove_buried(depth),
            Exit::Region => notes::once(Kind::OutOfOrder, || {
                format!(
                    "region {outer:?} ended while {inner:?} was open inside it, so both were \
                     closed. Drop guards in reverse order, and hold none across an `.await`"
                )
            }),
            Exit::Context => notes::once(Kind::LeftOpen, || {
                format!(
                    "region {inner:?} was open when a job or a poll under {outer:?} ended, and was \
                     closed then. Hold no guard across an `.await`; put #[region] on an async fn"
                )
            }),
        }
        while self.frames.len() > depth + 1 {
            self.close_top();
        }
        self.close_top()
    }

    fn remove_buried(&mut self, depth: usize) -> u64 {
        let (now, frame) = (clock::now(), self.frames.remove(depth));
        let is_inner_visit = |above: &&mut Frame| {
            std::ptr::eq(above.node, frame.node)
                && matches!(above.entry, Entry::Visit | Entry::Slice)
        };
        match self.frames[depth..].iter_mut().find(is_inner_visit) {
            // The path stays open, so the inner visit takes over the interval.
            Some(inner) if frame.entry == Entry::Slice => {
                inner.outer_start = frame.outer_start;
                if frame.outer_start == 0 {
                    frame.node.wall.add(inner.start.saturating_sub(frame.start));
                }
                now.saturating_sub(frame.start)
            }
            _ => frame.settle(now),
        }
    }
}

impl Frame {
    /// Books a timed frame's duration on its node.
    #[inline(always)]
    fn settle(&self, now: u64) -> u64 {
        let ticks = now.saturating_sub(self.start);
        if self.entry == Entry::Context {
            return ticks;
        }
        if self.entry == Entry::Visit {
            self.node.note_duration(ticks);
        }
        if self.outer_start == 0 {
            self.node.wall.add(ticks);
        }
        self.node.entered.set(self.outer_start);
        ticks
    }
}

#[inline(always)]
fn cached(
    cache: &mut HashMap<&'static str, &'static Name>,
    text: &str,
    intern: fn(&str) -> Option<&'static Name>,
) -> Option<&'static Name> {
    let text = clip(text);
    if let Some(name) = cache.get(text) {
        return Some(name);
    }
    let name = intern(text)?;
    cache.insert(name.text, name);
    Some(name)
}
