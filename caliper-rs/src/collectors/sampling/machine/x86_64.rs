//! The registers and conventions of x86-64.

use gimli::{Register, Vendor, X86_64};

use super::unwind::rule::Rule;
use crate::os::threads::read_memory;

pub const PC: Register = X86_64::RA;
pub const SP: Register = X86_64::RSP;
pub const FP: Register = X86_64::RBP;
/// What unwind tables call the return address.
pub const RETURN: Register = X86_64::RA;
pub const VENDOR: Vendor = Vendor::Default;
/// A function that calls none may keep saved registers below the stack pointer.
pub const RED_ZONE: u64 = 128;

/// In DWARF's order.
pub fn registers(context: &libc::mcontext_t) -> [u64; 17] {
    use libc::*;
    #[rustfmt::skip]
    let order = [
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    ];
    order.map(|register| context.gregs[register as usize] as u64)
}

pub fn rule_of_stub() -> Rule {
    Rule::plain(SP, 8, [(RETURN, -8)])
}

/// The C library has a table for the code that handlers return to.
pub fn rule_of_signal(_: u64) -> Option<Rule> {
    None
}

/// Whether the instruction at `pc`, or the one before, is `pause`.
pub fn pauses_at(pc: u64) -> bool {
    let mut code = [0; 4];
    let _ = read_memory(pc.wrapping_sub(2), &mut code);
    matches!(code, [0xf3, 0x90, _, _] | [_, _, 0xf3, 0x90])
}
