//! The registers and conventions of aarch64.

use std::mem::offset_of;

use gimli::{AArch64, Register, Vendor};

use super::unwind::rule::Rule;
use crate::os::threads::read_memory;

pub const PC: Register = Register(32);
pub const SP: Register = AArch64::SP;
pub const FP: Register = AArch64::X29;
/// What unwind tables call the return address: the link register.
pub const RETURN: Register = AArch64::X30;
/// Its tables also say where return addresses are signed.
pub const VENDOR: Vendor = Vendor::AArch64;
/// Nothing lies below the stack pointer.
pub const RED_ZONE: u64 = 0;

/// In DWARF's order.
pub fn registers(context: &libc::mcontext_t) -> [u64; 33] {
    let mut registers = [0; 33];
    registers[..31].copy_from_slice(&context.regs);
    registers[31..].copy_from_slice(&[context.sp, context.pc]);
    registers
}

pub fn rule_of_stub() -> Rule {
    Rule::plain(SP, 0, [])
}

/// Handlers return to two instructions of the kernel's, which have no table. `address` is that of
/// the first, or one less.
pub fn rule_of_signal(address: u64) -> Option<Rule> {
    // mov x8, SYS_rt_sigreturn; svc 0
    const RETURN_FROM_SIGNAL: [u32; 2] = [0xd280_1168, 0xd400_0001];
    const REGISTERS: usize =
        size_of::<libc::siginfo_t>() + offset_of!(libc::ucontext_t, uc_mcontext.regs);
    let place = |number: u16| (Register(number), REGISTERS as i64 + 8 * i64::from(number));
    (instructions(address.wrapping_add(1) & !3) == RETURN_FROM_SIGNAL).then(|| Rule {
        is_signal: true,
        returns_by: PC,
        ..Rule::plain(SP, 0, (0..=PC.0).map(place))
    })
}

/// Whether the instruction at `pc`, or the one before, is one that spinning loops wait with.
pub fn pauses_at(pc: u64) -> bool {
    // yield, wfe, and isb, which Rust uses.
    const PAUSES: [u32; 3] = [0xd503_203f, 0xd503_205f, 0xd503_3fdf];
    instructions(pc.wrapping_sub(4))
        .iter()
        .any(|it| PAUSES.contains(it))
}

fn instructions(address: u64) -> [u32; 2] {
    let mut code = [[0; 4]; 2];
    let _ = read_memory(address, code.as_flattened_mut());
    code.map(u32::from_le_bytes)
}
