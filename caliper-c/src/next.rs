//! The functions of the C library for which this library stands in.

use std::ffi::{CStr, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// The definition that the program would have called without us.
pub struct Next(&'static [u8], AtomicPtr<c_void>);

impl Next {
    /// `name` ends in a zero.
    pub const fn new(name: &'static str) -> Self {
        Self(name.as_bytes(), AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn address(&self) -> *mut c_void {
        if self.1.load(Relaxed).is_null() {
            let name = CStr::from_bytes_until_nul(self.0).unwrap_or_default();
            // SAFETY: the name is a C string.
            (self.1).store(
                unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) },
                Relaxed,
            );
        }
        self.1.load(Relaxed)
    }
}
