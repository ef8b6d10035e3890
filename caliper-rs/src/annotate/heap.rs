//! The wrapper of a program's global allocator.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use caliper_data::launch::hooks::SKIP;

use crate::collectors::heap;

/// Each block has its claim behind its own bytes.
const CLAIM_BYTES: usize = if cfg!(feature = "off") {
    0
} else {
    size_of::<u64>()
};

/// Wraps any global allocator, and gives every profile the columns `allocations`,
/// `allocated bytes`, `bytes at peak` and `bytes at exit`.
///
/// A block belongs to the region that allocated it, whichever thread frees it. Each grows by 8 bytes.
///
/// ```standalone_crate
/// #[global_allocator]
/// static HEAP: caliper::Heap = caliper::Heap::new(std::alloc::System);
///
/// fn main() -> Result<(), caliper::Error> {
///     let session = caliper::Session::start(caliper::Config::new())?;
///     let cells = { caliper::scope!("mesh"); vec![0_u8; 1000] };
///     let profile = session.finish()?;
///     assert_eq!(profile.find(&["mesh"]).unwrap().metric("bytes at exit"), Some(1000.0));
///     Ok(())
/// }
/// ```
#[derive(Debug, Default)]
pub struct Heap<A = System>(A);

impl<A> Heap<A> {
    /// ```
    /// static HEAP: caliper::Heap = caliper::Heap::new(std::alloc::System);
    /// ```
    pub const fn new(allocator: A) -> Self {
        Self(allocator)
    }
}

/// `allocate` gets the layout with room for the claim.
///
/// # Safety
/// It returns null, or a block of that layout.
#[inline(always)]
unsafe fn claimed(bytes: usize, align: usize, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    let layout = Layout::from_size_align(bytes + CLAIM_BYTES, align);
    let block = layout.map_or(std::ptr::null_mut(), allocate);
    if CLAIM_BYTES != 0 && !block.is_null() {
        // SAFETY: by the contract.
        unsafe { block.add(bytes).cast::<u64>().write_unaligned(claim(bytes)) };
    }
    block
}

#[inline(always)]
fn claim(bytes: usize) -> u64 {
    match heap::weigh(bytes) {
        SKIP => {
            heap::note_wrapper();
            0
        }
        weight => heap::claim(bytes, weight),
    }
}

/// The block's true layout, and what books it as freed.
///
/// # Safety
/// The block is one of [`claimed`], which was asked for this layout.
#[inline(always)]
unsafe fn opened(block: *mut u8, layout: Layout) -> (Layout, impl FnOnce()) {
    let bytes = layout.size();
    // SAFETY: by the contract, that layout was valid and the claim is there.
    unsafe {
        let claim = (CLAIM_BYTES != 0).then(|| block.add(bytes).cast::<u64>().read_unaligned());
        let release = move || {
            claim
                .into_iter()
                .for_each(|claim| heap::release(claim, bytes))
        };
        (
            Layout::from_size_align_unchecked(bytes + CLAIM_BYTES, layout.align()),
            release,
        )
    }
}

// SAFETY: every request goes to the inner allocator with the same few bytes added.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Heap<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        unsafe { claimed(layout.size(), layout.align(), |layout| self.0.alloc(layout)) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            claimed(layout.size(), layout.align(), |layout| {
                self.0.alloc_zeroed(layout)
            })
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            let (old, release) = opened(block, layout);
            claimed(bytes, layout.align(), |new| {
                let moved = self.0.realloc(block, old, new.size());
                (!moved.is_null()).then(release);
                moved
            })
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            let (layout, release) = opened(block, layout);
            release();
            self.0.dealloc(block, layout);
        }
    }
}
