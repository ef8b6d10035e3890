//! A quick way to the thread's open regions.
//!
//! In a shared library Rust reaches a thread-local through `__tls_get_addr`. The initial-exec model
//! would be quickest, but `dlopen` may then fail. A TLS descriptor is nearly as quick, and always
//! loads. Stable Rust has no switch for it on x86-64; elsewhere it is often the default.

use std::cell::Cell;

use caliper::__private::marks::Marks;

type Slot = Cell<Option<&'static Marks>>;

/// Empty until the thread's first region.
#[inline(always)]
pub fn slot() -> &'static Slot {
    // SAFETY: the slot is never destroyed, and a reference to a `Cell` cannot leave its thread.
    unsafe { &*address() }
}

cfg_select! {
    target_arch = "x86_64" => {
        std::arch::global_asm!(
            ".pushsection .tbss.cali_rs_marks, \"awT\", @nobits",
            ".globl cali_rs_marks",
            ".hidden cali_rs_marks",
            ".type cali_rs_marks, @object",
            ".balign 8",
            "cali_rs_marks: .zero 8",
            ".popsection",
        );

        #[inline(always)]
        fn address() -> *const Slot {
            let address;
            // SAFETY: this is the ABI's sequence. It promises to keep all other registers, but
            // older glibc loses the vector registers when it has to allocate.
            unsafe {
                std::arch::asm!(
                    "leaq cali_rs_marks@tlsdesc(%rip), %rax",
                    "call *cali_rs_marks@tlscall(%rax)",
                    "addq %fs:0, %rax",
                    out("rax") address,
                    out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
                    out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
                    out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
                    out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
                    options(att_syntax),
                );
            }
            address
        }
    }
    _ => {
        #[inline(always)]
        fn address() -> *const Slot {
            thread_local!(static SLOT: Slot = const { Cell::new(None) });
            SLOT.with(std::ptr::from_ref)
        }
    }
}
