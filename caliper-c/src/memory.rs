//! This library's memory, which is apart from the program's heap.
//!
//! One lasting block of ours on top of that heap would keep `malloc` from shrinking it. A program
//! that frees and allocates in every step would then lose its page faults, and LULESH 40% of its
//! time. There is no lock, so neither a `fork` nor a signal can find one held.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// Small blocks have a power of two of bytes, from the first to the second. Others are mapped alone.
const SMALLEST: usize = 16;
const LARGEST: usize = 16 << 10;
const CHUNK_BYTES: usize = 2 * LARGEST;
const SMALLEST_PAGE: usize = 4096;
/// A list's head holds an address, and in its other bits counts the changes. So a block that was taken
/// and came back is not mistaken for one that stayed.
const CHANGE_BITS: u32 = 64 - 48 + SMALLEST.ilog2();

#[global_allocator]
static MEMORY: Memory = Memory([const { FreeList(AtomicU64::new(0)) }; _]);

struct Memory([FreeList; LARGEST.ilog2() as usize + 1]);

/// A free block starts with the address of the next.
struct FreeList(AtomicU64);

impl FreeList {
    fn head(block: *mut u8, before: u64) -> u64 {
        let changes = before.wrapping_add(1) % (1 << CHANGE_BITS);
        ((block.expose_provenance() / SMALLEST) as u64) << CHANGE_BITS | changes
    }

    fn block(head: u64) -> *mut u8 {
        with_exposed_provenance_mut((head >> CHANGE_BITS) as usize * SMALLEST)
    }

    /// # Safety
    /// The block is part of a chunk, has this list's size, and is not in use.
    unsafe fn push(&self, block: *mut u8) {
        let _ = self.0.fetch_update(AcqRel, Relaxed, |head| {
            // SAFETY: by the contract.
            unsafe { block.cast::<*mut u8>().write_volatile(Self::block(head)) };
            Some(Self::head(block, head))
        });
    }

    fn pop(&self) -> Option<*mut u8> {
        let taken = self.0.fetch_update(AcqRel, Acquire, |head| {
            let first = Self::block(head).cast::<*mut u8>();
            // SAFETY: chunks stay mapped. If another thread has taken the block, the update fails.
            (!first.is_null()).then(|| Self::head(unsafe { first.read_volatile() }, head))
        });
        taken.ok().map(Self::block)
    }
}

impl Memory {
    /// With the size of its blocks.
    fn list(&self, layout: Layout) -> Option<(&FreeList, usize)> {
        let bytes = layout
            .size()
            .max(layout.align())
            .max(SMALLEST)
            .next_power_of_two();
        Some((self.0.get(bytes.ilog2() as usize)?, bytes))
    }
}

fn map(bytes: usize) -> Option<*mut u8> {
    let (access, kind) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
    );
    // SAFETY: a new mapping touches no other memory.
    let start = unsafe { libc::mmap(null_mut(), bytes, access, kind, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start.cast())
}

// SAFETY: a block has at least the size asked for, is aligned to its size or to a page, and is in
// either a list or the caller's hands.
unsafe impl GlobalAlloc for Memory {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = match self.list(layout) {
            _ if layout.align() > SMALLEST_PAGE => None,
            None => map(layout.size()),
            Some((list, bytes)) => list.pop().or_else(|| {
                let chunk = map(CHUNK_BYTES)?;
                for offset in (bytes..CHUNK_BYTES).step_by(bytes).rev() {
                    // SAFETY: the chunk is new.
                    unsafe { list.push(chunk.add(offset)) };
                }
                Some(chunk)
            }),
        };
        block.unwrap_or(null_mut())
    }

    /// A new mapping is zero already, and takes no memory until it is used.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on, and the block has so many bytes.
        unsafe {
            let block = self.alloc(layout);
            if !block.is_null() && self.list(layout).is_some() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` with this layout.
        unsafe {
            match self.list(layout) {
                Some((list, _)) => list.push(block),
                None => _ = libc::munmap(block.cast(), layout.size()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn blocks_that_pass_between_threads_keep_their_bytes() {
        let (sender, receiver) = std::sync::mpsc::sync_channel::<Vec<u8>>(64);
        for thread in 1..=4 {
            let sender = sender.clone();
            let sizes = (0..20_000).map(|at| 1 + at * 37 % if at % 64 == 0 { 40_000 } else { 300 });
            std::thread::spawn(move || {
                sizes
                    .map(|size| vec![thread; size])
                    .try_for_each(|it| sender.send(it))
            });
        }
        drop(sender);
        let is_whole = |block: &Vec<u8>| block[0] != 0 && *block == vec![block[0]; block.len()];
        let is_zero = |block: &Vec<u8>| !vec![0_u8; block.len()].contains(&block[0]);
        assert_eq!(
            receiver.iter().filter(is_whole).filter(is_zero).count(),
            80_000
        );
    }
}
