//! For whom a rayon worker runs a job that no wrapper carries. rayon has no hook for each job.
//!
//! A job, or the scope that it was spawned in, lies on the stack of the thread that made it, and
//! that thread does not return before the job is done. So the job belongs to the innermost region
//! above it on that stack, or else to the job that was running there, and so on.
#![allow(unsafe_code)]

mod machine_code;
mod open_frames;
mod scopes;
pub mod trail;
mod walk;

use super::known_threads::{self, KnownThread};
use super::{Path, Record};
use crate::os::clock;
use scopes::Scopes;
pub use walk::Walker;
use walk::{Found, Running};

/// An owner is looked up again after this many ticks. In less time, no thread can finish a job,
/// find another, and have one stolen from the same address.
const FRESH_TICKS: u64 = 8192;
const MAX_OWNERS: usize = 256;
/// With no more frames than this between a region and its child, no stolen job can reach the child
/// at the same distance: stealing adds three frames to those of the loop.
const DIRECT_FRAMES: usize = 4;

#[derive(Clone, Copy)]
pub struct Owner {
    pub path: &'static Path,
    /// Of the thread that has the path open.
    pub record: Option<&'static Record>,
}

pub struct Jobs {
    walker: Walker,
    scopes: Option<Scopes>,
    thread: &'static KnownThread,
    /// The job's addresses, the tick of the lookup, and its result.
    latest: Option<([u64; 2], u64, Option<Owner>)>,
}

/// What the calling thread does at this point of its stack.
pub enum Work {
    /// It goes on with its innermost frame. Only a direct call can be known again by its distance.
    Its {
        is_direct: bool,
    },
    /// `None` if the owner cannot be known.
    Job(Option<Owner>),
    Unknown,
}

impl Jobs {
    /// For the calling thread.
    pub fn new() -> Option<Self> {
        Some(Self {
            thread: known_threads::this().filter(|thread| thread.is_readable())?,
            walker: Walker::new()?,
            scopes: Scopes::of_this_pool(),
            latest: None,
        })
    }

    /// `depth` is that of the program's function, and `open_at` that of the innermost frame.
    #[inline(always)]
    pub fn work(&mut self, site: u32, depth: u64, open_at: Option<u64>, session: u64) -> Work {
        let found = self.walker.own_job(site, self.thread.stack());
        let addresses = match (found, self.innermost(found)) {
            (_, Some(job)) if open_at.is_none_or(|open_at| job.depth < open_at) => job.addresses,
            (Found::Unknown, _) => return Work::Unknown,
            _ => {
                let frames = self.walker.frames_within(depth..open_at.unwrap_or(0));
                return Work::Its {
                    is_direct: frames <= DIRECT_FRAMES,
                };
            }
        };
        let now = clock::now();
        match self.latest {
            Some((same, then, owner))
                if same == addresses && now.wrapping_sub(then) < FRESH_TICKS =>
            {
                Work::Job(owner)
            }
            _ => {
                let owner = self.owner(addresses, session);
                self.latest = Some((addresses, clock::now(), owner));
                Work::Job(owner)
            }
        }
    }

    /// After [`Self::work`] has found a job: the tick until which its owner holds, and the places on
    /// the stack above `depth` that show the thread to be in that job still.
    #[inline]
    pub fn trail(&self, depth: u64) -> Option<(u64, impl Iterator<Item = u64>)> {
        Some((
            self.latest?.1 + FRESH_TICKS,
            self.walker.places_above(depth)?,
        ))
    }

    #[inline(never)]
    fn owner(&mut self, mut addresses: [u64; 2], session: u64) -> Option<Owner> {
        for _ in 0..MAX_OWNERS {
            let (address, thread) = self.made_at(addresses)?;
            let record = thread.record().filter(|it| it.session.get() == session);
            if let Some(outsider) = record.filter(|it| !it.is_worker) {
                let path = outsider.position.get().path.without_wait();
                return Some(Owner { path, record });
            }
            let around = match thread.is_readable() {
                // SAFETY: the thread lives, since its job is running.
                true => unsafe { self.walker.job_around(address, thread.stack()) },
                false => Found::NoJob,
            };
            let frame = record.and_then(|record| record.frame_above(address));
            match (frame, self.innermost(around)) {
                _ if around == Found::Unknown => return None,
                (_, Some(outer)) if frame.is_none_or(|(depth, _)| outer.depth < depth) => {
                    addresses = outer.addresses
                }
                (Some((_, path)), _) => {
                    return Some(Owner {
                        path: path.without_wait(),
                        record,
                    });
                }
                (None, _) => {
                    return Some(Owner {
                        path: thread.inherited(session),
                        record,
                    });
                }
            }
        }
        None
    }

    /// A call that may be a popped job is one if it has a scope.
    #[inline(always)]
    fn innermost(&self, found: Found) -> Option<Running> {
        let Found::Job { job, popped } = found else {
            return None;
        };
        let has_scope = |it: &Running| {
            let is_on_the_heap = known_threads::holding(it.addresses[0]).is_none();
            is_on_the_heap
                && self
                    .scopes
                    .is_some_and(|scopes| scopes.of(it.addresses[0]).is_some())
        };
        popped.filter(has_scope).or(Some(job))
    }

    /// The job's address on a stack, or its scope's.
    fn made_at(&self, addresses: [u64; 2]) -> Option<(u64, &'static KnownThread)> {
        match addresses.map(known_threads::holding) {
            // The register or the slot has been reused, and nothing tells which.
            [Some(_), Some(_)] if addresses[0] != addresses[1] => None,
            [Some(thread), _] => Some((addresses[0], thread)),
            [_, Some(thread)] => Some((addresses[1], thread)),
            [None, None] => addresses.into_iter().find_map(|job| self.scopes?.of(job)),
        }
    }
}
