//! Serves a large-count call with the plain function, where the MPI has no other.
//!
//! Programs such as mpi4py use the `_c` forms if the loader finds them, and it finds ours.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::os::reentry::lock;
use caliper_data::mpi::arguments::{Request, c_int};

/// `MPI_ERR_COUNT`, in every MPI.
pub const TOO_LARGE: c_int = 2;

type Arrays = Vec<Vec<c_int>>;

/// The arguments of one call.
pub struct Narrowing {
    /// Of the arrays that describe the data, and of those that describe the room for it.
    lengths: Option<[c_int; 2]>,
    arrays: Arrays,
}

pub trait Narrow<To> {
    /// `None` if it does not fit. `name` is the argument's.
    ///
    /// # Safety
    /// An array is null, or as long as the call's lengths say.
    unsafe fn narrow(self, name: &str, call: &mut Narrowing) -> Option<To>;
}

impl<T> Narrow<T> for T {
    #[inline(always)]
    unsafe fn narrow(self, _: &str, _: &mut Narrowing) -> Option<T> {
        Some(self)
    }
}

macro_rules! wide_numbers {
    ($($wide:ty),*) => {$(
        impl Narrow<c_int> for $wide {
            #[inline(always)]
            unsafe fn narrow(self, _: &str, _: &mut Narrowing) -> Option<c_int> {
                self.try_into().ok()
            }
        }

        impl Narrow<*const c_int> for *const $wide {
            unsafe fn narrow(self, name: &str, call: &mut Narrowing) -> Option<*const c_int> {
                let length = call.lengths?[usize::from(name.starts_with("room"))];
                if self.is_null() || length <= 0 {
                    return Some(self.cast());
                }
                // SAFETY: the caller's promise.
                let wide = unsafe { std::slice::from_raw_parts(self, length as usize) };
                let narrow = wide.iter().map(|&number| number.try_into().ok());
                call.arrays.push(narrow.collect::<Option<_>>()?);
                Some(call.arrays.last()?.as_ptr())
            }
        }
    )*};
}
wide_numbers!(i64, isize);

impl Narrowing {
    #[inline(always)]
    pub fn new(lengths: Option<[c_int; 2]>) -> Self {
        let arrays = Vec::new();
        Self { lengths, arrays }
    }

    /// MPI may read the arrays until the request is complete, as it is once its handle is reused.
    pub fn keep_for(self, request: Request) {
        static KEPT: Mutex<BTreeMap<u64, Arrays>> = Mutex::new(BTreeMap::new());
        if !self.arrays.is_empty() {
            lock(&KEPT).insert(request.number(), self.arrays);
        }
    }
}
