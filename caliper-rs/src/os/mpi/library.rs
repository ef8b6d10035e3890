//! Finds the MPI among the loaded libraries, and its functions. It may be loaded late, and as part
//! of a plugin whose symbols are private, as with mpi4py.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use super::abi::{self, Abi};
use crate::os::modules;
use crate::os::reentry::Inside;

/// Functions that every MPI has and that we do not wrap. Stand-ins for serial builds lack the first.
const LANDMARKS: [&CStr; 2] = [c"PMPI_Comm_rank", c"MPI_Comm_rank"];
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
        if let Some(abi) = library().and_then(abi_of) {
            abi.make_current();
            IS_KNOWN.store(true, Release);
        }
    }
    IS_KNOWN.load(Acquire)
}

/// The path of the loaded MPI.
pub fn file() -> Option<String> {
    let _inside = Inside::new();
    let file = file_of(landmark_in(library()?.as_ptr())?)?;
    Some(file.to_string_lossy().into_owned())
}

fn abi_of(library: NonNull<c_void>) -> Option<&'static Abi> {
    let own = |name: &CStr| symbol(library.as_ptr(), name);
    own(LANDMARKS[0])?;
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
        let address = symbol(libc::RTLD_DEFAULT, name).unwrap_or(own(name)?);
        Some(address.addr().get())
    })?;
    Some(OPEN_MPI.get_or_init(|| open_mpi))
}

fn library() -> Option<NonNull<c_void>> {
    NonNull::new(LIBRARY.load(Acquire)).or_else(|| {
        let find = |name| symbol(libc::RTLD_NEXT, name).or_else(|| private_symbol(name));
        let library = open_loaded(&file_of(LANDMARKS.into_iter().find_map(find)?)?)?;
        LIBRARY.store(library.as_ptr(), Release);
        Some(library)
    })
}

fn landmark_in(scope: *mut c_void) -> Option<NonNull<c_void>> {
    LANDMARKS.into_iter().find_map(|name| symbol(scope, name))
}

/// Asks each loaded library in turn.
fn private_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    modules::loaded().into_iter().skip(1).find_map(|module| {
        let library = open_loaded(&CString::new(module.binary.file).ok()?)?;
        let found = symbol(library.as_ptr(), name);
        // SAFETY: this gives back the reference taken above.
        unsafe { libc::dlclose(library.as_ptr()) };
        found
    })
}

fn symbol(scope: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the scope is an open handle or one of the loader's constants.
    found(unsafe { libc::dlsym(scope, name.as_ptr()) })
}

fn open_loaded(file: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: this loads nothing, so it runs no code.
    found(unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
}

/// Our failure must not be there for the program's next `dlerror`.
fn found(answer: *mut c_void) -> Option<NonNull<c_void>> {
    if answer.is_null() {
        // SAFETY: it has no preconditions.
        unsafe { libc::dlerror() };
    }
    NonNull::new(answer)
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
            .and_then(|name| {
                symbol(libc::RTLD_NEXT, name).or_else(|| symbol(library?.as_ptr(), name))
            });
        let address = found.map_or(ABSENT as *mut c_void, NonNull::as_ptr);
        // An MPI may yet be loaded.
        if library.is_some() {
            self.address.store(address, Release);
        }
        address
    }
}
