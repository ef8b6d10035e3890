//! The definitions that the program would have called without this library.

/// Defines each function, whose body gets the next definition as `$real`. They unwind when a thread
/// is cancelled. `find_all` looks up those of one use of the macro.
macro_rules! stand_ins {
    (|$real:ident| $(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty $body:block)*) => {
        $(
            #[allow(non_snake_case)]
            mod $name {
                pub static NEXT: $crate::real::Next = $crate::real::Next::new(concat!(stringify!($name), "\0"));
            }

            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> $result {
                let $real = || {
                    type Function = unsafe extern "C-unwind" fn($($kind),*) -> $result;
                    // SAFETY: the function of this name has this signature, and the arguments are the caller's.
                    unsafe { std::mem::transmute::<usize, Function>($name::NEXT.address())($($argument),*) }
                };
                $body
            }
        )*

        pub fn find_all() {
            $($name::NEXT.address();)*
        }
    };
}
pub(crate) use stand_ins;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub struct Next(&'static str, AtomicUsize);

impl Next {
    /// `name` ends in a zero.
    pub const fn new(name: &'static str) -> Self {
        Self(name, AtomicUsize::new(0))
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        match self.1.load(Relaxed) {
            0 => self.find(),
            address => address,
        }
    }

    #[cold]
    fn find(&self) -> usize {
        // SAFETY: the names are C strings. The last call only forgets a failure.
        let address = unsafe {
            let name = self.0.as_ptr().cast();
            // Before glibc 2.36, a plain lookup finds the condition variables of 2002.
            let mut address = match self.0.starts_with("pthread_cond_") {
                true => libc::dlvsym(libc::RTLD_NEXT, name, c"GLIBC_2.3.2".as_ptr()),
                false => std::ptr::null_mut(),
            };
            if address.is_null() {
                address = libc::dlsym(libc::RTLD_NEXT, name);
            }
            if address.is_null() {
                libc::dlerror();
            }
            address.addr()
        };
        self.1.store(address, Relaxed);
        address
    }
}
