//! A ring's memory. It is apart from the ring's positions so that loom can stand in for it.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;

pub const RING_BYTES: usize = 1 << 19;

/// Positions wrap, but one call must stay short of the end.
pub struct RingBytes(UnsafeCell<[u8; RING_BYTES]>);

impl RingBytes {
    /// # Safety
    /// The bytes fit before the end, and no other thread uses them.
    #[inline(always)]
    pub unsafe fn write<const N: usize>(&self, position: usize, bytes: [u8; N]) {
        // SAFETY: the caller's promise.
        unsafe { self.at(position).cast::<[u8; N]>().write(bytes) };
    }

    /// # Safety
    /// The bytes lie before the end, and no other thread writes them.
    pub unsafe fn append_to(&self, out: &mut Vec<u8>, position: usize, length: usize) {
        // SAFETY: the caller's promise.
        out.extend_from_slice(unsafe { std::slice::from_raw_parts(self.at(position), length) });
    }

    #[inline(always)]
    fn at(&self, position: usize) -> *mut u8 {
        (self.0.get().cast::<u8>()).wrapping_add(position % RING_BYTES)
    }
}
