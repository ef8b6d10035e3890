//! Steps from a stack frame to its caller's on x86-64, with the tables that panics use.
//!
//! Unlike the sampler's unwinder, it tells where each preserved register was saved.
#![allow(unsafe_code)]

use std::arch::asm;
use std::ffi::c_void;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, NativeEndian, RegisterRule, UnwindContext,
    UnwindSection, UnwindTableRow, X86_64,
};

/// The registers that a function must preserve, in the order of all arrays here.
const PRESERVED: [gimli::Register; 6] = [
    X86_64::RBP,
    X86_64::RBX,
    X86_64::R12,
    X86_64::R13,
    X86_64::R14,
    X86_64::R15,
];
pub const RBP: usize = 0;

unsafe extern "C" {
    fn _Unwind_Find_FDE(address: *const c_void, bases: *mut [usize; 3]) -> *const u8;
}

/// A function that has called another.
#[derive(Clone, Copy)]
pub struct Frame {
    /// Where it goes on.
    pub resume: u64,
    pub stack_pointer: u64,
    /// Where its value of each preserved register lies; 0 if that is not known.
    pub saved_at: [u64; 6],
}

/// The layout of a function's frame at one of its instructions.
#[derive(Clone, Copy)]
pub struct Layout {
    pub function: u64,
    pub function_end: u64,
    /// The caller's stack pointer lies `bytes` above rbp if this is set, and else above ours.
    pub has_frame_pointer: bool,
    pub bytes: u64,
    /// From the caller's stack pointer; 0 for a register that is left alone.
    saved: [i32; 6],
}

/// The frame of the calling function, whose registers go into `registers`.
#[inline(always)]
pub fn here(registers: &mut [u64; 6]) -> Frame {
    let (resume, stack_pointer);
    let at = registers.as_mut_ptr();
    // SAFETY: it writes the six words of `registers`, and nothing else.
    unsafe {
        asm!(
            "mov [rax], rbp", "mov [rax + 8], rbx", "mov [rax + 16], r12",
            "mov [rax + 24], r13", "mov [rax + 32], r14", "mov [rax + 40], r15",
            "lea rcx, [rip]", "mov rdx, rsp",
            in("rax") at, out("rcx") resume, out("rdx") stack_pointer,
            options(nostack, preserves_flags),
        );
    }
    Frame {
        resume,
        stack_pointer,
        saved_at: std::array::from_fn(|index| at as u64 + 8 * index as u64),
    }
}

/// An instruction, since the word may be padding, or belong to another thread's frame.
///
/// # Safety
/// The address is mapped.
#[inline(always)]
pub unsafe fn word_at(address: u64) -> u64 {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("mov {}, [{}]", lateout(reg) word, in(reg) address, options(readonly, nostack, preserves_flags))
    };
    word
}

impl Layout {
    /// At the call that returns to `resume`. `None` if that is no code, or has no plain frame.
    pub fn at(resume: u64) -> Option<Self> {
        let call = resume.wrapping_sub(1);
        Self::pick(call, |row, _| row.contains(call))
    }

    /// In the body of the function at `start`, where its frame is complete.
    pub fn of_function(start: u64) -> Option<Self> {
        let size = |it: &Self| {
            (
                it.saved.iter().filter(|&&at| at != 0).count(),
                it.has_frame_pointer,
                it.bytes,
            )
        };
        let mut largest = None;
        Self::pick(start, |_, layout| {
            let is_larger = Some(size(layout)) > largest;
            largest = largest.max(Some(size(layout)));
            is_larger
        })
    }

    /// The last that `is_wanted`, of the function that holds `address`.
    fn pick(
        address: u64,
        mut is_wanted: impl FnMut(&UnwindTableRow<usize>, &Self) -> bool,
    ) -> Option<Self> {
        // SAFETY: the lookup takes any address. An entry starts with its length and the distance
        // back to its common part, and both lie in one mapped section.
        let (bytes, entry_at) = unsafe {
            let entry = _Unwind_Find_FDE(address as _, &mut [0; 3]);
            if entry.is_null() {
                return None;
            }
            let [length, back] = entry
                .cast::<[u32; 2]>()
                .read_unaligned()
                .map(|it| it as usize);
            let common = entry.add(4).sub(back);
            (std::slice::from_raw_parts(common, back + length), back - 4)
        };
        let section = EhFrame::new(bytes, NativeEndian);
        let bases = BaseAddresses::default().set_eh_frame(bytes.as_ptr() as u64);
        let entry =
            section.fde_from_offset(&bases, EhFrameOffset(entry_at), EhFrame::cie_from_offset);
        let (entry, mut context) = (entry.ok()?, UnwindContext::new());
        let (mut rows, mut picked) = (entry.rows(&section, &bases, &mut context).ok()?, None);
        while let Some(row) = rows.next_row().ok()? {
            let &CfaRule::RegisterAndOffset {
                register: base @ (X86_64::RSP | X86_64::RBP),
                offset,
            } = row.cfa()
            else {
                continue;
            };
            let saved = |register| match row.register(register) {
                Some(RegisterRule::Offset(offset)) => offset as i32,
                _ => 0,
            };
            let layout = Self {
                function: entry.initial_address(),
                function_end: entry.end_address(),
                has_frame_pointer: base == X86_64::RBP,
                bytes: offset as u64,
                saved: PRESERVED.map(saved),
            };
            // The first function of a thread has no return address.
            if saved(X86_64::RA) == -8 && is_wanted(row, &layout) {
                picked = Some(layout);
            }
        }
        picked
    }

    /// From our stack pointer up to the caller's, unless the function realigns its stack.
    pub fn size(&self) -> u64 {
        let prologue = &self.code()[..self.code().len().min(48)];
        self.bytes
            + if self.has_frame_pointer {
                super::prologue::reserved_by(prologue)
            } else {
                0
            }
    }

    /// The machine code of the function.
    pub fn code(&self) -> &'static [u8] {
        // SAFETY: the tables describe loaded code, and that of a running job stays loaded.
        unsafe {
            std::slice::from_raw_parts(
                self.function as _,
                (self.function_end - self.function) as usize,
            )
        }
    }

    /// The frame that called one of this layout, given its stack pointer and return address.
    pub fn caller(&self, stack_pointer: u64, resume: u64, mut saved_at: [u64; 6]) -> Frame {
        for (at, offset) in saved_at.iter_mut().zip(self.saved) {
            if offset != 0 {
                *at = stack_pointer.wrapping_add_signed(offset.into());
            }
        }
        Frame {
            resume,
            stack_pointer,
            saved_at,
        }
    }
}
