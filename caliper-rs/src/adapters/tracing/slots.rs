//! The subscriber's open spans. An id holds a slot's number, and how often that has been used.
//!
//! A thread tries the slots that it last freed, and else some at random. If all of those are taken,
//! the table grows by a block of twice the size.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use tracing::Metadata;
use tracing::span::Id;

use super::span::{Span, Start};
use crate::os::reentry::while_inside;
use crate::recorder::OptionalLink;

/// The block with the index `n` holds the numbers from 2^n up to twice that.
const FIRST_BLOCK: u32 = 8;
const TRIES: u32 = 16;
/// The low half of a slot's state is 0 while it is free, and else one more than the span's handles.
const ONE_HANDLE: u32 = 2;
const ONE_USE: u64 = 1 << 32;

thread_local! {
    /// A slot that is likely to be free, which names the next such one.
    static LIKELY: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Slots([OnceLock<Box<[Slot]>>; u32::BITS as usize]);

#[repr(align(64))]
pub struct Slot {
    state: AtomicU64,
    next_likely: AtomicU32,
    pub metadata: OptionalLink<Metadata<'static>>,
    pub span: Span,
}

impl Slots {
    #[inline(always)]
    pub fn insert(&self, metadata: &'static Metadata<'static>, start: Start) -> Option<Id> {
        let (id, slot) = self.take(LIKELY.get()).or_else(|| self.search())?;
        LIKELY.set(slot.next_likely.load(Relaxed));
        slot.metadata.set(Some(metadata));
        slot.span.reset(start);
        Some(Id::from_u64(id))
    }

    /// `None` for an id that is closed, or not ours.
    #[inline(always)]
    pub fn get(&self, id: &Id) -> Option<&Slot> {
        let slot = self.at(id.into_u64() as u32)?;
        let state = slot.state.load(Relaxed);
        (state / ONE_USE == id.into_u64() / ONE_USE && state as u32 >= ONE_HANDLE).then_some(slot)
    }

    #[inline]
    pub fn add_handle(&self, id: &Id) {
        self.get(id)
            .inspect(|slot| _ = slot.state.fetch_add(1, Relaxed));
    }

    /// Returns whether it was the last.
    #[inline(always)]
    pub fn drop_handle(&self, id: &Id) -> bool {
        // Nobody can copy the only handle meanwhile, which spares a locked instruction.
        let is_last = |slot: &&Slot| {
            slot.state.load(Acquire) as u32 == ONE_HANDLE
                || slot.state.fetch_sub(1, AcqRel) as u32 == ONE_HANDLE
        };
        let Some(slot) = self.get(id).filter(is_last) else {
            return false;
        };
        slot.span.finish();
        slot.next_likely
            .store(LIKELY.replace(id.into_u64() as u32), Relaxed);
        slot.state.store(id.into_u64() / ONE_USE * ONE_USE, Release);
        true
    }

    #[inline(always)]
    fn at(&self, number: u32) -> Option<&Slot> {
        let block = number.checked_ilog2()?;
        self.0[block as usize]
            .get()?
            .get((number ^ 1 << block) as usize)
    }

    #[inline(always)]
    fn take(&self, number: u32) -> Option<(u64, &Slot)> {
        let slot = self.at(number)?;
        let free = slot.state.load(Relaxed) / ONE_USE * ONE_USE;
        let uses = free.wrapping_add(ONE_USE);
        let taken =
            slot.state
                .compare_exchange(free, uses | u64::from(ONE_HANDLE), Acquire, Relaxed);
        taken.is_ok().then_some((uses | u64::from(number), slot))
    }

    #[inline(never)]
    fn search(&self) -> Option<(u64, &Slot)> {
        let (blocks, mut random) = (self.0.iter().zip(0..u32::BITS), crate::os::clock::now());
        let largest = blocks.clone().rfind(|(block, _)| block.get().is_some());
        for (block, bits) in blocks.skip(largest.map_or(FIRST_BLOCK, |it| it.1) as usize) {
            block
                .get_or_init(|| while_inside(|| (0..1_u32 << bits).map(|_| Slot::new()).collect()));
            for _ in 0..TRIES {
                random = (random ^ random >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                if let Some(found) = self.take(1 << bits | (random >> (u64::BITS - bits)) as u32) {
                    return Some(found);
                }
            }
        }
        None
    }
}

impl Slot {
    fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            next_likely: AtomicU32::new(0),
            metadata: OptionalLink::none(),
            span: Span::new(),
        }
    }
}
