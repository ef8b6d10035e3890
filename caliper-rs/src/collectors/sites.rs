//! Tells apart the places from which a thread makes a call, by its whole stack.
//!
//! Unwinding takes microseconds, so it is done once per site. After that, a site is recognised by
//! its return addresses still lying where they lay on the stack. Under Python, the interpreter's
//! frames then tell the lines of a script apart.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use super::sampling::PythonCallers;
use crate::os::callers;
use crate::os::per_thread::PerThread;
use crate::os::reentry::{Inside, MOVING, thread_state};
use crate::os::return_address::unsigned;
use crate::recorder::intern::{Name, Path};

/// Further stacks of a thread are unwound at every call.
const MAX_SITES: usize = 10_000;
const MAX_LOOKALIKES: usize = 256;
/// A deeper stack loses its outer frames.
pub const MAX_CALLERS: usize = 512;

static ARE_WANTED: AtomicBool = AtomicBool::new(false);
static PATHS: PerThread<Sites<&'static Path>> = PerThread::new();

thread_local! {
    static NAMES: UnsafeCell<Sites<&'static Name>> = UnsafeCell::new(Sites::new(MAX_CALLERS));
}

/// A sampled profile has functions to put a call under, and other profiles have none.
pub fn want(are_wanted: bool) {
    ARE_WANTED.store(are_wanted, Relaxed);
}

#[inline(always)]
pub fn are_wanted() -> bool {
    ARE_WANTED.load(Relaxed)
}

/// While sampling, `name` with the stack of this call as its callers. Otherwise `name` itself.
#[inline(always)]
#[allow(dead_code)]
pub fn here(name: &'static Name) -> &'static Name {
    match are_wanted() {
        true => name_of_site(name),
        false => name,
    }
}

#[inline(never)]
fn name_of_site(name: &'static Name) -> &'static Name {
    if thread_state() >= MOVING {
        return name;
    }
    let _inside = Inside::new();
    // SAFETY: the sites are this thread's, and a nested call returns above.
    let find = |sites: &UnsafeCell<Sites<_>>| unsafe {
        let called = std::ptr::from_ref(name).addr();
        (*sites.get()).find(called, |callers| name.called_from(callers))
    };
    NAMES.try_with(find).unwrap_or(name)
}

/// The child of `path` that stands for the stack of this call, or `path` if it can have none. Only a
/// site that is new allocates, and only if `may_allocate` says so.
#[inline(never)]
pub fn below(path: &'static Path, is_lock: bool, may_allocate: impl Fn() -> bool) -> &'static Path {
    if path.name.is_mpi_call() {
        return path;
    }
    let new = || may_allocate().then(|| Sites::new(MAX_CALLERS));
    let find = |sites: &mut Sites<&'static Path>| {
        let called = std::ptr::from_ref(path).addr() | usize::from(is_lock);
        sites.find_if(called, &may_allocate, |callers| {
            let name = Name::call_site(is_lock).called_from(callers);
            path.child(name, None).unwrap_or(path)
        })
    };
    PATHS.with(new, find).unwrap_or(path)
}

/// One thread's sites, each with a value.
pub struct Sites<T> {
    max_frames: usize,
    /// By what was called, and the depth of the stack.
    seen: HashMap<(usize, usize), Lookalikes<Known<T>>>,
    count: usize,
    python: PythonCallers,
    /// By the number of their native stack, and the fingerprint of their Python frames.
    in_python: HashMap<(usize, u64), T>,
}

#[derive(Clone, Copy)]
enum Known<T> {
    Native(T),
    /// The number of a native stack that many lines of Python may share.
    Python(usize),
}

struct Lookalikes<T> {
    sites: Vec<(Box<[Frame]>, T)>,
    /// A loop meets its sites in one order, so the search starts at the last one found.
    last: usize,
}

#[derive(Clone, Copy)]
struct Frame {
    address: usize,
    /// Where the stack has `address`.
    slot: usize,
    /// The stack pointer of the function that resumes there.
    bottom: usize,
}

impl<T: Copy> Sites<T> {
    pub fn new(max_frames: usize) -> Self {
        Self {
            max_frames,
            seen: HashMap::default(),
            count: 0,
            python: PythonCallers::default(),
            in_python: HashMap::default(),
        }
    }

    /// The value of the caller's site. `make` gets the return addresses of one that is not
    /// recognised, innermost first, and may get the same ones again.
    #[inline(always)]
    pub fn find(&mut self, called: usize, make: impl FnOnce(&[u64]) -> T) -> T {
        let found = self.find_if(called, || true, make);
        // SAFETY: only a site that may not be learnt has no value.
        unsafe { found.unwrap_unchecked() }
    }

    /// The same, but `None` for a new site unless `may_learn`.
    #[inline(always)]
    pub fn find_if(
        &mut self,
        called: usize,
        may_learn: impl FnOnce() -> bool,
        make: impl FnOnce(&[u64]) -> T,
    ) -> Option<T> {
        let marker = 0_u8;
        let key = (called, std::hint::black_box(&raw const marker).addr());
        match self.seen.get_mut(&key).and_then(Lookalikes::find) {
            Some(Known::Native(value)) => Some(value),
            Some(Known::Python(stack)) => Some(self.find_in_python(stack, key.1, make)),
            None => may_learn().then(|| self.learn(key, make)),
        }
    }

    #[inline(never)]
    fn find_in_python(&mut self, stack: usize, depth: usize, make: impl FnOnce(&[u64]) -> T) -> T {
        // SAFETY: `learn` found lines of Python at this native stack.
        let key = (stack, unsafe { self.python.fingerprint() });
        if let Some(&value) = self.in_python.get(&key) {
            return value;
        }
        let (value, ..) = self.unwind(depth, make);
        if self.in_python.len() < MAX_SITES {
            self.in_python.insert(key, value);
        }
        value
    }

    /// The value, the native frames, and whether there are lines of Python among the callers.
    #[cold]
    fn unwind(&mut self, depth: usize, make: impl FnOnce(&[u64]) -> T) -> (T, Vec<Frame>, bool) {
        let frames = frames_above(depth, self.max_frames);
        let (callers, bottoms): (Vec<_>, Vec<_>) = (frames.iter())
            .map(|it| (it.address as u64, it.bottom as u64))
            .unzip();
        let is_whole = frames.len() < self.max_frames;
        let with_python = self.python.add_to(&callers, &bottoms, is_whole);
        let value = make(with_python.as_ref().unwrap_or(&callers));
        (value, frames, with_python.is_some())
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, key: (usize, usize), make: impl FnOnce(&[u64]) -> T) -> T {
        let (value, frames, has_python) = self.unwind(key.1, make);
        let known = match has_python {
            true => Known::Python(self.count),
            false => Known::Native(value),
        };
        if self.count < MAX_SITES && are_on_the_stack(&frames) {
            let (sites, last) = (Vec::new(), 0);
            let lookalikes = self.seen.entry(key).or_insert(Lookalikes { sites, last });
            if lookalikes.sites.len() < MAX_LOOKALIKES {
                lookalikes.sites.push((frames.into(), known));
                self.count += 1;
            }
        }
        value
    }
}

impl<T: Copy> Lookalikes<T> {
    #[inline(always)]
    fn find(&mut self) -> Option<T> {
        let mut order = (self.last..self.sites.len()).chain(0..self.last);
        self.last = order.find(|&at| are_on_the_stack(&self.sites[at].0))?;
        Some(self.sites[self.last].1)
    }
}

#[inline(always)]
fn are_on_the_stack(frames: &[Frame]) -> bool {
    let is_in_place = |frame: &Frame| {
        // SAFETY: the frames were unwound from this depth of this thread's stack. Each return
        // address that matches shows that the same function's frame lies above it, so the next
        // slot is on the live stack too; `all` stops at the first that does not.
        unsigned(unsafe { (frame.slot as *const usize).read_volatile() }) == frame.address
    };
    cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) && frames.iter().all(is_in_place)
}

fn frames_above(depth: usize, max_frames: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    callers::walk(&mut |caller| {
        let (address, slot, bottom) = (caller.return_address, caller.slot, caller.bottom);
        if bottom > depth + size_of::<usize>() {
            frames.push(Frame {
                address,
                slot,
                bottom,
            });
        }
        frames.len() < max_frames
    });
    frames
}

#[cfg(test)]
mod tests {
    use super::*;

    #[inline(never)]
    fn library(sites: &mut Sites<u32>, unwound: &mut u32) -> u32 {
        std::hint::black_box(sites.find(0, |_| std::mem::replace(unwound, *unwound + 1)))
    }

    #[test]
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn two_lines_that_call_through_one_library_frame_stay_apart() {
        let (mut sites, mut unwound) = (Sites::new(32), 0);
        for _ in 0..std::hint::black_box(3) {
            assert_eq!(library(&mut sites, &mut unwound), 0);
            assert_eq!(library(&mut sites, &mut unwound), 1);
        }
    }
}
