//! `malloc` and its family. A block that the recorder follows has a tag in its last bytes.
//!
//! The program's pointers stay the allocator's own, so a block may come from anywhere, and be freed
//! by anyone.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use caliper_data::launch::hooks::{HEAP, SKIP};

use crate::listener::{self, keeping_errno};
use crate::real::Next;

type Block = *mut c_void;

/// The recorder's claim, and the size mixed with a hash of that and the address. Other bytes pass
/// for a tag only if they decode to a size that fits the block.
type Tag = [u64; 2];
const TAG_BYTES: usize = size_of::<Tag>();

struct Allocator {
    malloc: unsafe extern "C" fn(usize) -> Block,
    calloc: unsafe extern "C" fn(usize, usize) -> Block,
    realloc: unsafe extern "C" fn(Block, usize) -> Block,
    memalign: unsafe extern "C" fn(usize, usize) -> Block,
    aligned_alloc: unsafe extern "C" fn(usize, usize) -> Block,
    posix_memalign: unsafe extern "C" fn(*mut Block, usize, usize) -> c_int,
    free: unsafe extern "C" fn(Block),
    usable_size: unsafe extern "C" fn(Block) -> usize,
}

static ALLOCATOR: OnceLock<Allocator> = OnceLock::new();
/// From the first tag on, every block that is freed has to be looked at.
static HAS_TAGS: AtomicBool = AtomicBool::new(false);

/// Serves the lookup of the allocator, which may allocate. It is never reused, and so stays zero.
#[repr(align(16))]
struct Early(UnsafeCell<[u8; 4096]>, AtomicUsize);
// SAFETY: each byte is handed out once.
unsafe impl Sync for Early {}
static EARLY: Early = Early(UnsafeCell::new([0; _]), AtomicUsize::new(0));

impl Early {
    fn take(&self, bytes: usize) -> Block {
        let start = self.1.fetch_add(bytes.next_multiple_of(16), Relaxed);
        match start.saturating_add(bytes) <= size_of_val(&self.0) {
            true => self.0.get().wrapping_byte_add(start).cast(),
            false => std::ptr::null_mut(),
        }
    }

    #[inline(always)]
    fn holds(&self, block: Block) -> bool {
        block.addr().wrapping_sub(self.0.get().addr()) < size_of_val(&self.0)
    }
}

/// `None` during the lookup, which comes before the process has a second thread.
#[inline(always)]
fn allocator() -> Option<&'static Allocator> {
    ALLOCATOR.get().or_else(look_up)
}

#[cold]
fn look_up() -> Option<&'static Allocator> {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    macro_rules! next {
        ($name:literal) => {
            // SAFETY: the field has the type of the C library's function of this name.
            unsafe { std::mem::transmute_copy(&Next::new(concat!($name, "\0")).address()) }
        };
    }
    let find = || Allocator {
        malloc: next!("malloc"),
        calloc: next!("calloc"),
        realloc: next!("realloc"),
        memalign: next!("memalign"),
        aligned_alloc: next!("aligned_alloc"),
        posix_memalign: next!("posix_memalign"),
        free: next!("free"),
        usable_size: next!("malloc_usable_size"),
    };
    (!HAS_BEGUN.swap(true, Relaxed)).then(|| ALLOCATOR.get_or_init(find))
}

pub fn find_all() {
    allocator();
}

/// Whether the program calls these functions, and its allocator tells the sizes of its blocks.
pub fn is_possible() -> bool {
    let module = |address: usize| {
        // SAFETY: the call only fills `info`, which is plain pointers.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address as Block, &raw mut info);
            info.dli_fbase
        }
    };
    // SAFETY: the name is a C string.
    let called = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"free".as_ptr()) };
    module(called.addr()) == module(EARLY.0.get().addr())
        && allocator().is_some_and(|it| module(it.free as usize) == module(it.usable_size as usize))
}

impl Allocator {
    /// `allocate` gets the size, which has room for a tag if the recorder follows the block.
    #[inline(always)]
    fn follow(&self, bytes: usize, allocate: impl FnOnce(usize) -> Block) -> Block {
        let weighed = listener::of(HEAP).map(|it| (it, (it.weigh)(bytes)));
        let Some((listener, weight)) = weighed.filter(|it| it.1 != SKIP) else {
            return allocate(bytes);
        };
        let block = allocate(bytes.saturating_add(TAG_BYTES));
        if !block.is_null() {
            // SAFETY: the block is new, and has the room.
            unsafe {
                self.tag(
                    block,
                    keeping_errno(|| (listener.claim)(bytes, weight)),
                    bytes,
                )
            };
        }
        block
    }

    /// # Safety
    /// The block is the allocator's, with room for a tag behind `bytes`.
    #[inline(always)]
    unsafe fn tag(&self, block: Block, claim: u64, bytes: usize) {
        if claim != 0 {
            if !HAS_TAGS.load(Relaxed) {
                HAS_TAGS.store(true, Relaxed);
            }
            let tag = [claim, bytes as u64 ^ hash(block, claim)];
            // SAFETY: by the contract.
            unsafe {
                let place = block.byte_add((self.usable_size)(block) - TAG_BYTES);
                place.cast::<Tag>().write_unaligned(tag);
            }
        }
    }

    /// Where a block's tag is, its claim and its size.
    ///
    /// # Safety
    /// The block is null or the allocator's.
    #[inline(always)]
    unsafe fn tag_of(&self, block: Block) -> Option<(*mut Tag, u64, usize)> {
        if block.is_null() || !HAS_TAGS.load(Relaxed) {
            return None;
        }
        // SAFETY: the bytes lie in the block. The program may never have written them, which the
        // compiler cannot know of memory that came from outside.
        let (room, place, [claim, mixed]) = unsafe {
            let room = (self.usable_size)(block).checked_sub(TAG_BYTES)?;
            let place = block.byte_add(room).cast::<Tag>();
            (room, place, place.read_unaligned())
        };
        let bytes = (mixed ^ hash(block, claim)) as usize;
        (bytes <= room).then_some((place, claim, bytes))
    }

    /// Returns the claim and the size.
    ///
    /// # Safety
    /// As above.
    #[inline(always)]
    unsafe fn take_tag(&self, block: Block) -> Option<(u64, usize)> {
        // SAFETY: by the contract. The place is in the block, behind the program's bytes.
        unsafe {
            let (place, claim, bytes) = self.tag_of(block)?;
            place.write_unaligned([0; 2]);
            Some((claim, bytes))
        }
    }
}

#[inline(always)]
fn hash(block: Block, claim: u64) -> u64 {
    let mixed = (block.addr() as u64 ^ claim.rotate_left(17)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // No small number, and no address, is then taken for a size.
    mixed & !(3 << 62) | 2 << 62
}

#[inline(always)]
fn release(tag: Option<(u64, usize)>) {
    if let Some(((claim, bytes), listener)) = tag.zip(listener::any()) {
        // SAFETY: they come from a tag, which is removed when it is read.
        unsafe { (listener.release)(claim, bytes) };
    }
}

// Each of these has the contract of the C library's function, and passes its arguments on.

#[unsafe(no_mangle)]
extern "C" fn malloc(bytes: usize) -> Block {
    match allocator() {
        // SAFETY: any size is allowed.
        Some(real) => real.follow(bytes, |bytes| unsafe { (real.malloc)(bytes) }),
        None => EARLY.take(bytes),
    }
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, each: usize) -> Block {
    let bytes = count.saturating_mul(each);
    match allocator() {
        // SAFETY: any size is allowed.
        Some(real) => real.follow(bytes, |bytes| unsafe { (real.calloc)(1, bytes) }),
        None => EARLY.take(bytes),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(old: Block, bytes: usize) -> Block {
    // SAFETY: the block is the caller's. One that could not be moved is still there.
    unsafe {
        let Some(real) = allocator().filter(|_| !EARLY.holds(old)) else {
            let (new, end) = (malloc(bytes), EARLY.0.get().add(1).addr());
            if !new.is_null() && !old.is_null() {
                new.copy_from(old, bytes.min(end - old.addr()));
            }
            return new;
        };
        let tag = real.take_tag(old);
        if bytes == 0 && !old.is_null() {
            release(tag);
            return (real.realloc)(old, 0);
        }
        real.follow(bytes, |bytes| {
            let new = (real.realloc)(old, bytes);
            match tag.filter(|_| new.is_null()) {
                Some((claim, bytes)) => real.tag(old, claim, bytes),
                None => release(tag),
            }
            new
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn memalign(alignment: usize, bytes: usize) -> Block {
    allocator().map_or(std::ptr::null_mut(), |real| {
        // SAFETY: it checks its arguments.
        real.follow(bytes, |bytes| unsafe { (real.memalign)(alignment, bytes) })
    })
}

#[unsafe(no_mangle)]
extern "C" fn aligned_alloc(alignment: usize, asked: usize) -> Block {
    allocator().map_or(std::ptr::null_mut(), |real| {
        real.follow(asked, |bytes| {
            // Some allocators insist on a multiple.
            let padded = bytes
                .checked_next_multiple_of(alignment)
                .filter(|_| bytes > asked);
            // SAFETY: it checks its arguments.
            unsafe { (real.aligned_alloc)(alignment, padded.unwrap_or(bytes)) }
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(result: *mut Block, alignment: usize, bytes: usize) -> c_int {
    let mut status = libc::ENOMEM;
    if let Some(real) = allocator() {
        // SAFETY: the place of the result is the caller's, and is read only once it is filled.
        real.follow(bytes, |bytes| unsafe {
            status = (real.posix_memalign)(result, alignment, bytes);
            if status == 0 {
                *result
            } else {
                std::ptr::null_mut()
            }
        });
    }
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: Block) {
    if let Some(real) = allocator().filter(|_| !EARLY.holds(block)) {
        // SAFETY: the block is the caller's.
        unsafe {
            release(real.take_tag(block));
            (real.free)(block);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn malloc_usable_size(block: Block) -> usize {
    // SAFETY: the block is the caller's.
    allocator().map_or(0, |real| unsafe {
        (real.usable_size)(block) - real.tag_of(block).map_or(0, |_| TAG_BYTES)
    })
}

/// These are told a size, which is not that of a tagged block.
macro_rules! sized_frees {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(block: Block) {
            // SAFETY: the block is the caller's.
            unsafe { free(block) }
        }
    )*};
}
sized_frees!(free_sized free_aligned_sized sdallocx);
