//! Where a function keeps its return address, and in what form.
#![allow(unsafe_code)]

use std::ffi::c_void;

/// Without the signature that pointer authentication puts into the upper bits.
#[inline(always)]
pub fn unsigned(address: usize) -> usize {
    cfg_select! {
        target_arch = "aarch64" => {
            let plain;
            // SAFETY: `xpaclri` only clears bits of x30, and does nothing on older processors.
            unsafe {
                std::arch::asm!("hint #7", inout("x30") address => plain, options(pure, nomem, nostack, preserves_flags))
            };
            plain
        }
        _ => { address }
    }
}

/// Follows a walk of the system's unwinder outwards.
#[derive(Default)]
pub struct Slots {
    /// The stack pointer and the frame pointer of the last frame.
    #[cfg(target_arch = "aarch64")]
    inner: (usize, usize),
}

impl Slots {
    /// The word of the stack that should hold the address at which this frame resumes.
    ///
    /// # Safety
    /// `context` is the unwinder's, for the next frame, whose stack pointer is `bottom`.
    #[cfg_attr(not(target_arch = "aarch64"), allow(unused_variables))]
    pub unsafe fn next(&mut self, context: *mut c_void, bottom: usize) -> usize {
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn _Unwind_GetGR(context: *mut c_void, register: std::ffi::c_int) -> usize;
            }
            // SAFETY: by the contract above. The unwinder knows all registers that calls preserve.
            let own = (bottom, unsafe { _Unwind_GetGR(context, 29) });
            let (inner_bottom, record) = std::mem::replace(&mut self.inner, own);
            // The frame pointer leads to a pair, anywhere in the frame: its own last value, then x30.
            if record % 8 == 0 && (inner_bottom..bottom.saturating_sub(8)).contains(&record) {
                return record + 8;
            }
        }
        bottom.saturating_sub(size_of::<usize>())
    }
}
