//! One call of the runtime, as machine words.

/// No function that we stand in for has more arguments.
pub type Arguments = [usize; 11];
const IN_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 8 } else { 6 };

/// The stack of a stand-in, from the registers that it saved up to its caller's further arguments.
/// Words beyond the function's own are whatever the caller has there.
#[repr(C)]
pub struct Call {
    registers: [usize; IN_REGISTERS],
    _frame_pointer: usize,
    pub return_address: usize,
    stack: [usize; 11 - IN_REGISTERS],
}

/// Returned in two registers.
#[repr(C)]
pub struct Outcome {
    pub result: usize,
    /// If it is not 0, the stand-in jumps there, as if it had never been called.
    pub pass_to: usize,
}

impl Call {
    /// # Safety
    /// `call` is the frame of a running stand-in.
    #[inline(always)]
    pub unsafe fn arguments(call: *const Self) -> Arguments {
        // SAFETY: a caller has more than five words of stack above it, whatever they hold.
        let (registers, stack) = unsafe {
            (
                (*call).registers,
                (&raw const (*call).stack).read_volatile(),
            )
        };
        std::array::from_fn(|at| {
            if at < IN_REGISTERS {
                registers[at]
            } else {
                stack[at - IN_REGISTERS]
            }
        })
    }
}

/// # Safety
/// `function` takes these arguments, or the first of them, and all are integers or pointers.
#[inline(always)]
pub unsafe fn invoke(function: usize, [a, b, c, d, e, f, g, h, i, j, k]: Arguments) -> usize {
    #[rustfmt::skip]
    type Function = unsafe extern "C-unwind" fn(
        usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
    ) -> usize;
    // SAFETY: by the contract above; on both processors the caller removes the arguments.
    unsafe { std::mem::transmute::<usize, Function>(function)(a, b, c, d, e, f, g, h, i, j, k) }
}

/// The body of a parallel region or a task, which gets its variables in one block.
pub type Body = unsafe extern "C-unwind" fn(*mut u8);
