//! Small questions to MPI, and the constants that differ between its implementations.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use mpi_sys as ffi;

pub use ffi::{
    MPI_Comm as Comm, MPI_Datatype as Datatype, MPI_Message as Message, MPI_Request as Request,
    MPI_Status as Status,
};

pub const SUCCESS: c_int = 0;

/// A handle is a pointer in Open MPI and an integer in MPICH.
pub trait Handle {
    fn number(self) -> u64;
}

macro_rules! handles {
    ($($handle:ty),*) => {$(
        impl Handle for $handle {
            #[inline]
            fn number(self) -> u64 {
                self.0 as u64
            }
        }
    )*};
}
handles!(Comm, Message, Request);

/// The size of `count` items, without the gaps of a derived type.
///
/// # Safety
/// `datatype` is valid, unless `count` is 0.
#[inline]
pub unsafe fn bytes(count: impl Into<i64>, datatype: Datatype) -> u64 {
    let (count, mut size) = (count.into(), 0);
    if count <= 0 {
        return 0;
    }
    // SAFETY: the caller vouches for the type.
    unsafe { ffi::PMPI_Type_size_x(datatype, &raw mut size) };
    (count as u64).saturating_mul(size.max(0) as u64)
}

/// Counted in bytes, because the receive's own type may be freed by now, or only partly filled.
#[inline]
pub fn received_bytes(status: &Status) -> u64 {
    let mut bytes = 0;
    // SAFETY: the type is predefined, and MPI only reads the status.
    unsafe { ffi::PMPI_Get_elements_x(status, ffi::RSMPI_UINT8_T, &raw mut bytes) };
    bytes.max(0) as u64
}

pub fn was_cancelled(status: &Status) -> bool {
    let mut flag = 0;
    // SAFETY: MPI only reads the status.
    unsafe { ffi::PMPI_Test_cancelled(status, &raw mut flag) };
    flag != 0
}

/// Leaves the request as it is.
///
/// # Safety
/// `request` is valid.
pub unsafe fn status_if_complete(request: Request) -> Option<Status> {
    let (mut flag, mut status) = (0, MaybeUninit::<Status>::zeroed());
    // SAFETY: the caller vouches for the request, and a status is plain numbers.
    unsafe {
        let code = ffi::PMPI_Request_get_status(request, &raw mut flag, status.as_mut_ptr());
        (code == SUCCESS && flag != 0).then(|| status.assume_init())
    }
}

#[inline]
pub fn is_truncation(code: c_int) -> bool {
    let mut class = SUCCESS;
    if code != SUCCESS {
        // SAFETY: MPI only writes the class.
        unsafe { ffi::PMPI_Error_class(code, &raw mut class) };
    }
    class == ffi::MPI_ERR_TRUNCATE as c_int
}

#[inline]
pub fn is_null_process(rank: c_int) -> bool {
    // SAFETY: a constant.
    rank == unsafe { ffi::RSMPI_PROC_NULL }
}

#[inline]
pub fn is_from_null_process(message: Message) -> bool {
    // SAFETY: a constant.
    message == unsafe { ffi::RSMPI_MESSAGE_NO_PROC }
}

/// `MPI_IN_PLACE` is a macro that the bindings lack. It is 1 in Open MPI and in the standard ABI,
/// whose `MPI_STATUS_IGNORE` is null, and -1 in MPICH's family, whose is not.
#[inline]
pub fn is_in_place(buffer: *const c_void) -> bool {
    // SAFETY: a constant.
    let is_mpich = !unsafe { ffi::RSMPI_STATUS_IGNORE }.is_null();
    buffer.addr() == if is_mpich { usize::MAX } else { 1 }
}

/// Room for a status that the program ignores and we need.
pub struct SpareStatus(MaybeUninit<Status>);

impl SpareStatus {
    #[inline]
    pub fn new() -> Self {
        Self(MaybeUninit::zeroed())
    }

    #[inline]
    pub fn unless_given(&mut self, status: *mut Status) -> *mut Status {
        // SAFETY: a constant.
        if status == unsafe { ffi::RSMPI_STATUS_IGNORE } {
            self.0.as_mut_ptr()
        } else {
            status
        }
    }
}

/// An array argument, which may be null if it is empty or the call is in error.
///
/// # Safety
/// `start` is null or points to `length` items that outlive `'a`.
#[inline]
pub unsafe fn array<'a, T>(start: *const T, length: c_int) -> &'a [T] {
    if start.is_null() || length <= 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start, length as usize) }
}
