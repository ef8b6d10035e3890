//! A thread's counters, which others read while it runs. rayon's workers never exit, so every
//! profile is taken from running threads. A reader never waits for the owner.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU8, AtomicU64, fence};
use super::cell::{Counter, Link, List};
use super::{Name, Path};

/// A thread that defeats this many tries changes region so often that its open interval is tiny.
const READ_TRIES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Mode {
    Timed,
    /// Visits skip the clock; a sampler shares out the time.
    Counted,
    /// As if it were not annotated.
    Excluded,
}

/// One thread's figures for one path, in ticks.
pub struct Node {
    pub path: &'static Path,
    /// Copies of the path's fields, which save the hot path a dependent load.
    pub parent: &'static Path,
    pub name: &'static Name,
    mode: AtomicU8,
    /// Outside all regions, or waiting.
    pub is_idle: bool,
    pub visits: Counter,
    pub time: Counter,
    pub wall: Counter,
    pub shortest: Counter,
    pub longest: Counter,
    /// When the innermost open visit began, or 0.
    pub entered: Counter,
    /// Visits in [`Mode::Counted`], which `visits` leaves out.
    pub untimed_visits: Counter,
    pub metrics: List<Metric>,
}

pub struct Metric {
    pub name: &'static Name,
    bits: Counter,
}

impl Metric {
    pub fn value(&self) -> f64 {
        f64::from_bits(self.bits.get())
    }
}

impl Node {
    pub fn new(path: &'static Path, is_idle: bool) -> Self {
        Self {
            path,
            parent: path.parent,
            name: path.name,
            mode: AtomicU8::new(Mode::Timed as u8),
            is_idle,
            visits: Counter::new(0),
            time: Counter::new(0),
            wall: Counter::new(0),
            shortest: Counter::new(u64::MAX),
            longest: Counter::new(0),
            entered: Counter::new(0),
            untimed_visits: Counter::new(0),
            metrics: List::new(),
        }
    }

    #[inline(always)]
    pub fn mode(&self) -> Mode {
        match self.mode.load(Relaxed) {
            0 => Mode::Timed,
            1 => Mode::Counted,
            _ => Mode::Excluded,
        }
    }

    /// Any thread may call this; it takes effect at the next visit.
    pub fn set_mode(&self, mode: Mode) {
        self.mode.store(mode as u8, Relaxed);
    }

    #[inline(always)]
    pub fn note_duration(&self, ticks: u64) {
        self.shortest.set(self.shortest.get().min(ticks));
        self.longest.set(self.longest.get().max(ticks));
    }

    /// Replaces a metric, which starts at 0, by `change` of it.
    #[inline]
    pub fn update_metric(&self, name: &'static Name, change: impl FnOnce(f64) -> f64) {
        let known = self
            .metrics
            .iter()
            .find(|metric| std::ptr::eq(metric.name, name));
        let metric = known.unwrap_or_else(|| {
            self.metrics.push(Metric {
                name,
                bits: Counter::new(0),
            })
        });
        metric.bits.set(change(metric.value()).to_bits());
    }

    fn clear(&self) {
        let Self {
            visits,
            time,
            wall,
            longest,
            entered,
            untimed_visits,
            ..
        } = self;
        for counter in [visits, time, wall, longest, entered, untimed_visits] {
            counter.set(0);
        }
        self.shortest.set(u64::MAX);
        self.metrics.iter().for_each(|metric| metric.bits.set(0));
    }
}

/// All that other threads can see of one thread. It has its cache lines to itself.
#[repr(align(128))]
pub struct Record {
    /// Odd during a transition.
    sequence: AtomicU64,
    last_transition: Counter,
    /// The node that time goes to.
    charged: Link<Node>,
    /// The innermost open region. It differs from `charged` inside a counted region.
    pub position: Link<Node>,
    pub root: &'static Node,
    pub nodes: List<Node>,
    /// The session that the counters belong to.
    pub session: Counter,
}

impl Record {
    pub fn new(root: &'static Path) -> Self {
        let nodes = List::new();
        let root = nodes.push(Node::new(root, true));
        Self {
            sequence: AtomicU64::new(0),
            last_transition: Counter::new(0),
            charged: Link::new(root),
            position: Link::new(root),
            root,
            nodes,
            session: Counter::new(0),
        }
    }

    /// The one rule: the ticks since the last transition go to the node that was charged.
    /// Only the owner calls this.
    #[inline(always)]
    pub fn transition(&self, now: u64, next: &'static Node) {
        let sequence = self.sequence.load(Relaxed);
        self.sequence.store(sequence + 1, Relaxed);
        fence(Release);
        self.charged
            .get()
            .time
            .add(now.saturating_sub(self.last_transition.get()));
        self.last_transition.set(now);
        self.charged.set(next);
        self.sequence.store(sequence + 2, Release);
    }

    #[inline(always)]
    pub fn charged(&self) -> &'static Node {
        self.charged.get()
    }

    /// Clock reads so far.
    pub fn transitions(&self) -> u64 {
        self.sequence.load(Relaxed) / 2
    }

    /// Each node with its exclusive ticks, the open interval included. No tick appears twice,
    /// and none from before the call is missing unless the owner defeats every try.
    pub fn read(&self, clock: impl Fn() -> u64) -> impl Iterator<Item = (&'static Node, u64)> {
        let open = (0..READ_TRIES).find_map(|_| self.try_read_open_interval(&clock));
        self.nodes.iter().map(move |node| match open {
            // If the interval has closed since, the counter already covers it.
            Some((charged, time)) if std::ptr::eq(charged, node) => {
                (node, time.max(node.time.get()))
            }
            _ => (node, node.time.get()),
        })
    }

    fn try_read_open_interval(&self, clock: impl Fn() -> u64) -> Option<(&'static Node, u64)> {
        let before = self.sequence.load(Acquire);
        let charged = self.charged.get();
        let time = charged.time.get() + clock().saturating_sub(self.last_transition.get());
        fence(Acquire);
        let steady = before.is_multiple_of(2) && self.sequence.load(Relaxed) == before;
        steady.then_some((charged, time))
    }

    /// Starts afresh. The caller keeps readers of the counters away.
    pub fn clear(&self, now: u64) {
        self.nodes.iter().for_each(Node::clear);
        self.charged.set(self.root);
        self.position.set(self.root);
        self.last_transition.set(now);
        self.sequence.store(0, Release);
    }
}
