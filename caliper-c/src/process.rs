//! Stands in for the C library's `fork`, `exec` and `pthread_exit`, so that no process loses its
//! profile, or outlives its program.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::time::Duration;

use caliper::__private::whole_process;

use crate::next::Next;

static FORK: Next = Next::new("fork\0");

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fork() -> libc::pid_t {
    // SAFETY: that is its type, and the caller asked for it.
    let child = unsafe {
        std::mem::transmute::<*mut c_void, unsafe extern "C" fn() -> libc::pid_t>(FORK.address())()
    };
    if child == 0 {
        keeping_errno(whole_process::after_fork);
    }
    child
}

fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: it is the thread's own `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        work();
        *libc::__errno_location() = errno;
    }
}

/// Each function runs its hook and then jumps to the C library's. Some take any number of
/// arguments, so they pass through untouched in their registers and on the stack.
macro_rules! hooks {
    ($($hook:ident: $($name:ident)*;)*) => {
        $($(
            mod $name {
                pub(super) static NEXT: super::Next = super::Next::new(concat!(stringify!($name), "\0"));

                pub(super) extern "C" fn prepare() -> *mut std::ffi::c_void {
                    if super::whole_process::is_recording_here() {
                        super::keeping_errno(super::$hook);
                    }
                    NEXT.address()
                }
            }

            #[unsafe(no_mangle)]
            #[unsafe(naked)]
            unsafe extern "C" fn $name() {
                #[cfg(target_arch = "aarch64")]
                naked_asm!(
                    "stp x29, x30, [sp, -80]!", "mov x29, sp",
                    "stp x0, x1, [sp, 16]", "stp x2, x3, [sp, 32]", "stp x4, x5, [sp, 48]", "stp x6, x7, [sp, 64]",
                    "bl {}", "mov x16, x0",
                    "ldp x0, x1, [sp, 16]", "ldp x2, x3, [sp, 32]", "ldp x4, x5, [sp, 48]", "ldp x6, x7, [sp, 64]",
                    "ldp x29, x30, [sp], 80",
                    "br x16",
                    sym $name::prepare,
                );
                #[cfg(target_arch = "x86_64")]
                naked_asm!(
                    "push rax", "push rdi", "push rsi", "push rdx", "push rcx", "push r8", "push r9",
                    "call {}", "mov r11, rax",
                    "pop r9", "pop r8", "pop rcx", "pop rdx", "pop rsi", "pop rdi", "pop rax",
                    "jmp r11",
                    sym $name::prepare,
                );
            }
        )*)*

        /// The child of a `fork` or `vfork` must not look a name up.
        pub fn find_all() {
            FORK.address();
            $($($name::NEXT.address();)*)*
        }
    };
}

hooks! {
    before_exec: execve execv execvp execvpe execl execlp execle fexecve;
    before_thread_exit: pthread_exit;
}

fn before_exec() {
    whole_process::before_exec();
}

/// A process whose first thread leaves ends with its last one, and ours would never end.
fn before_thread_exit() {
    // SAFETY: the calls only return numbers.
    if unsafe { libc::gettid() == libc::getpid() } {
        whole_process::watch("cali-last", Duration::from_millis(10), || {
            if !has_threads_of_program() {
                // SAFETY: it is what the C library does after the last thread.
                unsafe { libc::exit(0) }
            }
        });
    }
}

fn has_threads_of_program() -> bool {
    let is_programs = |thread: std::fs::DirEntry| {
        let status = std::fs::read(thread.path().join("stat")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let state = status.rsplit_once(") ");
        state.is_some_and(|(name, state)| !name.contains("(cali-") && !state.starts_with('Z'))
    };
    // A thread may start another and end while the list is read.
    (0..2).any(|_| {
        std::fs::read_dir("/proc/self/task").is_ok_and(|all| all.flatten().any(is_programs))
    })
}
