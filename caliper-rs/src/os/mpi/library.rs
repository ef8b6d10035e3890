//! Finds the MPI among the loaded libraries, and its functions. It may be loaded late, and as part
//! of a plugin whose symbols are private, as with mpi4py.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use caliper_data::mpi::loaded::{LANDMARK, Scope, found};

use crate::os::modules;
use crate::os::reentry::Inside;

/// Functions that every MPI has and that we do not wrap. Stand-ins for serial builds lack the first.
const LANDMARKS: [&CStr; 2] = [LANDMARK, c"MPI_Comm_rank"];
/// Stands for a function that nobody defines. Its result is an error class in every MPI.
static ABSENT: extern "C" fn() -> c_int = {
    extern "C" fn fail() -> c_int {
        16
    }
    fail
};

/// The loader's handle. It is never closed, so the addresses that we keep stay good.
static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// Whether the loaded MPI is one that we know. If so, its column is the current one from now on.
pub fn recognise() -> bool {
    static IS_KNOWN: AtomicBool = AtomicBool::new(false);
    if !IS_KNOWN.load(Acquire) {
        let _inside = Inside::new();
        if let Some(abi) = library().and_then(Scope::abi) {
            abi.make_current();
            IS_KNOWN.store(true, Release);
        }
    }
    IS_KNOWN.load(Acquire)
}

/// The path of the loaded MPI.
pub fn file() -> Option<String> {
    let _inside = Inside::new();
    let file = file_of(LANDMARKS.into_iter().find_map(|it| library()?.symbol(it))?)?;
    Some(file.to_string_lossy().into_owned())
}

fn library() -> Option<Scope> {
    let handle = NonNull::new(LIBRARY.load(Acquire)).or_else(|| {
        let find = |name| Scope::NEXT.symbol(name).or_else(|| private_symbol(name));
        let library = open_loaded(&file_of(LANDMARKS.into_iter().find_map(find)?)?)?;
        LIBRARY.store(library.as_ptr(), Release);
        Some(library)
    })?;
    // SAFETY: the handle stays open.
    Some(unsafe { Scope::of(handle) })
}

/// Asks each loaded library in turn.
fn private_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    modules::loaded().into_iter().skip(1).find_map(|module| {
        let library = open_loaded(&CString::new(module.binary.file).ok()?)?;
        // SAFETY: the handle is used, and then the reference taken above is given back.
        unsafe {
            let found = Scope::of(library).symbol(name);
            libc::dlclose(library.as_ptr());
            found
        }
    })
}

fn open_loaded(file: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: this loads nothing, so it runs no code.
    found(unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
}

fn file_of(address: NonNull<c_void>) -> Option<CString> {
    let mut place = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: there is room for the answer, whose name is null or a C string.
    unsafe {
        libc::dladdr(address.as_ptr(), place.as_mut_ptr());
        let file = place.assume_init().dli_fname;
        (!file.is_null()).then(|| CStr::from_ptr(file).to_owned())
    }
}

/// The definition of a function that would be called if we had none: another tool's, or the MPI's.
pub struct Next {
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Next {
    /// `name` ends with a zero byte.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            address: AtomicPtr::new(null_mut()),
        }
    }

    /// Where there is none, a function that takes any arguments and returns an error.
    #[inline(always)]
    pub fn address(&self) -> *const c_void {
        let known = self.address.load(Acquire);
        if known.is_null() { self.find() } else { known }
    }

    #[inline(always)]
    pub fn is_absent(&self) -> bool {
        self.address() == ABSENT as *const c_void
    }

    #[cold]
    fn find(&self) -> *const c_void {
        let _inside = Inside::new();
        let library = library();
        let found = CStr::from_bytes_with_nul(self.name.as_bytes())
            .ok()
            .and_then(|name| Scope::NEXT.symbol(name).or_else(|| library?.symbol(name)));
        let address = found.map_or(ABSENT as *mut c_void, NonNull::as_ptr);
        // An MPI may yet be loaded.
        if library.is_some() {
            self.address.store(address, Release);
        }
        address
    }
}
