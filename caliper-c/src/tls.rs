//! A quick way to this library's thread-local variables on x86-64.
//!
//! Rust reaches each through the loader's `__tls_get_addr`, which is slow, and may itself call
//! `malloc` and `free`. In a library that came with the program, they lie at a fixed distance from
//! the thread pointer. The build script has the linker send those calls here.

use std::ffi::c_void;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use caliper::__private::segments;

/// From the thread pointer to the variables, or 0 if that is not fixed.
static DISTANCE: AtomicIsize = AtomicIsize::new(0);

// The argument points to the number of the library, and the variable's offset in its block.
std::arch::global_asm!(
    ".pushsection .text.__wrap___tls_get_addr, \"ax\", @progbits",
    ".globl __wrap___tls_get_addr",
    ".hidden __wrap___tls_get_addr",
    ".type __wrap___tls_get_addr, @function",
    ".weak __real___tls_get_addr",
    ".p2align 5",
    "__wrap___tls_get_addr:",
    ".cfi_startproc",
    "mov rax, [rip + {distance}]",
    "test rax, rax",
    "jz 2f",
    "add rax, fs:[0]",
    "add rax, [rdi + 8]",
    "ret",
    "2: jmp [rip + __real___tls_get_addr@GOTPCREL]",
    ".cfi_endproc",
    ".popsection",
    distance = sym DISTANCE,
);

/// Before the library's first use of a variable, since that would give it a block in any case.
pub fn find_distance() {
    unsafe extern "C" fn look(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> i32 {
        // SAFETY: the loader gives a valid entry.
        let (info, mut loaded) = unsafe { (&*info, segments(&*info, libc::PT_LOAD)) };
        let is_ours = loaded.any(|segment| segment.contains(&(&raw const DISTANCE).addr()));
        // The fixed blocks lie right below the pointer. One that came later would be on the heap.
        // SAFETY: the call only returns a number.
        let pointer = unsafe { libc::pthread_self() } as usize;
        let distance = info.dlpi_tls_data.addr().wrapping_sub(pointer) as isize;
        if is_ours && (-(1 << 20)..0).contains(&distance) {
            DISTANCE.store(distance, Relaxed);
        }
        is_ours.into()
    }
    // SAFETY: `look` uses no argument of ours.
    unsafe { libc::dl_iterate_phdr(Some(look), std::ptr::null_mut()) };
}
