//! The Python frames of a call site. Calls from all lines of a script have the same native stack.
#![allow(unsafe_code)]

use std::ffi::c_void;

use caliper_data::samples::log::Stack;

use super::interpreter::Interpreter;
use super::layout::Position;
use super::memory::Memory;
use super::snapshot::{MAX_STEPS, Snapshot};
use super::splice::splice;
use crate::os::modules;
use crate::os::threads::system_thread_id;

/// Whether this is the address of the interpreter's native code.
pub fn is_interpreters(address: u64) -> bool {
    Interpreter::get().is_some_and(|python| python.module.contains(&address))
}

/// One thread's.
#[derive(Default)]
pub struct PythonCallers {
    has_searched: bool,
    /// Python's end frees the frames of other threads than the main one, even while they run
    /// native code. Those threads therefore read them the slow way, which cannot fault.
    careful: Option<Memory>,
}

impl PythonCallers {
    /// The calling thread's return addresses, with its lines of Python among them.
    /// `None` if it has no such lines. `bottoms` has the stack pointer of each frame.
    pub fn add_to(&mut self, callers: &[u64], bottoms: &[u64], is_whole: bool) -> Option<Vec<u64>> {
        Interpreter::get().or_else(|| self.search())?;
        let (mut snapshot, thread) = (Snapshot::default(), system_thread_id());
        snapshot.prepare();
        snapshot.take(thread);
        if snapshot.frames.is_empty() {
            return None;
        }
        if thread != std::process::id() || snapshot.is_cut {
            self.careful.get_or_insert_with(Memory::new);
        }
        let mut stack = Stack::of_callers(callers);
        stack.is_complete = is_whole;
        splice(&mut stack, bottoms, &snapshot);
        Some(stack.addresses.iter().map(|address| address + 1).collect())
    }

    /// A number that differs between the thread's stacks of Python lines.
    ///
    /// # Safety
    /// The thread is at a native stack for which [`Self::add_to`] has found lines.
    #[inline(never)]
    pub unsafe fn fingerprint(&mut self) -> u64 {
        let Some(python) = Interpreter::get() else {
            return 0;
        };
        // SAFETY: Python is among the callers, so it is loaded. The function only reads a value of
        // the thread's own, and needs no GIL.
        let state = unsafe {
            let own_state: extern "C" fn() -> *mut c_void = std::mem::transmute(python.own_state);
            own_state() as u64
        };
        let found = match &mut self.careful {
            Some(memory) => {
                memory.forget();
                hash_frames(python, state, |start, offset| memory.word(start, offset))
            }
            // SAFETY: the layout has led through this thread's frames before, and they stand still
            // while it is in a call of native code.
            None => hash_frames(python, state, |start, offset| unsafe {
                (start != 0).then(|| ((start + offset) as *const u64).read())
            }),
        };
        found.unwrap_or(0)
    }

    /// A trace has no sampler that would have met the interpreter.
    fn search(&mut self) -> Option<&'static Interpreter> {
        let has_searched = std::mem::replace(&mut self.has_searched, true);
        for (index, module) in modules::loaded().iter().enumerate() {
            if (index == 0 && !has_searched) || module.binary.file.contains("libpython") {
                Interpreter::look_in(module, index == 0);
            }
        }
        Interpreter::get()
    }
}

/// It follows no pointer but those between frames.
#[inline(always)]
fn hash_frames(
    python: &Interpreter,
    state: u64,
    mut word: impl FnMut(u64, u64) -> Option<u64>,
) -> Option<u64> {
    const ODD_NUMBER: u64 = 0x9e37_79b9_7f4a_7c15;
    let layout = &python.layout;
    let (position, mask) = match layout.position {
        Position::Count { at, .. } => (at, u32::MAX.into()),
        Position::Pointer { at, .. } | Position::IntoCopy { at, .. } => (at, u64::MAX),
    };
    let (mut hash, mut frame) = (0_u64, word(state, layout.thread_frame)?);
    if let Some(at) = layout.record_frame {
        frame = word(frame, at)?;
    }
    for _ in 0..MAX_STEPS {
        if frame == 0 {
            break;
        }
        let place = word(frame, layout.frame_code)?.rotate_left(32) ^ word(frame, position)? & mask;
        hash = (hash.rotate_left(23) ^ place).wrapping_mul(ODD_NUMBER);
        frame = word(frame, layout.caller)?;
    }
    Some(hash)
}
