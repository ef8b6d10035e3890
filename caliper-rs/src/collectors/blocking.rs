//! Sees threads start, and sees them block, by standing in for five functions of the C library.
//!
//! The stand-ins are weak and hidden symbols. So they serve only the code that is linked into the
//! same binary, such as the standard library and rayon, and give way to any other definition.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_long, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::reentry::{is_inside, this_thread};
use crate::recorder::team::{START, Start};
use crate::recorder::{is_recording, teamwork};

/// How the standard library blocks. Allocators that are written in C use other operations.
const FUTEX_WAIT: c_int = libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG;
/// A binary's thread-local variables lie side by side.
const THREAD_LOCAL_BYTES: usize = 16 << 10;

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// Each body gets the C library's function as `$real`. They unwind when a thread is cancelled.
macro_rules! stand_ins {
    (|$real:ident| $(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty $body:block)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        enum Function { $($name),* }
        const NAMES: [&str; 5] = [$(concat!(stringify!($name), "\0")),*];
        $(
            unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> $result {
                let $real: unsafe extern "C-unwind" fn($($kind),*) -> $result =
                    // SAFETY: the C library's function of this name has this signature.
                    unsafe { std::mem::transmute(address_of(Function::$name as usize)) };
                $body
            }
            std::arch::global_asm!(
                concat!(".pushsection .text.", stringify!($name), ",\"ax\",@progbits"),
                concat!(".weak ", stringify!($name)),
                concat!(".hidden ", stringify!($name)),
                concat!(".type ", stringify!($name), ",@function"),
                ".p2align 2",
                concat!(stringify!($name), ":"),
                #[cfg(target_arch = "x86_64")]
                "jmp {}",
                #[cfg(target_arch = "aarch64")]
                "b {}",
                ".popsection",
                sym $name,
            );
        )*
    };
}

stand_ins! { |real|
    fn syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
        // SAFETY: the arguments are the caller's.
        let call = || unsafe { real(number, a, b, c, d, e, f) };
        if number != libc::SYS_futex || b as c_int != FUTEX_WAIT {
            return call();
        }
        // rayon blocks a thread from outside the pool on a thread-local latch.
        blocked(a.abs_diff(this_thread()) < THREAD_LOCAL_BYTES, false, call)
    }

    fn sched_yield() -> c_int {
        // SAFETY: it has no arguments.
        blocked(true, true, || unsafe { real() })
    }

    fn epoll_wait(poll: c_int, events: *mut c_void, room: c_int, timeout: c_int) -> c_int {
        // SAFETY: the arguments are the caller's.
        blocked(false, false, || unsafe { real(poll, events, room, timeout) })
    }

    fn pthread_join(thread: libc::pthread_t, result: *mut c_void) -> c_int {
        // SAFETY: the arguments are the caller's.
        blocked(false, false, || unsafe { real(thread, result) })
    }

    fn pthread_create(thread: *mut c_void, attributes: *const c_void, routine: Routine, argument: *mut c_void) -> c_int {
        let start = teamwork::start_here();
        let launch = Box::into_raw(Box::new(Launch { routine, argument, start }));
        // SAFETY: the other arguments are the caller's, and the new thread takes the box.
        let status = unsafe { real(thread, attributes, run_thread, launch.cast()) };
        if status != 0 {
            // SAFETY: there is no new thread.
            drop(unsafe { Box::from_raw(launch) });
        }
        status
    }
}

fn address_of(function: usize) -> usize {
    static ADDRESSES: [AtomicUsize; NAMES.len()] = [const { AtomicUsize::new(0) }; NAMES.len()];
    if ADDRESSES[function].load(Relaxed) == 0 {
        let name = CStr::from_bytes_until_nul(NAMES[function].as_bytes()).unwrap_or_default();
        // SAFETY: the name is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        ADDRESSES[function].store(address as usize, Relaxed);
    }
    ADDRESSES[function].load(Relaxed)
}

/// A session calls this, which also makes the linker keep the stand-ins. Looking the functions up
/// now spares a signal handler that.
#[inline(never)]
pub fn watch() {
    (0..NAMES.len()).for_each(|function| _ = address_of(function));
    #[cfg(reads_stacks)]
    if crate::recorder::known_threads::this().is_none()
        && let Some(stack) = crate::os::threads::stack_range()
    {
        crate::recorder::known_threads::add(stack, false, None);
    }
}

#[inline(always)]
fn blocked<R>(is_for_jobs: bool, is_a_yield: bool, call: impl FnOnce() -> R) -> R {
    // Waiting for a lock of ours says nothing about the thread's work.
    let is_watched = || is_recording() && !is_inside();
    let blocked = is_watched().then(|| teamwork::before_blocking(is_for_jobs, is_a_yield));
    let result = call();
    if is_watched() {
        // SAFETY: it is the thread's own `errno`, which the caller is about to read.
        unsafe {
            let errno = *libc::__errno_location();
            teamwork::after_blocking(blocked.flatten());
            *libc::__errno_location() = errno;
        }
    }
    result
}

#[derive(Clone, Copy)]
struct Launch {
    routine: Routine,
    argument: *mut c_void,
    start: Option<Start>,
}

/// It holds nothing to drop while the routine runs, so `pthread_exit` can pass through.
unsafe extern "C-unwind" fn run_thread(launch: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` above made the box for this thread.
    let Launch {
        routine,
        argument,
        start,
    } = *unsafe { Box::from_raw(launch.cast::<Launch>()) };
    START.set(start);
    if is_recording() {
        teamwork::after_blocking(None);
    }
    #[cfg(reads_stacks)]
    if let Some(stack) = crate::os::threads::stack_range() {
        let used = stack.start..crate::os::threads::stack_depth();
        crate::recorder::known_threads::add(used, true, start.map(|it| (it.path(), it.session)));
    }
    // SAFETY: the routine and its argument are the creator's. The hint keeps this frame on the stack.
    std::hint::black_box(unsafe { routine(argument) })
}
