//! Which path allocated how much, and what it held at the peak and at the end.
//!
//! A block carries a *claim*, which leads to the account of the thread and path that made it.

mod account;
mod book;
mod course;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use caliper_data::launch::hooks::SKIP;
use caliper_data::unit::Unit;

use super::sites;
use crate::os::reentry::{MOVING, thread_state};
use crate::recorder::{Totals, registry, whereabouts};
use account::Account;

pub use course::{Course, LOOK_INTERVAL};

/// A claim is the account's address, with the weight above it.
const ADDRESS_BITS: u32 = 48;
/// A weight is so many bytes.
const WEIGHT_BYTES: u64 = 64;

/// The session that follows blocks, or a number that none has.
static SESSION: AtomicU32 = AtomicU32::new(u32::MAX);
/// Whether the program's global allocator is wrapped.
static IS_WRAPPED: AtomicBool = AtomicBool::new(false);

pub fn is_wrapped() -> bool {
    IS_WRAPPED.load(Relaxed)
}

#[inline(always)]
pub fn note_wrapper() {
    if !is_wrapped() {
        IS_WRAPPED.store(true, Relaxed);
    }
}

/// Once the recorder has started.
pub fn start() {
    // Later it would be done inside an allocation, for which rayon may hold a lock.
    #[cfg(reads_stacks)]
    if !crate::os::process::is_guest() {
        crate::recorder::jobs::Walker::new();
    }
    account::forget_all();
    course::restart();
    SESSION.store(registry::session(), Relaxed);
}

/// 0 for a block that counts as itself. While sampling, the block's stack has to be unwound, so most
/// small ones are skipped and the others stand for them.
#[inline(always)]
pub extern "C" fn weigh(bytes: usize) -> u16 {
    if SESSION.load(Relaxed) != registry::session() || thread_state() >= MOVING {
        SKIP
    } else if sites::are_wanted() {
        book::pick(bytes as u64)
    } else {
        0
    }
}

#[inline(always)]
pub extern "C" fn claim(bytes: usize, weight: u16) -> u64 {
    let mut path = whereabouts::path();
    if sites::are_wanted() {
        path = sites::below(path, false, || true);
    }
    let Some(account) = book::account(path, SESSION.load(Relaxed)) else {
        return 0;
    };
    let stands_for = stands_for(bytes, weight);
    account.allocate(stands_for, bytes as u64);
    book::drift(stands_for as i64);
    std::ptr::from_ref(account).expose_provenance() as u64 | u64::from(weight) << ADDRESS_BITS
}

/// # Safety
/// The claim is 0, or what [`claim`] returned for so many bytes.
#[inline(always)]
#[allow(unsafe_code)]
pub unsafe extern "C" fn release(claim: u64, bytes: usize) {
    let account =
        std::ptr::with_exposed_provenance::<Account>((claim % (1 << ADDRESS_BITS)) as usize);
    // SAFETY: by the contract, and accounts are never freed.
    let account = unsafe { account.as_ref() };
    if let Some(account) = account.filter(|it| it.session == registry::session()) {
        let bytes = stands_for(bytes, (claim >> ADDRESS_BITS) as u16);
        account.free(bytes, book::is_ours(account));
        book::drift(-(bytes as i64));
    }
}

#[inline(always)]
fn stands_for(bytes: usize, weight: u16) -> u64 {
    match weight {
        0 => bytes as u64,
        weight => u64::from(weight) * WEIGHT_BYTES,
    }
}

/// Returns what the reader must know of the figures.
pub fn add_to(totals: &mut Totals) -> Option<String> {
    account::add_all_to(totals);
    (sites::are_wanted() && book::HAS_SKIPPED.load(Relaxed)).then(|| {
        // The same on all ranks, so that it is said once.
        let step = (book::MAX_WEIGHT * WEIGHT_BYTES) as f64;
        let [half, example, margin] = [step / 2.0, 1e7, 2.0 * (1e7 * step).sqrt()].map(|it| Unit::Bytes.show(it));
        format!(
            "small blocks of the heap were sampled: those under {half}. Their sums are estimates; for \
             example, a sum of {example} is within {margin} in 95 of 100 runs"
        )
    })
}
