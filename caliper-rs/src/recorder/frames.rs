//! A thread's recorder: which node a region, a context or a metric belongs to.

use std::sync::Arc;

use super::name_cache::NameCache;
use super::nodes::Nodes;
use super::shortcut::{FrameId, Shortcut};
use super::stack::{Entry, Exit, Stack};
use super::team::Team;
use super::traced::Traced;
use super::{LiveNode, Mode, Name, Observer, Path, Record, Settings};
use crate::os::clock;
use crate::recorder::intern::Origin;

pub struct Recorder {
    pub record: &'static Record,
    pub(super) nodes: Nodes,
    pub(super) stack: Stack,
    pub(super) team: Team,
    region_names: NameCache,
    metric_names: NameCache,
}

impl Recorder {
    pub fn new(is_worker: bool) -> Self {
        let nodes = Nodes::new(is_worker);
        Self {
            record: &nodes.shortcut.record,
            stack: Stack::new(nodes.shortcut),
            nodes,
            team: Team::default(),
            region_names: NameCache::new(Name::of_region),
            metric_names: NameCache::new(Name::of_metric),
        }
    }

    /// Forgets all figures and frames but keeps the memory, for a new thread or session.
    pub fn restart(&mut self, session: u32, thread: u32, settings: &Arc<Settings>) {
        self.team.restart(settings.adopts);
        if self.record.session.get() != u64::from(session) {
            self.nodes.shelve();
            self.region_names.clear();
            self.metric_names.clear();
        }
        self.nodes.apply(settings.clone());
        self.stack.observers = settings.observers.iter().map(|make| make(thread)).collect();
        self.stack.clear();
        self.record.session.set(session.into());
    }

    /// Ends the thread's recording. Frames still open were leaked, and count up to now.
    pub fn stop(&mut self) {
        self.stack.close_all();
        self.team.restart(false);
        self.stack.observers.clear();
    }

    /// `None` if observers must see every transition, or if the clock is too slow for it to matter.
    pub fn shortcut(&self) -> Option<&'static Shortcut> {
        (self.stack.observers.is_empty() && clock::is_quick()).then_some(self.nodes.shortcut)
    }

    /// `None` unless a trace is the only observer.
    pub fn traced(&self) -> Option<Traced> {
        let [only] = &self.stack.observers[..] else {
            return None;
        };
        let (shortcut, ring) = (self.nodes.shortcut, only.ring()?);
        clock::is_quick().then_some(Traced { shortcut, ring })
    }

    #[inline(always)]
    pub fn enter(&mut self, name: &'static Name, origin: Option<&Origin>) -> Option<FrameId> {
        let (parent, call_distance) = self.place(name.number);
        let node = self.nodes.child(parent, name, origin);
        if let Some(distance) = call_distance {
            node.call_distance.set(distance);
        }
        match node {
            node if node.mode() == Mode::Excluded => None,
            node => self.stack.visit(node),
        }
    }

    /// Returns the ticks that the frame was open, if it was timed.
    #[inline(always)]
    pub fn leave(&mut self, frame_id: FrameId, exit: Exit) -> u64 {
        self.stack.leave(frame_id, exit)
    }

    /// This thread's observer of one type, if the session has one.
    #[inline(always)]
    pub fn observer<T: Observer>(&mut self) -> Option<&mut T> {
        let mut observers = self.stack.observers.iter_mut();
        observers.find_map(|observer| (&mut **observer as &mut dyn std::any::Any).downcast_mut())
    }

    /// A transition that changes nothing, so that observers charge the open interval.
    pub fn pause(&mut self) {
        let frame = self.stack.open(self.record.charged(), Entry::Context);
        frame.map(|frame_id| self.leave(frame_id, Exit::Context));
    }

    /// Replaces the thread's path with `path`, without a visit.
    #[inline(always)]
    pub fn switch_to(&mut self, path: &'static Path) -> Option<FrameId> {
        self.stack.open(self.nodes.at(path), Entry::Context)
    }

    /// Charges the time that follows to the `wait` of `path`.
    pub fn wait_for(&mut self, path: &'static Path) -> Option<FrameId> {
        self.stack
            .open(self.nodes.child(path, Name::wait(), None), Entry::Context)
    }

    /// Counts a visit that will run in slices, on any threads. `None` if a filter removes it.
    #[inline(always)]
    pub fn start_visit(
        &mut self,
        parent: &'static Path,
        name: &'static Name,
        origin: Option<&Origin>,
    ) -> Option<&'static LiveNode> {
        let node = self.nodes.child(parent, name, origin);
        (node.mode() != Mode::Excluded).then(|| {
            node.start_visit();
            node
        })
    }

    #[inline(always)]
    pub fn enter_slice(&mut self, visit: &'static LiveNode) -> Option<FrameId> {
        self.stack.open(self.nodes.like(visit), Entry::Slice)
    }

    /// Ends a visit that took `ticks` from the start of its first slice.
    #[inline(always)]
    pub fn finish_visit(&mut self, visit: &'static LiveNode, ticks: u64) {
        self.nodes.like(visit).finish_visit(ticks);
    }

    /// Adds to the `wait` of `path`, for time in which it had no thread.
    pub fn add_wait(&mut self, path: &'static Path, ticks: u64) {
        self.nodes.child(path, Name::wait(), None).time.stop(ticks);
    }

    /// Takes the regions that are open inside a poll off the thread, until the next poll.
    #[inline(always)]
    pub fn suspend_above(&mut self, poll: FrameId, held: &mut Vec<FrameId>) {
        if !self.nodes.shortcut.is_innermost(poll) {
            self.stack.suspend_above(poll, held);
        }
    }

    /// Only a leaked guard can get to another thread, and its region stays closed.
    pub fn resume(&mut self, held: &mut Vec<FrameId>) {
        let is_ours = |frame_id: &FrameId| self.nodes.is_ours(frame_id.node);
        (held.drain(..).rev().filter(is_ours)).for_each(|frame_id| self.stack.resume(frame_id));
    }

    #[cfg(feature = "tracing")]
    pub fn node_at(&mut self, path: &'static Path) -> &'static LiveNode {
        self.nodes.at(path)
    }

    /// The path under which a region entered now belongs.
    #[inline(always)]
    pub fn path(&mut self) -> &'static Path {
        self.place(0).0
    }

    /// Whether no region or context is open by a call that the thread is still in.
    #[cfg(any(feature = "rayon", feature = "tracing"))]
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.open_at().is_none() || self.record.position.get().path.is_wait()
    }

    #[inline(always)]
    pub fn add_metric(&mut self, path: &'static Path, name: &'static Name, amount: f64) {
        let node = if path.is_root() {
            self.nodes.child(path, Name::outside(), None)
        } else {
            self.nodes.at(path)
        };
        node.metric(name).update(|sum| sum + amount);
    }

    /// The same for the path of any thread's node.
    #[cfg(all(feature = "mpi", not(feature = "off")))]
    #[inline(always)]
    pub fn add_metric_like(&mut self, node: &'static LiveNode, name: &'static Name, amount: f64) {
        (self.nodes.like(node).metric(name)).update(|sum| sum + amount);
    }

    /// The same for the current path. If that is the innermost frame's, the hot path can go on.
    pub fn add_metric_here(&mut self, name: &'static Name, amount: f64) {
        let ((path, call_distance), node) = (self.place(0), self.record.position.get());
        self.add_metric(path, name, amount);
        if path == node.path && !path.is_root() {
            let distance = call_distance.or((!self.record.is_worker).then_some(0));
            distance.inspect(|&it| node.metric(name).call_distance.set(it));
        }
    }

    #[inline(always)]
    pub fn region_name(&mut self, text: &str) -> &'static Name {
        self.region_names.get(text).unwrap_or(Name::other())
    }

    #[inline(always)]
    pub fn metric_name(&mut self, text: &str) -> Option<&'static Name> {
        self.metric_names.get(text)
    }
}
