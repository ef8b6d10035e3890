//! Numbers the places from which a thread calls MPI.
//!
//! One return address is not enough, since rsmpi's frames lie between the program and the wrapper.
//! Unwinding takes microseconds, so it is done once per site. After that, a site is recognised by
//! its return addresses still lying where they lay on the stack.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use caliper_data::trace::Record;
use foldhash::HashMap;

const MAX_FRAMES: usize = 32;
/// Further sites of a thread are recorded with their function only.
const MAX_SITES: usize = 10_000;
const MAX_LOOKALIKES: usize = 256;

/// A stack, and the number of its site.
type Seen = (Box<[Frame]>, u32);

#[derive(Default)]
pub struct Sites {
    numbers: HashMap<&'static str, HashMap<Box<[u64]>, u32>>,
    count: u32,
    /// By the address of the function's name, and the depth of the stack.
    seen: HashMap<(usize, usize), Vec<Seen>>,
    seen_count: usize,
}

#[derive(Clone, Copy, Default)]
struct Frame {
    address: usize,
    /// Where x86-64 keeps `address`.
    slot: usize,
}

impl Sites {
    /// The number of the caller's site, and its definition if it is new.
    #[inline(never)]
    pub fn here(&mut self, function: &'static str) -> (u32, Option<Record>) {
        let marker = 0_u8;
        let depth = std::hint::black_box(&raw const marker).addr();
        let key = (function.as_ptr().addr(), depth);
        let mut lookalikes = self.seen.get(&key).into_iter().flatten();
        if let Some((_, number)) = lookalikes.find(|(frames, _)| are_on_the_stack(frames)) {
            return (*number, None);
        }
        let stack = Stack::above(depth);
        let frames = &stack.frames[..stack.length];
        let (number, definition) = self.number(function, frames);
        if self.seen_count < MAX_SITES && are_on_the_stack(frames) {
            let lookalikes = self.seen.entry(key).or_default();
            if lookalikes.len() < MAX_LOOKALIKES {
                lookalikes.push((frames.into(), number));
                self.seen_count += 1;
            }
        }
        (number, definition)
    }

    fn number(&mut self, function: &'static str, frames: &[Frame]) -> (u32, Option<Record>) {
        let mut addresses = [0; MAX_FRAMES];
        for (address, frame) in addresses.iter_mut().zip(frames) {
            *address = frame.address as u64;
        }
        let mut stack = &addresses[..frames.len()];
        let known = self.numbers.entry(function).or_default();
        if self.count as usize >= MAX_SITES && !known.contains_key(stack) {
            stack = &[];
        }
        if let Some(&number) = known.get(stack) {
            return (number, None);
        }
        known.insert(stack.into(), self.count);
        self.count += 1;
        let (function, stack) = (function.to_owned(), stack.to_vec());
        (self.count - 1, Some(Record::Site { function, stack }))
    }
}

fn are_on_the_stack(frames: &[Frame]) -> bool {
    let is_in_place = |frame: &Frame| {
        // SAFETY: the frames were unwound from this depth of this thread's stack. Each return
        // address that matches shows that the same function's frame lies above it, so the next
        // slot is on the live stack too; `all` stops at the first that does not.
        unsafe { (frame.slot as *const usize).read_volatile() == frame.address }
    };
    cfg!(target_arch = "x86_64") && frames.iter().all(is_in_place)
}

struct Stack {
    depth: usize,
    frames: [Frame; MAX_FRAMES],
    length: usize,
}

// The unwinder that the standard library links for panics.
unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

impl Stack {
    #[inline(never)]
    fn above(depth: usize) -> Self {
        let mut stack = Self {
            depth,
            frames: [Frame::default(); MAX_FRAMES],
            length: 0,
        };
        // SAFETY: `visit` expects this stack, which outlives the call.
        unsafe { _Unwind_Backtrace(Self::visit, (&raw mut stack).cast()) };
        stack
    }

    /// # Safety
    /// `context` comes from the unwinder, and `stack` points to a `Stack`.
    unsafe extern "C" fn visit(context: *mut c_void, stack: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 5;
        // SAFETY: by the contract above.
        let (stack, address, top) = unsafe {
            (
                &mut *stack.cast::<Self>(),
                _Unwind_GetIP(context),
                _Unwind_GetCFA(context),
            )
        };
        if address == 0 || stack.length == MAX_FRAMES {
            return STOP;
        }
        let slot = top.saturating_sub(size_of::<usize>());
        if slot > stack.depth {
            stack.frames[stack.length] = Frame { address, slot };
            stack.length += 1;
        }
        GO_ON
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[inline(never)]
    fn library(sites: &mut Sites) -> u32 {
        std::hint::black_box(sites.here("MPI_Send")).0
    }

    #[test]
    fn two_lines_that_call_through_one_library_frame_stay_apart() {
        let mut sites = Sites::default();
        for _ in 0..std::hint::black_box(3) {
            assert_eq!(library(&mut sites), 0);
            assert_eq!(library(&mut sites), 1);
        }
        assert_eq!(
            sites.seen_count,
            if cfg!(target_arch = "x86_64") { 2 } else { 0 }
        );
    }
}
