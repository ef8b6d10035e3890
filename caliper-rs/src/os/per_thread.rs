//! A value for each thread, which is dropped when the thread ends.
//!
//! A `thread_local!` would allocate and take the loader's lock on its first use, and a library's
//! constructor may hold that lock while it waits for this thread.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::OnceLock;

use super::reentry::{Inside, MOVING, thread_state};

pub struct PerThread<T> {
    key: OnceLock<Option<libc::pthread_key_t>>,
    kind: PhantomData<fn() -> T>,
}

impl<T> PerThread<T> {
    pub const fn new() -> Self {
        Self {
            key: OnceLock::new(),
            kind: PhantomData,
        }
    }

    /// Only `make` allocates. `None` if it gives nothing, or if the thread is inside the library.
    pub fn with<R>(
        &self,
        make: impl FnOnce() -> Option<T>,
        work: impl FnOnce(&mut T) -> Option<R>,
    ) -> Option<R> {
        if thread_state() >= MOVING {
            return None;
        }
        let _inside = Inside::new();
        // SAFETY: the key's value is null or the box that is made here. This is its only borrow,
        // because any nested call returns above.
        unsafe {
            let key = self.key.get().copied().flatten();
            let mut value = key.map_or(std::ptr::null_mut(), |key| libc::pthread_getspecific(key));
            if value.is_null() {
                let (new, key) = (make()?, (*self.key.get_or_init(Self::new_key))?);
                value = Box::into_raw(Box::new(new)).cast();
                libc::pthread_setspecific(key, value);
            }
            work(&mut *value.cast::<T>())
        }
    }

    fn new_key() -> Option<libc::pthread_key_t> {
        unsafe extern "C" fn end<T>(value: *mut c_void) {
            let _inside = Inside::new();
            // SAFETY: it is the box that `with` made, which the key has let go of.
            drop(unsafe { Box::from_raw(value.cast::<T>()) });
        }
        let mut key = 0;
        // SAFETY: the call only fills `key`.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(end::<T>)) } == 0).then_some(key)
    }
}
