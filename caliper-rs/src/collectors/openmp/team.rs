//! What the master of a parallel region and its workers tell each other.

use std::sync::Mutex;

use crate::os::reentry::lock;
use crate::recorder::intern::Path;
use crate::recorder::{Counter, Link, OptionalLink, Record};

/// The further workers of a larger team have no wait at the end of a region.
const SEATS: usize = 1024;

static SPARE: Mutex<Vec<&'static Team>> = Mutex::new(Vec::new());

/// A master uses one for region after region. It is never freed, since a worker may be late.
#[repr(C, align(128))]
pub struct Team {
    pub(super) path: Link<Path>,
    pub(super) place: Counter,
    pub(super) session: Counter,
    /// Numbers the region in a trace.
    pub(super) number: Counter,
    seats: Box<[OptionalLink<Record>]>,
}

impl Team {
    pub(super) fn take() -> &'static Self {
        let spare = lock(&SPARE).pop();
        spare.unwrap_or_else(|| {
            Box::leak(Box::new(Self {
                path: Link::new(Path::root()),
                place: Counter::new(0),
                session: Counter::new(0),
                number: Counter::new(0),
                seats: (0..SEATS).map(|_| OptionalLink::none()).collect(),
            }))
        })
    }

    pub(super) fn give_back(teams: &mut Vec<&'static Self>) {
        if !teams.is_empty() {
            lock(&SPARE).append(teams);
        }
    }

    /// False if there is no such seat. It writes only what has changed, so that the seats stay in
    /// the master's cache.
    #[inline(always)]
    pub(super) fn seat(&self, number: u32, worker: &'static Record) -> bool {
        let Some(seat) = self.seats.get(number as usize) else {
            return false;
        };
        if seat.get().is_none_or(|known| !std::ptr::eq(known, worker)) {
            seat.set(Some(worker));
        }
        true
    }

    /// Ends the waits of the workers, which do not hear of the region's end themselves.
    #[inline(always)]
    pub(super) fn release(&self, size: u32, now: u64) {
        let seats = self.seats.iter().take(size as usize).skip(1);
        (seats.filter_map(OptionalLink::get)).for_each(|worker| worker.parking.until.set(now));
    }
}
