//! The program and its libraries as they lie in memory.
#![cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    allow(dead_code)
)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::slice;

use caliper::__private::segments;
use libc::{Elf64_Rela, Elf64_Sym, dl_phdr_info};

pub struct Binary {
    /// Empty for the program.
    pub file: CString,
    pub range: Range<usize>,
    bias: usize,
    dynamic: Option<usize>,
}

/// Calls `visit` for each loaded binary, until it has an answer. No library's constructor holds the
/// lock that this takes, unlike that of `dlsym` and `dladdr`.
fn find<R>(mut visit: impl FnMut(&dl_phdr_info) -> Option<R>) -> Option<R> {
    type Step<'a> = &'a mut dyn FnMut(&dl_phdr_info) -> bool;
    unsafe extern "C" fn call(info: *mut dl_phdr_info, _: usize, step: *mut c_void) -> c_int {
        // SAFETY: the loader passes a description, and the step from below.
        unsafe { (*step.cast::<Step>())(&*info).into() }
    }
    let mut answer = None;
    let mut step: Step = &mut |info| {
        answer = visit(info);
        answer.is_some()
    };
    // SAFETY: `call` expects this step, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut step).cast()) };
    answer
}

/// How many libraries the process has unloaded.
pub fn unloaded() -> u64 {
    find(|info| Some(info.dlpi_subs)).unwrap_or(0)
}

impl Binary {
    pub fn holding(address: usize) -> Option<Self> {
        find(|info| {
            // SAFETY: `find` is visiting this binary.
            let ranges = |kind| unsafe { segments(info, kind) };
            let loaded = || ranges(libc::PT_LOAD);
            let range = loaded().map(|it| it.start).min()?..loaded().map(|it| it.end).max()?;
            range.contains(&address).then(|| Self {
                // SAFETY: the loader gives a C string.
                file: unsafe { CStr::from_ptr(info.dlpi_name) }.to_owned(),
                range,
                bias: info.dlpi_addr as usize,
                dynamic: ranges(libc::PT_DYNAMIC).next().map(|it| it.start),
            })
        })
    }

    /// The addresses of this library.
    pub fn own_range() -> Range<usize> {
        Self::holding(unloaded as *const () as usize).map_or(0..0, |it| it.range)
    }

    /// Where its calls of other binaries' functions with such names lead. One that the loader has
    /// not bound yet leads into the binary itself.
    ///
    /// # Safety
    /// The binary must still be loaded.
    pub unsafe fn imports(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<usize> {
        let value = |tag: u32| {
            let mut entry = self.dynamic? as *const [usize; 2];
            loop {
                // SAFETY: the section is loaded, and ends with the tag 0.
                match unsafe { entry.read() } {
                    [0, _] => return None,
                    [found, value] if found == tag as usize => return Some(value),
                    _ => entry = entry.wrapping_add(1),
                }
            }
        };
        // The loader adds the bias unless the section is read-only.
        let table = |tag| value(tag).map(|it| if it < self.bias { it + self.bias } else { it });
        let (Some(symbols), Some(names)) = (table(DT_SYMTAB), table(DT_STRTAB)) else {
            return Vec::new();
        };
        let relocations = |(start, bytes)| {
            let count = value(bytes)? / size_of::<Elf64_Rela>();
            // SAFETY: the dynamic section describes this table.
            Some(unsafe { slice::from_raw_parts(table(start)? as *const Elf64_Rela, count) })
        };
        let target = |relocation: &Elf64_Rela| {
            let (kind, symbol) = (relocation.r_info as u32, (relocation.r_info >> 32) as usize);
            [R_GLOB_DAT, R_JUMP_SLOT].contains(&kind).then_some(())?;
            // SAFETY: such a relocation has a symbol with a name, and a word in a loaded segment.
            unsafe {
                let symbol = &*(symbols as *const Elf64_Sym).add(symbol);
                let name = CStr::from_ptr((names as *const c_char).add(symbol.st_name as usize));
                let slot = self.bias.wrapping_add(relocation.r_offset as usize) as *const usize;
                is_wanted(name.to_bytes()).then(|| slot.read_volatile())
            }
        };
        let tables = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)];
        let all = tables.into_iter().filter_map(relocations).flatten();
        all.filter_map(target).collect()
    }
}

// From the ELF specification and its supplements for the processors.
const DT_PLTRELSZ: u32 = 2;
const DT_STRTAB: u32 = 5;
const DT_SYMTAB: u32 = 6;
const DT_RELA: u32 = 7;
const DT_RELASZ: u32 = 8;
const DT_JMPREL: u32 = 23;
const R_GLOB_DAT: u32 = if cfg!(target_arch = "aarch64") {
    1025
} else {
    6
};
const R_JUMP_SLOT: u32 = R_GLOB_DAT + 1;
