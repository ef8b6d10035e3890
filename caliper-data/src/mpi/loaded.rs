//! Tells a loaded MPI's family by its symbols.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;
use std::sync::OnceLock;

use super::abi::{self, Abi};

/// A function that every real MPI has, and that we do not wrap.
pub const LANDMARK: &CStr = c"PMPI_Comm_rank";

/// Where the loader looks for a symbol.
#[derive(Clone, Copy)]
pub struct Scope(*mut c_void);

impl Scope {
    pub const GLOBAL: Self = Self(libc::RTLD_DEFAULT);
    /// The libraries that come after the one with this code.
    pub const NEXT: Self = Self(libc::RTLD_NEXT);

    /// # Safety
    /// `handle` is from `dlopen`, and stays open while the scope is in use.
    pub unsafe fn of(handle: NonNull<c_void>) -> Self {
        Self(handle.as_ptr())
    }

    pub fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the scope is an open handle or one of the loader's constants.
        found(unsafe { libc::dlsym(self.0, name.as_ptr()) })
    }

    /// That of the MPI in this scope, if there is one that we know.
    pub fn abi(self) -> Option<&'static Abi> {
        let own = |name: &CStr| self.symbol(name);
        own(LANDMARK)?;
        if let Some(function) = own(c"PMPI_Abi_get_version") {
            type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
            let (mut major, mut minor) = (-1, -1);
            // SAFETY: this is its type, and the standard allows the call at any time.
            unsafe {
                let get_version = std::mem::transmute::<NonNull<c_void>, GetVersion>(function);
                get_version(&raw mut major, &raw mut minor);
            }
            // An MPI that was built with an ABI of its own says -1.
            if major != -1 {
                return (major == 1).then_some(&abi::STANDARD);
            }
        }
        // The target of `MPI_DUP_FN`, which all of MPICH's relatives must export.
        if own(c"MPIR_Dup_fn").is_some() {
            return Some(&abi::MPICH);
        }
        static OPEN_MPI: OnceLock<Abi> = OnceLock::new();
        let open_mpi = abi::open_mpi(|name| {
            // The program may hold a copy of the variable, which then is the one that counts.
            let address = Self::GLOBAL.symbol(name).unwrap_or(own(name)?);
            Some(address.addr().get())
        })?;
        Some(OPEN_MPI.get_or_init(|| open_mpi))
    }
}

/// Our failure must not be there for the program's next `dlerror`.
pub fn found(answer: *mut c_void) -> Option<NonNull<c_void>> {
    if answer.is_null() {
        // SAFETY: it has no preconditions.
        unsafe { libc::dlerror() };
    }
    NonNull::new(answer)
}
