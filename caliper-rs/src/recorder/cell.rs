//! Values with one writer and any number of readers. None needs a read-modify-write.
#![allow(unsafe_code)]

use std::marker::PhantomData;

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

/// A reference that can be replaced while others read it.
pub struct Link<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Link<T> {
    pub fn new(target: &'static T) -> Self {
        Self(
            AtomicPtr::new(std::ptr::from_ref(target).cast_mut()),
            PhantomData,
        )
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

/// Items that never move or go away. Calls to `push` must not overlap; reading is always safe.
pub struct List<T: 'static>(AtomicPtr<Entry<T>>, PhantomData<&'static T>);

struct Entry<T: 'static> {
    item: T,
    next: Option<&'static Entry<T>>,
}

impl<T> List<T> {
    pub fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    pub fn push(&self, item: T) -> &'static T {
        let entry: &'static Entry<T> = Box::leak(Box::new(Entry {
            item,
            next: self.head(),
        }));
        self.0.store(std::ptr::from_ref(entry).cast_mut(), Release);
        &entry.item
    }

    /// Newest first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.head(), |entry| entry.next).map(|entry| &entry.item)
    }

    #[inline]
    fn head(&self) -> Option<&'static Entry<T>> {
        // SAFETY: the pointer is null or a leaked entry, published with release in `push`.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}
