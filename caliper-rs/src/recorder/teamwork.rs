//! What ties a thread to others when no wrapper does: the path that its work continues, and whether
//! its blocked time is `wait`.
//!
//! One rule keeps time from being lost or counted twice. A thread is charged to the path that it
//! continues once it records a region there, and only then does the other's blocking become `wait`.
#![cfg_attr(not(interposes), allow(dead_code))]

#[cfg(reads_stacks)]
use super::jobs::{Jobs, Work};
use super::stack::{Entry, Exit};
use super::team::{HAS_IDLED, Help, START, Start, WOKE};
use super::{FrameId, Name, Path, Recorder, pools, registry};
use crate::os::clock::{self, Moment};

/// For a thread that the calling one starts now. One that has recorded nothing passes its own on.
pub fn start_here() -> Option<Start> {
    let session = Some(registry::session()).filter(|&it| it != 0)?;
    let has_recorded = super::with_attached(|it| it.is_in(session));
    if has_recorded == Some(true) || pools::pool_size().is_some() {
        return super::with_recorder(Recorder::start_of_thread);
    }
    START.get().filter(|_| !crate::os::reentry::is_inside())
}

/// The depth of the program's function, seen from a library that it calls through a vtable.
/// `known` keeps the distance, which is the same for every call.
#[cfg(feature = "tracing")]
#[inline(always)]
pub fn depth_of_program(_known: &std::sync::atomic::AtomicU64) -> u64 {
    let depth = crate::os::threads::stack_depth();
    #[cfg(reads_stacks)]
    if pools::pool_size().is_some() {
        use std::sync::atomic::Ordering::Relaxed;
        if _known.load(Relaxed) == 0 {
            let program = super::jobs::Walker::depth_of_dynamic_call().unwrap_or(0);
            _known.store(program.saturating_sub(depth).max(1), Relaxed);
        }
        return depth + _known.load(Relaxed);
    }
    depth
}

/// The result is for [`after_blocking`].
pub fn before_blocking(is_for_jobs: bool, is_a_yield: bool) -> Option<(u64, u64)> {
    let has_recorder = super::with_attached(|recorder| {
        recorder
            .is_in(registry::session())
            .then(|| recorder.block(is_for_jobs, is_a_yield))
    });
    has_recorder.flatten().unwrap_or_else(|| {
        HAS_IDLED.set(HAS_IDLED.get() || !is_a_yield);
        None
    })
}

pub fn after_blocking(blocked: Option<(u64, u64)>) {
    let now = clock::now();
    let switches = super::with_attached(|recorder| recorder.wake(blocked, now));
    WOKE.set((now, switches.flatten().unwrap_or(0)));
}

impl Recorder {
    /// The thread has just been given this recorder for the session.
    pub(super) fn take_up_work(&mut self) {
        self.team.attached = clock::now();
        #[cfg(reads_stacks)]
        {
            super::known_threads::this().inspect(|it| it.set_record(Some(self.record)));
            self.team.jobs = (self.record.is_worker && self.team.adopts)
                .then(Jobs::new)
                .flatten();
        }
        if let Some(start) = self.start() {
            self.team.help = Some(Help::new(&start.creator.thread_helpers));
            // It may have to move there while it blocks, when nothing should be allocated.
            self.nodes.at(start.outermost.node.path);
            self.continue_at(start.path());
        }
    }

    /// The thread ends. The processor time that it used outside regions goes where it was started.
    pub(super) fn hand_in_work(&mut self) {
        #[cfg(reads_stacks)]
        super::known_threads::this().inspect(|it| it.set_record(None));
        #[cfg(interposes)]
        if let (Some(start), Some(base)) = (self.start(), self.team.base) {
            let outside = self.record.root.time.read(clock::now);
            let inside = clock::now().saturating_sub(self.team.attached + outside);
            let seconds = crate::os::threads::cpu_seconds().unwrap_or(0.0);
            let used = (seconds / start.moment.seconds_per_tick()) as u64;
            base.node.time.stop(used.saturating_sub(inside));
        }
    }

    /// `None` outside all regions.
    fn start_of_thread(&mut self) -> Option<Start> {
        let path = self.path();
        let frame = |node: &'static super::LiveNode| FrameId {
            node,
            token: node.token.get(),
        };
        let position = self.record.position.get();
        let outers = std::iter::successors(Some(position), |node| Some(node.outer.get()));
        let outermost = outers
            .take(64)
            .take_while(|node| !node.path.is_root())
            .last()?;
        // Joining the thread will need it, in a place where nothing should be allocated.
        self.nodes.child(path, Name::wait(), None);
        Some(Start {
            session: registry::session(),
            creator: self.record,
            visit: frame(self.nodes.at(path)),
            outermost: frame(outermost),
            moment: Moment::now(),
        })
    }

    fn is_in(&self, session: u32) -> bool {
        self.record.session.get() == u64::from(session)
    }

    fn start(&self) -> Option<Start> {
        let is_ours = |start: &Start| self.is_in(start.session);
        START
            .get()
            .filter(|start| is_ours(start) && !self.record.is_worker)
    }

    fn continue_at(&mut self, path: &'static Path) {
        self.leave_base();
        if !path.is_root() {
            self.team.base = Some(self.stack.open_untimed(self.nodes.at(path)));
        }
    }

    pub(super) fn leave_base(&mut self) {
        if let Some(base) = self.team.base.take() {
            self.stack.leave(base, Exit::Context);
            base.node.charged.set(base.node);
        }
    }

    /// The depth of the innermost frame, if a call opened it.
    #[inline(always)]
    pub(super) fn open_at(&self) -> Option<u64> {
        let position = self.record.position.get();
        Some(position.depth.get()).filter(|&depth| depth != 0 && position.token.get() != 0)
    }

    /// The path under which a region entered now belongs. On a worker, if a plain call leads there
    /// from the innermost frame, also how far that is.
    #[inline(always)]
    pub(super) fn place(&mut self, site: u32) -> (&'static Path, Option<u64>) {
        match self.record.is_worker {
            true => self.place_on_worker(site),
            false => (self.record.position.get().path.without_wait(), None),
        }
    }

    #[inline(never)]
    fn place_on_worker(&mut self, _site: u32) -> (&'static Path, Option<u64>) {
        let (position, open_at) = (self.record.position.get(), self.open_at());
        let session = self.record.session.get();
        #[cfg(reads_stacks)]
        match self
            .team
            .jobs
            .as_mut()
            .map(|jobs| jobs.work(_site, self.stack.depth, open_at, session))
        {
            Some(Work::Job(owner)) => {
                let path = owner.map_or_else(|| self.unknown_caller(), |owner| owner.path);
                if open_at.is_none() {
                    self.work_for(path, owner.and_then(|owner| owner.record));
                    self.leave_trail(path);
                }
                return (path, None);
            }
            Some(Work::Its { is_direct }) if open_at.is_some() => {
                let distance = open_at.map(|at| at.wrapping_sub(self.stack.depth));
                return (
                    position.path.without_wait(),
                    distance.filter(|_| is_direct && !position.path.is_wait()),
                );
            }
            Some(_) if open_at.is_none() => return (self.unknown_caller(), None),
            _ => {}
        }
        if let Some(at) = open_at.filter(|_| !position.path.is_wait()) {
            return (position.path, Some(at.wrapping_sub(self.stack.depth)));
        }
        let caller = pools::sole_caller(session).filter(|_| self.team.adopts);
        (caller.unwrap_or_else(|| self.unknown_caller()), None)
    }

    #[cfg(reads_stacks)]
    #[inline(always)]
    #[allow(unsafe_code)]
    fn leave_trail(&self, path: &'static Path) {
        let (outer, depth) = (self.record.position.get(), self.stack.depth);
        if let Some((until, places)) = self.team.jobs.as_ref().and_then(|jobs| jobs.trail(depth)) {
            // SAFETY: they come from a walk of this thread's stack.
            unsafe {
                super::jobs::trail::leave(
                    outer,
                    super::nodes::child_key(path),
                    depth,
                    until,
                    places,
                )
            };
        }
    }

    fn unknown_caller(&mut self) -> &'static Path {
        self.nodes.child(Path::root(), Name::rayon(), None).path
    }

    /// Charges `path` from when the worker woke until it runs out of jobs, or works for another.
    #[cfg(reads_stacks)]
    #[inline(always)]
    fn work_for(&mut self, path: &'static Path, owner: Option<&'static super::Record>) {
        let helpers = owner.map(|owner| &owner.job_helpers);
        let helped = self
            .team
            .help
            .as_ref()
            .map(|help| std::ptr::from_ref(help.0));
        let is_there = self.team.base.is_some_and(|base| base.node.path == path);
        if is_there && helped == helpers.map(std::ptr::from_ref) {
            return;
        }
        self.leave_base();
        let (woke, switches) = WOKE.replace((0, 0));
        let since = match self.record.switches.get() {
            0 => woke.max(registry::started()),
            now if now == switches && woke > registry::started() => woke,
            _ => clock::now(),
        };
        let depth = std::mem::replace(&mut self.stack.depth, 0);
        self.team.base = self
            .stack
            .open_at(self.nodes.at(path), Entry::Context, since);
        self.stack.depth = depth;
        self.team.help = helpers.map(Help::new);
    }

    /// Returns the tick, and a sign by which any transition in between will show.
    fn block(&mut self, is_for_jobs: bool, is_a_yield: bool) -> Option<(u64, u64)> {
        let is_worker = self.record.is_worker;
        if is_a_yield && !is_worker {
            return None;
        }
        if self.open_at().is_none() {
            HAS_IDLED.set(true);
            if is_worker {
                self.leave_base();
                self.team.help = None;
            }
            return None;
        }
        let now = clock::now();
        self.record
            .is_blocked_on_jobs
            .set((is_for_jobs || is_worker).into());
        self.record.blocked_since.set(now);
        Some((now, self.record.charged().time.state()))
    }

    /// Returns the count of switches, if the recorder is in use.
    fn wake(&mut self, blocked: Option<(u64, u64)>, now: u64) -> Option<u64> {
        if !self.is_in(registry::session()) {
            return None;
        }
        let (waited, charged) = (self.record.waiting(now), self.record.charged());
        self.record.blocked_since.set(0);
        let path = self.record.position.get().path;
        match blocked {
            // A signal handler's region would have changed the state.
            Some((since, state))
                if waited > 0 && state == charged.time.state() && !path.is_wait() =>
            {
                let wait = self.nodes.child(path, Name::wait(), None);
                let frame = self.stack.open_at(wait, Entry::Context, since);
                frame.map(|frame| self.stack.leave(frame, Exit::Context));
            }
            None if self.open_at().is_none() => {
                if let Some(start) = self.start().filter(|start| start.path() != path) {
                    self.continue_at(start.path());
                }
            }
            _ => {}
        }
        Some(self.record.switches.get())
    }
}
