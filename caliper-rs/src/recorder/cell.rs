//! Values with one writer and any number of readers. Only adding to a list needs a read-modify-write.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::EARLIEST_TICK;
use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicPtr, AtomicU64};

pub struct Counter(AtomicU64);

impl Counter {
    pub fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// Ticks summed over intervals. Starting subtracts the time and stopping adds it, so one load
/// tells a reader both the sum and whether an interval is open: then the value is negative.
pub struct Stopwatch(Counter);

const READ_TRIES: usize = 3;

impl Stopwatch {
    pub fn new() -> Self {
        Self(Counter::new(0))
    }

    #[inline(always)]
    pub fn start(&self, now: u64) {
        self.0.add(now.wrapping_neg());
    }

    #[inline(always)]
    pub fn stop(&self, now: u64) {
        self.0.add(now);
    }

    /// It changes with every start and stop.
    pub fn state(&self) -> u64 {
        self.0.get()
    }

    pub fn reset(&self) {
        self.0.set(0);
    }

    /// The sum, with the open interval. It is never too large, and it is exact unless the owner
    /// starts the watch anew during every try.
    pub fn read(&self, clock: impl Fn() -> u64) -> u64 {
        let is_running = |value: i64| value <= -(EARLIEST_TICK as i64);
        let (mut value, mut now) = (self.0.get() as i64, 0);
        for _ in 0..READ_TRIES {
            if !is_running(value) {
                break;
            }
            now = clock() as i64;
            if std::mem::replace(&mut value, self.0.get() as i64) == value {
                break;
            }
        }
        (if is_running(value) {
            value + now
        } else {
            value
        })
        .max(0) as u64
    }
}

/// A reference that can be replaced while others read it.
pub struct Link<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Link<T> {
    pub fn new(target: &'static T) -> Self {
        Self(
            AtomicPtr::new(std::ptr::from_ref(target).cast_mut()),
            PhantomData,
        )
    }

    /// For an item that will point to itself.
    ///
    /// # Safety
    /// `set` must be called before `get`.
    pub unsafe fn unset() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> &'static T {
        // SAFETY: the pointer always comes from a `&'static T`, and acquire pairs with the
        // release in `set`, so the target's initialisation is visible.
        unsafe { &*self.0.load(Acquire) }
    }

    #[inline(always)]
    pub fn set(&self, target: &'static T) {
        self.0.store(std::ptr::from_ref(target).cast_mut(), Release);
    }
}

/// A [`Link`] that may be empty.
pub struct OptionalLink<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> OptionalLink<T> {
    pub fn none() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: as for `Link`, or null.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub fn set(&self, target: Option<&'static T>) {
        let pointer = target.map_or(std::ptr::null(), std::ptr::from_ref);
        self.0.store(pointer.cast_mut(), Release);
    }
}

/// Items that never move or go away.
pub struct List<T: 'static>(AtomicPtr<Entry<T>>, PhantomData<&'static T>);

pub struct Entry<T: 'static> {
    pub item: T,
    next: List<T>,
}

impl<T> List<T> {
    pub fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    pub fn push(&self, item: T) -> &'static T {
        let next = Self::new();
        self.put_back(Box::leak(Box::new(Entry { item, next })))
    }

    /// Adds an entry that is in no list.
    pub fn put_back(&self, entry: &'static Entry<T>) -> &'static T {
        let _ = self.0.fetch_update(Release, Acquire, |head| {
            entry.next.0.store(head, Release);
            Some(std::ptr::from_ref(entry).cast_mut())
        });
        &entry.item
    }

    /// Takes the newest entry out. Nothing may change the list meanwhile.
    pub fn pop(&self) -> Option<&'static Entry<T>> {
        let entry = self.head()?;
        self.0.store(entry.next.0.load(Acquire), Release);
        Some(entry)
    }

    /// Newest first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.head(), |entry| entry.next.head()).map(|entry| &entry.item)
    }

    #[inline]
    fn head(&self) -> Option<&'static Entry<T>> {
        // SAFETY: the pointer is null or a leaked entry, published with release in `put_back`.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}
