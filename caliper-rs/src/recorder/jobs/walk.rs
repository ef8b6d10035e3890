//! Finds the rayon job that a place on a stack belongs to, and remembers the way there.
//!
//! rayon starts every job from one function of its scheduler. It calls the job's own function with
//! the job's address, which that function keeps until the job is done.
#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use foldhash::HashMap;

use super::machine_code::{argument_addresses, callee, refers_to};
use crate::os::unwind::{self, Frame, Layout, RBP, word_at};

const REMEMBERED_WALKS: usize = 256;
/// How far from a job the ends of the frame that holds it may lie.
const LARGEST_FRAME: u64 = 16 << 10;
/// How far beyond a return address that fits a better one is looked for.
const RIVAL_BYTES: u64 = 1 << 10;
/// rayon is linked into the same binary as we are, so its code is no further from ours than this.
const LARGEST_BINARY: u64 = 1 << 30;
const SMALLEST_ADDRESS: u64 = 1 << 16;

/// A job that is running on some thread.
#[derive(Clone, Copy, PartialEq)]
pub struct Running {
    /// That of its caller. Whatever the job calls lies deeper.
    pub depth: u64,
    /// One of these is its address. Within a [`Walk`], they are where to read that.
    pub addresses: [u64; 2],
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Found {
    Job {
        job: Running,
        /// While `join` looks for its second half, it runs the spawned jobs that it finds. This is
        /// the nearest call that may be such a one.
        popped: Option<Running>,
    },
    /// The walk reached the start of the thread.
    NoJob,
    #[default]
    Unknown,
}

impl Found {
    #[inline(always)]
    fn with_addresses(self) -> Self {
        let read = |it: Running| Running {
            // SAFETY: the walk has checked that they lie on the stack that it climbed.
            addresses: (it.addresses).map(|at| if at == 0 { 0 } else { unsafe { word_at(at) } }),
            ..it
        };
        match self {
            Self::Job { job, popped } => Self::Job {
                job: read(job),
                popped: popped.map(read),
            },
            other => other,
        }
    }
}

/// Equal return addresses at equal places mean equal frames, so a walk can be checked without tables.
#[derive(Default)]
struct Walk {
    /// All of it can be read.
    stack: Range<u64>,
    return_addresses: Vec<(u64, u64)>,
    found: Found,
}

pub struct Walker {
    scheduler: u64,
    layouts: HashMap<u64, Layout>,
    bodies: HashMap<u64, Option<Layout>>,
    references: HashMap<(u64, u64, bool), bool>,
    walks: Box<[Walk]>,
    latest: usize,
}

impl Walker {
    /// `None` if the scheduler cannot be told on a stack, as without unwind tables.
    pub fn new() -> Option<Self> {
        static SCHEDULER: OnceLock<Option<u64>> = OnceLock::new();
        SCHEDULER.get_or_init(find_scheduler).map(Self::looking_for)
    }

    fn looking_for(scheduler: u64) -> Self {
        Self {
            scheduler,
            layouts: HashMap::default(),
            bodies: HashMap::default(),
            references: HashMap::default(),
            latest: 0,
            walks: (0..REMEMBERED_WALKS).map(|_| Walk::default()).collect(),
        }
    }

    /// The job that this thread is in. Its address may lie in this very frame. `site`
    /// tells callers at one depth apart, for speed alone.
    #[inline(never)]
    pub fn own_job(&mut self, site: u32, stack: Range<u64>) -> Found {
        let mut registers = [0; 6];
        let frame = unwind::here(&mut registers);
        if !stack.contains(&frame.stack_pointer) {
            return Found::Unknown;
        }
        let rest = frame.stack_pointer..stack.end;
        self.latest = slot(site, &rest);
        let found = self.remembered(site, &rest).unwrap_or_else(|mut walk| {
            self.climb(frame, &mut walk, false);
            self.remember(site, walk)
        });
        found.with_addresses()
    }

    /// Of those that the latest [`own_job`](Self::own_job) passed.
    pub fn frames_within(&self, depths: Range<u64>) -> usize {
        let calls = self.walks[self.latest].return_addresses.iter();
        calls.filter(|call| depths.contains(&call.0)).count()
    }

    /// Those that the latest [`own_job`](Self::own_job) has read. `None` unless they suffice.
    #[inline]
    pub fn places_above(&self, depth: u64) -> Option<impl Iterator<Item = u64>> {
        let walk = &self.walks[self.latest];
        let Found::Job { job, popped: None } = walk.found else {
            return None;
        };
        let of_job = job.addresses.into_iter().filter(|&at| at != 0);
        let calls = walk
            .return_addresses
            .iter()
            .map(|call| call.0)
            .filter(move |&at| at >= depth);
        of_job
            .clone()
            .all(|at| at >= depth)
            .then(|| of_job.chain(calls))
    }

    /// The job that was running where a job, or a scope, was made.
    ///
    /// The frame that holds it lies between two return addresses. Earlier calls have left others in
    /// its padding, so the one is taken from which the calls lead best to the thread's start.
    ///
    /// # Safety
    /// `address` lies in `stack`, which is that of a live thread.
    pub unsafe fn job_around(&mut self, address: u64, stack: Range<u64>) -> Found {
        let rest = address..stack.end;
        let mut best = match self.remembered(0, &rest) {
            Ok(found) => return found.with_addresses(),
            Err(empty) => empty,
        };
        let (ours, mut rank) = (Self::new as *const () as u64, (usize::MAX, Reverse(0)));
        // The one below tells the frame's function for sure, but is missing until that makes a call.
        for direction in [-8, 8] {
            let mut reach = if rank.0 == 0 { 0 } else { LARGEST_FRAME };
            for at in (1..).map(|step| address.wrapping_add_signed(direction * step)) {
                if at.abs_diff(address) > reach || !stack.contains(&at) {
                    break;
                }
                // SAFETY: it lies in `stack`.
                let resume =
                    Some(unsafe { word_at(at) }).filter(|it| it.abs_diff(ours) < LARGEST_BINARY);
                let Some((walk, doubts)) =
                    resume.and_then(|it| self.climb_from_beside(at, it, &rest))
                else {
                    continue;
                };
                // The more frames, the less likely that all of them are left-overs.
                let rival = (doubts, Reverse(walk.return_addresses.len()));
                if rival < rank {
                    (best, rank) = (walk, rival);
                    reach = reach.min(at.abs_diff(address) + RIVAL_BYTES);
                } else if rival == rank && walk.found != best.found {
                    best = Walk::over(&rest, Vec::new());
                }
            }
        }
        self.remember(0, best).with_addresses()
    }

    /// The depth of the nearest function that has called through a vtable.
    #[cfg(feature = "tracing")]
    #[inline(never)]
    pub fn depth_of_dynamic_call() -> Option<u64> {
        let (mut walker, walk) = Self::own_callers();
        let mut pairs = walk.return_addresses.windows(2).map(|it| (it[0].1, it[1]));
        // A helper may have jumped through the vtable, and left no frame.
        let is_dynamic = |&(inner, (_, resume)): &(u64, (u64, u64))| {
            let called = walker.layout(resume).and_then(|it| callee(&it, resume));
            called != walker.layout(inner).map(|it| it.function)
        };
        pairs.find(is_dynamic).map(|(_, (at, _))| at + 8)
    }

    #[inline(always)]
    fn own_callers() -> (Self, Walk) {
        let (mut walker, mut registers) = (Self::looking_for(0), [0; 6]);
        let stack = crate::os::threads::stack_range().unwrap_or_default();
        let mut walk = Walk::over(&stack, Vec::new());
        walker.climb(unwind::here(&mut registers), &mut walk, false);
        (walker, walk)
    }

    /// Or else an empty walk, with the memory of the one that it will replace.
    #[inline(always)]
    fn remembered(&mut self, site: u32, stack: &Range<u64>) -> Result<Found, Walk> {
        let known = &mut self.walks[slot(site, stack)];
        // SAFETY: the places lie in `stack`, since it is that of the remembered walk.
        let is_unchanged = |&(at, value): &(u64, u64)| unsafe { word_at(at) } == value;
        let trail = &mut known.return_addresses;
        if known.stack == *stack && !trail.is_empty() && trail.iter().all(is_unchanged) {
            return Ok(known.found);
        }
        trail.clear();
        Err(Walk::over(stack, std::mem::take(trail)))
    }

    fn remember(&mut self, site: u32, walk: Walk) -> Found {
        let (found, slot) = (walk.found, slot(site, &walk.stack));
        self.walks[slot] = walk;
        found
    }

    /// Fills in the walk up to the first job. If it climbs on `to_the_end`, it also counts the
    /// calls that cannot have led to the frame below them.
    #[cold]
    fn climb(&mut self, mut frame: Frame, walk: &mut Walk, to_the_end: bool) -> Option<usize> {
        let stack = walk.stack.clone();
        // SAFETY: each address lies in the stack.
        let read = |at: u64| stack.contains(&at).then(|| unsafe { word_at(at) });
        let (mut layout, mut doubts, mut popped) = (self.layout(frame.resume)?, 0, None);
        while to_the_end || walk.found == Found::Unknown {
            let above = match read(frame.saved_at[RBP]).filter(|_| layout.has_frame_pointer) {
                Some(frame_pointer) => frame_pointer.checked_add(layout.bytes)?,
                // The scheduler's callers realign their stacks, and the calls have led far enough.
                None if layout.has_frame_pointer && walk.found != Found::Unknown => break,
                None => frame.stack_pointer + layout.size(),
            };
            if above <= frame.stack_pointer {
                return None;
            }
            if above > stack.end {
                if walk.found == Found::Unknown {
                    walk.found = Found::NoJob;
                }
                // Only the thread's first function has its frame exactly there.
                return (frame.stack_pointer == stack.end).then_some(doubts);
            }
            let caller = layout.caller(above, read(above - 8)?, frame.saved_at);
            let callers = self.layout(caller.resume);
            if walk.found == Found::Unknown {
                walk.return_addresses.push((above - 8, caller.resume));
                let running = || Running {
                    depth: above,
                    addresses: argument_addresses(&layout, &frame, &caller)
                        .map(|at| if stack.contains(&at) { at } else { 0 }),
                };
                if callers?.function == self.scheduler {
                    // The scheduler calls a job through a pointer, and its helpers by name.
                    doubts += usize::from(
                        to_the_end && self.refers_to(self.scheduler, layout.function, true),
                    );
                    walk.found = Found::Job {
                        job: running(),
                        popped,
                    };
                } else if popped.is_none() && self.may_run_jobs(&callers?, caller.resume) {
                    popped = Some(running());
                }
            }
            doubts += usize::from(to_the_end && !self.may_call(caller.resume, layout.function));
            (frame, layout) = (caller, callers?);
        }
        Some(doubts)
    }

    /// Takes it that the frame next to the return address `resume`, at `at`, holds the start of `rest`.
    fn climb_from_beside(
        &mut self,
        at: u64,
        resume: u64,
        rest: &Range<u64>,
    ) -> Option<(Walk, usize)> {
        let calling = self.layout(resume)?;
        let (layout, above) = match at < rest.start {
            true => (calling, at + 8 + calling.size()),
            false => (self.body(callee(&calling, resume)?)?, at + 8),
        };
        if above < rest.start + 8 || above > rest.end || above - rest.start > layout.size() {
            return None;
        }
        // SAFETY: it lies in `rest`.
        let caller = layout.caller(above, unsafe { word_at(above - 8) }, [0; 6]);
        let callers = self
            .layout(caller.resume)
            .filter(|it| it.function != self.scheduler)?;
        let is_sure = at < rest.start
            && callee(&callers, caller.resume).is_some()
            && self.may_call(caller.resume, layout.function);
        let mut walk = Walk::over(rest, vec![(above - 8, caller.resume)]);
        let doubts = self.climb(caller, &mut walk, true)?;
        Some((walk, doubts + usize::from(!is_sure)))
    }

    /// Whether the call that returns to `resume` can lead to `function` with no frame between.
    fn may_call(&mut self, resume: u64, function: u64) -> bool {
        let called = self.layout(resume).and_then(|it| callee(&it, resume));
        called.is_none_or(|called| called == function || self.refers_to(called, function, false))
    }

    /// Whether this is a call through a pointer in `join`, or in an unoptimised copy of the scheduler.
    fn may_run_jobs(&mut self, calling: &Layout, resume: u64) -> bool {
        callee(calling, resume).is_none()
            && self.body(self.scheduler).is_some_and(|it| {
                it.code() == calling.code() || self.refers_to(calling.function, it.function, true)
            })
    }

    fn refers_to(&mut self, caller: u64, function: u64, is_a_call: bool) -> bool {
        let body = self.body(caller);
        let refers = || body.is_some_and(|it| refers_to(&it, function, is_a_call));
        *self
            .references
            .entry((caller, function, is_a_call))
            .or_insert_with(refers)
    }

    fn body(&mut self, function: u64) -> Option<Layout> {
        *self
            .bodies
            .entry(function)
            .or_insert_with(|| Layout::of_function(function))
    }

    /// Only code is remembered, since there is no bound on other words.
    fn layout(&mut self, resume: u64) -> Option<Layout> {
        if !self.layouts.contains_key(&resume) && resume > SMALLEST_ADDRESS {
            self.layouts.insert(resume, Layout::at(resume)?);
        }
        self.layouts.get(&resume).copied()
    }
}

impl Walk {
    fn over(stack: &Range<u64>, return_addresses: Vec<(u64, u64)>) -> Self {
        Self {
            stack: stack.clone(),
            return_addresses,
            found: Found::Unknown,
        }
    }
}

#[inline(always)]
fn slot(site: u32, stack: &Range<u64>) -> usize {
    let hash = (stack.start ^ u64::from(site) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (hash >> 56) as usize % REMEMBERED_WALKS
}

/// Runs two unlike jobs on a pool of our own. The scheduler is the innermost function that both
/// have on their stacks, which needs neither symbols nor a certain version of rayon.
fn find_scheduler() -> Option<u64> {
    #[inline(never)]
    fn send_callers(to: &Sender<Vec<u64>>) {
        let (mut walker, walk) = Walker::own_callers();
        let resumes = walk.return_addresses.iter().map(|call| call.1);
        let functions = resumes.filter_map(|resume| Some(walker.layout(resume)?.function));
        let _ = to.send(functions.collect());
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        // Its allocations would ask for the scheduler too.
        .start_handler(|_| std::mem::forget(crate::os::reentry::Inside::new()))
        .build()
        .ok()?;
    let (first, callers) = channel();
    let second = (first.clone(), std::hint::black_box([0_u8; 64]));
    pool.spawn(move || send_callers(&first));
    pool.spawn(move || send_callers(&std::hint::black_box(second).0));
    let next = || callers.recv_timeout(Duration::from_secs(10)).ok();
    let (first, second) = (next()?, next()?);
    let shared = first.iter().rev().zip(second.iter().rev());
    shared
        .take_while(|(a, b)| a == b)
        .last()
        .map(|(&function, _)| function)
}
