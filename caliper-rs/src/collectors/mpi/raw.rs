//! Small questions to MPI.

use crate::os::mpi::pmpi;
use caliper_data::mpi::abi::{SUCCESS, abi};
use caliper_data::mpi::arguments::{
    Datatype, Handle, In, Message, Request, SpareStatus, Status, c_int,
};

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
    unsafe { pmpi::Type_size_x(datatype, &raw mut size) };
    (count as u64).saturating_mul(size.max(0) as u64)
}

/// Counted in bytes, because the receive's own type may be freed by now, or only partly filled.
#[inline]
pub fn received_bytes(status: Status) -> u64 {
    if let Some(bytes) = status.bytes() {
        return bytes;
    }
    let (mut bytes, byte) = (0, Handle(abi().predefined.byte));
    // SAFETY: the type is predefined, and MPI only reads the status.
    unsafe { pmpi::Get_elements_x(status, byte, &raw mut bytes) };
    bytes.max(0) as u64
}

pub fn was_cancelled(status: Status) -> bool {
    let mut flag = 0;
    // SAFETY: MPI only reads the status.
    unsafe { pmpi::Test_cancelled(status, &raw mut flag) };
    flag != 0
}

/// Leaves the request as it is.
///
/// # Safety
/// `request` is valid.
pub unsafe fn status_if_complete(request: Request, room: &mut SpareStatus) -> Option<Status> {
    let (mut flag, status) = (0, room.pointer());
    // SAFETY: the caller vouches for the request.
    unsafe {
        let code = pmpi::Request_get_status(request, &raw mut flag, status);
        (code == SUCCESS && flag != 0).then(|| status.get())
    }
}

#[inline]
pub fn is_truncation(code: c_int) -> bool {
    let mut class = SUCCESS;
    if code != SUCCESS {
        // SAFETY: MPI only writes the class.
        unsafe { pmpi::Error_class(code, &raw mut class) };
    }
    class == abi().err_truncate
}

#[inline]
pub fn is_null_process(rank: c_int) -> bool {
    rank == abi().proc_null
}

#[inline]
pub fn is_from_null_process(message: Message) -> bool {
    message.is(abi().predefined.message_no_proc)
}

#[inline]
pub fn is_in_place(buffer: In) -> bool {
    buffer.addr() == abi().in_place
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
