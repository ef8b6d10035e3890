//! The C library's own functions, where this library defines some of the same names.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::MaybeUninit;

#[cfg(not(interposes))]
pub use libc::sigaction;
#[cfg(interposes)]
pub use next::{_exit, abort, sigaction, signal};

/// No handler, no flags and an empty mask.
// SAFETY: it is plain data, and the default is 0.
pub const DEFAULT_ACTION: libc::sigaction = unsafe { std::mem::zeroed() };

/// What the kernel does about `signal`.
pub fn action(signal: c_int) -> libc::sigaction {
    let mut action = DEFAULT_ACTION;
    // SAFETY: the call only fills `action`.
    unsafe { sigaction(signal, std::ptr::null(), &raw mut action) };
    action
}

/// # Safety
/// Its handler is safe at any point of the program.
pub unsafe fn set_action(signal: c_int, action: &libc::sigaction) {
    // SAFETY: the call only reads `action`.
    unsafe { sigaction(signal, action, std::ptr::null_mut()) };
}

pub fn unblock(signal: c_int) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call fills the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, set.as_ptr(), std::ptr::null_mut());
    }
}

#[cfg(interposes)]
mod next {
    use std::ffi::{CStr, c_int, c_void};
    use std::sync::atomic::AtomicPtr;
    use std::sync::atomic::Ordering::Relaxed;

    struct Next(&'static CStr, AtomicPtr<c_void>);

    impl Next {
        fn address(&self) -> *mut c_void {
            if self.1.load(Relaxed).is_null() {
                // SAFETY: the name ends in a zero.
                let find = |scope| unsafe { libc::dlsym(scope, self.0.as_ptr()) };
                // If only a library of the program links ours, the C library comes before it.
                let found = Some(find(libc::RTLD_NEXT)).filter(|next| !next.is_null());
                (self.1).store(found.unwrap_or_else(|| find(libc::RTLD_DEFAULT)), Relaxed);
            }
            self.1.load(Relaxed)
        }
    }

    macro_rules! functions {
        ($($cache:ident $symbol:literal $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
            $(
                static $cache: Next = Next($symbol, AtomicPtr::new(std::ptr::null_mut()));

                /// # Safety
                /// As for the C library's function.
                pub unsafe fn $name($($argument: $type),*) -> $result {
                    type Function = unsafe extern "C" fn($($type),*) -> $result;
                    // SAFETY: the C library defines the name, with this type.
                    unsafe { std::mem::transmute::<*mut c_void, Function>($cache.address())($($argument),*) }
                }
            )*

            extern "C" fn find_all() {
                $($cache.address();)*
            }
        };
    }

    functions! {
        SIGACTION c"sigaction" sigaction(number: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
        SIGNAL c"signal" signal(number: c_int, handler: libc::sighandler_t) -> libc::sighandler_t;
        ABORT c"abort" abort() -> !;
        EXIT c"_exit" _exit(code: c_int) -> !;
    }

    /// Runs when the program is loaded, because a signal handler must not look a name up.
    #[used]
    #[unsafe(link_section = ".init_array")]
    static FIND_ALL: extern "C" fn() = find_all;
}
