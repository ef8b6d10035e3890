//! Walks the calling thread's stack with the unwinder that the standard library links for panics.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use super::return_address::Slots;

pub struct Caller {
    pub return_address: usize,
    /// Its stack pointer at the call.
    pub bottom: usize,
    /// The word of the stack that should hold the return address.
    pub slot: usize,
    /// A signal's handler runs on top of it.
    pub is_interrupted: bool,
}

type Visit<'a> = &'a mut dyn FnMut(Caller) -> bool;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: *mut c_int) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// Innermost first, for as long as `visit` returns true. It allocates nothing.
#[inline(never)]
pub fn walk(visit: Visit) {
    /// # Safety
    /// `context` comes from the unwinder, and `state` points to a `Visit` and its `Slots`.
    unsafe extern "C" fn step(context: *mut c_void, state: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 5;
        let mut is_interrupted = 0;
        // SAFETY: by the contract.
        let goes_on = unsafe {
            let return_address = _Unwind_GetIPInfo(context, &raw mut is_interrupted);
            let (visit, slots) = &mut *state.cast::<(Visit, Slots)>();
            let bottom = _Unwind_GetCFA(context);
            return_address != 0
                && visit(Caller {
                    return_address,
                    bottom,
                    slot: slots.next(context, bottom),
                    is_interrupted: is_interrupted != 0,
                })
        };
        if goes_on { GO_ON } else { STOP }
    }
    let mut state = (visit, Slots::default());
    // SAFETY: `step` expects this argument, which outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut state).cast()) };
}
