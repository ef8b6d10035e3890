//! A thread's counters, which others read while it runs. rayon's workers never exit, so every
//! profile is taken from running threads. A reader never waits for the owner.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU8, AtomicU32};
use super::cell::{Counter, Link, List, OptionalLink, Stopwatch};
use super::lengths::Lengths;
use super::{Name, Path};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Mode {
    Timed,
    /// Visits skip the clock; a sampler shares out the time.
    Counted,
    /// As if it were not annotated.
    Excluded,
}

/// Marks on a token, which is otherwise the tick at which a frame opened.
pub mod token {
    /// A visit in [`Mode::Counted`](super::Mode). The rest of the token is its number.
    pub const COUNTED: u64 = 1 << 63;
    /// The node was open already, and the stack holds what this frame overwrote.
    pub const STACKED: u64 = 1 << 62;
    /// Work on behalf of a path that was entered elsewhere.
    pub const CONTEXT: u64 = 1 << 61;
    /// One poll of a future, or one entry of a span.
    pub const SLICE: u64 = 1 << 60;
    pub const MARKS: u64 = COUNTED | STACKED | CONTEXT | SLICE;
}

/// One thread's figures for one path, in ticks. While open, a node is also a frame of the stack.
#[repr(C)]
pub struct LiveNode {
    /// The parent's `child_key` plus the name's number.
    pub key: u64,
    pub child_key: u64,
    /// Identifies the innermost open frame on this node; 0 if there is none.
    pub token: Counter,
    /// The frame below that one.
    pub outer: Link<LiveNode>,
    /// Who gets the time while this is the innermost frame: this node, unless its visit is counted.
    pub charged: Link<LiveNode>,
    /// How deep in the thread's own stack that frame was opened; 0 for one that no call opened.
    pub depth: Counter,
    /// On a worker, how far below its parent the node was last entered by a plain call. A stolen
    /// job arrives at another distance.
    pub call_distance: Counter,
    mode: AtomicU8,
    /// The number of the recorder that writes this node.
    pub owner: u32,
    /// Visits in [`Mode::Counted`], which `visits` leaves out.
    pub untimed_visits: Counter,
    pub visits: Counter,
    pub time: Stopwatch,
    pub wall: Counter,
    pub shortest: Counter,
    pub longest: Counter,
    /// With `region.stats`.
    pub lengths: OptionalLink<Lengths>,
    pub path: &'static Path,
    pub metrics: List<Metric>,
    /// Sliced visits that began here, less those that ended here. It may wrap below 0.
    pub unfinished: Counter,
    /// The durations of those that ended here, less what slices added to `wall`. It may wrap too.
    pub between_slices: Counter,
    pub slices: Counter,
    pub longest_slice: Counter,
    /// Not 0 once a future has begun here.
    pub is_future: Counter,
}

pub struct Metric {
    pub name: &'static Name,
    bits: Counter,
    /// A part of the sum. Adding to an integer in memory takes a third of the time.
    whole: Counter,
    /// As for a node. It starts as no distance at all, and stays so for the library's own metrics.
    pub call_distance: Counter,
}

impl Metric {
    #[inline(always)]
    pub fn update(&self, change: impl FnOnce(f64) -> f64) {
        self.bits
            .set(change(f64::from_bits(self.bits.get())).to_bits());
    }

    /// `None` if the sum would be too large.
    #[inline(always)]
    pub fn add_whole(&self, amount: u64) -> Option<()> {
        self.whole
            .get()
            .checked_add(amount)
            .map(|sum| self.whole.set(sum))
    }

    #[inline(always)]
    pub fn value(&self) -> f64 {
        f64::from_bits(self.bits.get()) + self.whole.get() as f64
    }
}

/// What never changes about a node.
pub struct Identity {
    pub path: &'static Path,
    pub key: u64,
    pub child_key: u64,
    pub owner: u32,
}

impl LiveNode {
    fn new(
        Identity {
            path,
            key,
            child_key,
            owner,
        }: Identity,
        links: impl Fn() -> Link<LiveNode>,
    ) -> Self {
        Self {
            key,
            child_key,
            token: Counter::new(0),
            outer: links(),
            charged: links(),
            depth: Counter::new(0),
            call_distance: Counter::new(0),
            mode: AtomicU8::new(Mode::Timed as u8),
            owner,
            untimed_visits: Counter::new(0),
            visits: Counter::new(0),
            time: Stopwatch::new(),
            wall: Counter::new(0),
            shortest: Counter::new(u64::MAX),
            longest: Counter::new(0),
            lengths: OptionalLink::none(),
            path,
            metrics: List::new(),
            unfinished: Counter::new(0),
            between_slices: Counter::new(0),
            slices: Counter::new(0),
            longest_slice: Counter::new(0),
            is_future: Counter::new(0),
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

    /// When the innermost frame opened, if it is a timed visit or a slice of one.
    #[inline]
    pub fn entered(&self) -> Option<u64> {
        let token = self.token.get();
        (token != 0 && token & (token::COUNTED | token::CONTEXT) == 0)
            .then_some(token & !token::MARKS)
    }

    pub fn is_in_slice(&self) -> bool {
        self.token.get() & token::SLICE != 0
    }

    #[inline(always)]
    pub fn note_duration(&self, ticks: u64) {
        if ticks < self.shortest.get() {
            self.shortest.set(ticks);
        }
        if ticks > self.longest.get() {
            self.longest.set(ticks);
        }
        if let Some(lengths) = self.lengths.get() {
            lengths.add(ticks);
        }
    }

    #[inline(always)]
    pub fn note_slice(&self, ticks: u64) {
        self.slices.add(1);
        if ticks > self.longest_slice.get() {
            self.longest_slice.set(ticks);
        }
    }

    /// The ticks of a slice that lay in no other visit of this node.
    #[inline(always)]
    pub fn cover_slice(&self, ticks: u64) {
        self.wall.add(ticks);
        self.between_slices.add(ticks.wrapping_neg());
    }

    /// One that will run in slices.
    #[inline(always)]
    pub fn start_visit(&self) {
        self.visits.add(1);
        self.unfinished.add(1);
    }

    #[inline(always)]
    pub fn finish_visit(&self, ticks: u64) {
        self.note_duration(ticks);
        self.between_slices.add(ticks);
        self.unfinished.add(1_u64.wrapping_neg());
    }

    /// It starts at 0.
    #[inline]
    pub fn metric(&self, name: &'static Name) -> &'static Metric {
        let mut metrics = self.metrics.iter();
        let known = metrics.find(|metric| std::ptr::eq(metric.name, name));
        known.unwrap_or_else(|| {
            self.metrics.push(Metric {
                name,
                bits: Counter::new(0),
                whole: Counter::new(0),
                call_distance: Counter::new(u64::MAX),
            })
        })
    }

    pub fn clear(&'static self) {
        for counter in [
            &self.token,
            &self.untimed_visits,
            &self.visits,
            &self.wall,
            &self.longest,
            &self.unfinished,
            &self.between_slices,
            &self.slices,
            &self.longest_slice,
            &self.is_future,
        ] {
            counter.set(0);
        }
        self.charged.set(self);
        self.time.reset();
        self.shortest.set(u64::MAX);
        for metric in self.metrics.iter() {
            metric.bits.set(0);
            metric.whole.set(0);
            metric.call_distance.set(u64::MAX);
        }
        self.lengths.get().inspect(|lengths| lengths.clear());
    }
}

/// All that other threads can see of one thread. It has its cache lines to itself.
#[repr(align(128))]
pub struct Record {
    /// The innermost open frame.
    pub position: Link<LiveNode>,
    pub root: &'static LiveNode,
    pub nodes: List<LiveNode>,
    /// Contexts and slices opened.
    pub switches: Counter,
    /// The session that the counters belong to.
    pub session: Counter,
    pub is_worker: bool,
    /// All ones on a worker; on other threads, no distance matters.
    pub distance_mask: u64,
    /// Frames whose node has been opened again.
    pub hidden: List<HiddenFrame>,
    /// Grows whenever a frame is in that list and in its node, and about to leave one of them.
    pub hidings: Counter,
    /// The tick since which the thread is blocked, or 0.
    pub blocked_since: Counter,
    pub is_blocked_on_jobs: Counter,
    /// Workers that run this thread's jobs.
    pub job_helpers: Helpers,
    /// Threads that it started, and that record.
    pub thread_helpers: Helpers,
    pub parking: Parking,
    /// Its number in the outermost OpenMP team that it last joined.
    pub team_number: Counter,
    pub iteration: LastIteration,
}

/// Of the outermost marked loop. A reader may see one loop's name with another's index.
pub struct LastIteration {
    pub is_open: Counter,
    /// The index plus 1, or 0.
    pub number: Counter,
    /// The first bytes, and then zeros.
    pub name: [Counter; 4],
}

/// An OpenMP worker's wait at the end of a parallel region, until the worker has booked it.
#[repr(align(128))]
pub struct Parking {
    pub wait: Link<LiveNode>,
    /// 0 while it is not parked.
    pub since: Counter,
    /// 0 until the region has ended. The master writes it.
    pub until: Counter,
}

pub struct HiddenFrame {
    /// 0 while this is unused.
    pub depth: Counter,
    pub node: Link<LiveNode>,
    pub outer: Link<LiveNode>,
}

/// Other threads whose time is recorded on this one's behalf. They write it, in a line of its own.
#[repr(align(128))]
pub struct Helpers {
    count: AtomicU32,
    last_left: Counter,
}

impl Helpers {
    fn new() -> Self {
        Self {
            count: AtomicU32::new(0),
            last_left: Counter::new(0),
        }
    }

    pub fn join(&self) {
        self.count.fetch_add(1, Relaxed);
    }

    pub fn leave(&self, now: u64) {
        self.last_left.set(now);
        self.count.fetch_sub(1, Release);
    }

    pub fn were_any_since(&self, tick: u64) -> bool {
        self.count.load(Acquire) > 0 || self.last_left.get() > tick
    }
}

impl Record {
    pub fn new(root: Identity, is_worker: bool, now: u64) -> Self {
        let nodes = List::new();
        #[allow(unsafe_code)]
        // SAFETY: both links are set below, before anything can read them.
        let root = nodes.push(LiveNode::new(root, || unsafe { Link::unset() }));
        root.outer.set(root);
        root.charged.set(root);
        root.time.start(now);
        Self {
            position: Link::new(root),
            root,
            nodes,
            switches: Counter::new(0),
            session: Counter::new(0),
            is_worker,
            distance_mask: if is_worker { u64::MAX } else { 0 },
            hidden: List::new(),
            hidings: Counter::new(0),
            blocked_since: Counter::new(0),
            is_blocked_on_jobs: Counter::new(0),
            job_helpers: Helpers::new(),
            thread_helpers: Helpers::new(),
            parking: Parking {
                wait: Link::new(root),
                since: Counter::new(0),
                until: Counter::new(0),
            },
            team_number: Counter::new(0),
            iteration: LastIteration {
                is_open: Counter::new(0),
                number: Counter::new(0),
                name: [0; 4].map(Counter::new),
            },
        }
    }

    pub fn add(&self, identity: Identity) -> &'static LiveNode {
        let node = self
            .nodes
            .push(LiveNode::new(identity, || Link::new(self.root)));
        node.charged.set(node);
        node
    }

    /// Opens a timed visit of a closed node. The one rule: exactly one stopwatch runs.
    #[inline(always)]
    pub fn open_timed(
        &self,
        outer: &'static LiveNode,
        node: &'static LiveNode,
        depth: u64,
        now: u64,
    ) {
        outer.charged.get().time.stop(now);
        // Stored before the clock is read, it would delay that read by 5 ns.
        node.depth.set(depth);
        node.time.start(now);
        node.visits.add(1);
        self.link(outer, node, now);
    }

    /// Opens a visit of a closed node without the clock, and returns its token.
    #[inline(always)]
    pub fn open_counted(
        &self,
        outer: &'static LiveNode,
        node: &'static LiveNode,
        depth: u64,
    ) -> u64 {
        node.depth.set(depth);
        let number = node.untimed_visits.get() + 1;
        node.untimed_visits.set(number);
        node.charged.set(outer.charged.get());
        self.link(outer, node, number | token::COUNTED);
        number | token::COUNTED
    }

    /// Closes the innermost frame, which `open_timed` opened at `start`.
    #[inline(always)]
    pub fn close_timed(&self, node: &'static LiveNode, start: u64, now: u64) {
        node.time.stop(now);
        self.unlink(node).charged.get().time.start(now);
        let ticks = now.saturating_sub(start);
        node.wall.add(ticks);
        node.note_duration(ticks);
    }

    #[inline(always)]
    pub fn link(&self, outer: &'static LiveNode, node: &'static LiveNode, token: u64) {
        node.token.set(token);
        node.outer.set(outer);
        self.position.set(node);
    }

    /// Takes the innermost frame off the stack, and returns the one below.
    #[inline(always)]
    pub fn unlink(&self, node: &'static LiveNode) -> &'static LiveNode {
        let outer = node.outer.get();
        node.token.set(0);
        self.position.set(outer);
        outer
    }

    /// The node whose stopwatch runs.
    #[inline(always)]
    pub fn charged(&self) -> &'static LiveNode {
        self.position.get().charged.get()
    }

    /// The ticks until `now` that the thread has been blocked on work that others record for it.
    pub fn waiting(&self, now: u64) -> u64 {
        let (since, helpers) = match self.is_blocked_on_jobs.get() {
            0 => (self.blocked_since.get(), &self.thread_helpers),
            _ => (self.blocked_since.get(), &self.job_helpers),
        };
        match since != 0 && helpers.were_any_since(since) {
            true => now.saturating_sub(since),
            false => 0,
        }
    }

    /// The wait of a parked worker, with its ticks until `now`.
    #[inline(always)]
    pub fn parked(&self, now: u64) -> Option<(&'static LiveNode, u64)> {
        let since = Some(self.parking.since.get()).filter(|&since| since != 0)?;
        std::sync::atomic::fence(Acquire);
        let until = match self.parking.until.get() {
            0 => now,
            until => until.min(now),
        };
        Some((self.parking.wait.get(), until.saturating_sub(since)))
    }

    /// Starts afresh. The caller keeps readers of the counters away.
    pub fn clear(&self, now: u64) {
        self.nodes.iter().for_each(LiveNode::clear);
        self.position.set(self.root);
        self.root.time.start(now);
        self.switches.set(0);
        self.blocked_since.set(0);
        self.parking.since.set(0);
        self.team_number.set(0);
        self.iteration.is_open.set(0);
        self.iteration.number.set(0);
        self.hidden.iter().for_each(|frame| frame.depth.set(0));
    }
}
