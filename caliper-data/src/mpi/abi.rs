//! The sizes and constants that differ between families of MPI, from the `mpi.h` of each.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

pub const SUCCESS: c_int = 0;

pub struct Abi {
    /// The bits of a machine word that a handle fills.
    pub handle_mask: usize,
    pub status_bytes: usize,
    /// The position of `MPI_SOURCE` among a status's integers. The tag and the error follow it.
    pub status_source: usize,
    /// The offset at which a status holds its message's bytes, where that is a plain `size_t`.
    pub status_length: Option<usize>,
    /// Also `MPI_STATUSES_IGNORE`.
    pub status_ignore: usize,
    pub in_place: usize,
    pub proc_null: c_int,
    pub root: c_int,
    pub thread_multiple: c_int,
    pub err_truncate: c_int,
    pub err_in_status: c_int,
    pub cart: c_int,
    pub graph: c_int,
    pub dist_graph: c_int,
    pub wtime_is_global: c_int,
    pub predefined: Predefined,
}

/// Handles.
pub struct Predefined {
    pub comm_world: usize,
    pub comm_self: usize,
    pub comm_null: usize,
    pub message_no_proc: usize,
    pub byte: usize,
    pub int64: usize,
    pub double: usize,
    pub max: usize,
    pub sum: usize,
    pub no_op: usize,
}

/// MPICH, and by agreement Intel MPI, MVAPICH and Cray MPICH.
pub static MPICH: Abi = Abi {
    handle_mask: u32::MAX as usize,
    status_bytes: 20,
    status_source: 2,
    status_length: None,
    status_ignore: 1,
    in_place: usize::MAX,
    proc_null: -1,
    root: -3,
    thread_multiple: 3,
    err_truncate: 14,
    err_in_status: 17,
    cart: 2,
    graph: 1,
    dist_graph: 3,
    wtime_is_global: 0x6440_0007,
    predefined: Predefined {
        comm_world: 0x4400_0000,
        comm_self: 0x4400_0001,
        comm_null: 0x0400_0000,
        message_no_proc: 0x6c00_0000,
        byte: 0x4c00_010d,
        int64: 0x4c00_083a,
        double: 0x4c00_080b,
        max: 0x5800_0001,
        sum: 0x5800_0003,
        no_op: 0x5800_000e,
    },
};

/// The standard ABI of MPI 5.
pub static STANDARD: Abi = Abi {
    handle_mask: usize::MAX,
    status_bytes: 32,
    status_source: 0,
    status_length: None,
    status_ignore: 0,
    in_place: 1,
    proc_null: -3,
    root: -4,
    thread_multiple: 4096,
    err_truncate: 15,
    err_in_status: 19,
    cart: 211,
    graph: 212,
    dist_graph: 213,
    wtime_is_global: 504,
    predefined: Predefined {
        comm_world: 0x101,
        comm_self: 0x102,
        comm_null: 0x100,
        message_no_proc: 0x129,
        byte: 0x247,
        int64: 0x258,
        double: 0x214,
        max: 0x23,
        sum: 0x21,
        no_op: 0x3d,
    },
};

/// Open MPI 4 and 5, whose predefined handles are the addresses of its variables.
pub fn open_mpi(address_of: impl Fn(&CStr) -> Option<usize>) -> Option<Abi> {
    Some(Abi {
        handle_mask: usize::MAX,
        status_bytes: 16 + size_of::<usize>(),
        status_source: 0,
        status_length: Some(16),
        status_ignore: 0,
        in_place: 1,
        proc_null: -2,
        root: -4,
        thread_multiple: 3,
        err_truncate: 15,
        err_in_status: 18,
        cart: 1,
        graph: 2,
        dist_graph: 3,
        wtime_is_global: 3,
        predefined: Predefined {
            comm_world: address_of(c"ompi_mpi_comm_world")?,
            comm_self: address_of(c"ompi_mpi_comm_self")?,
            comm_null: address_of(c"ompi_mpi_comm_null")?,
            message_no_proc: address_of(c"ompi_message_no_proc")?,
            byte: address_of(c"ompi_mpi_byte")?,
            int64: address_of(c"ompi_mpi_int64_t")?,
            double: address_of(c"ompi_mpi_double")?,
            max: address_of(c"ompi_mpi_op_max")?,
            sum: address_of(c"ompi_mpi_op_sum")?,
            no_op: address_of(c"ompi_mpi_op_no_op")?,
        },
    })
}

/// It always points to a column, which spares each use a test.
static CURRENT: AtomicPtr<Abi> = AtomicPtr::new((&raw const STANDARD).cast_mut());

impl Abi {
    pub fn make_current(&'static self) {
        CURRENT.store(std::ptr::from_ref(self).cast_mut(), Release);
    }
}

/// That of the loaded MPI, once it has been recognised.
#[inline(always)]
pub fn abi() -> &'static Abi {
    // SAFETY: it only ever holds static references.
    unsafe { &*CURRENT.load(Acquire) }
}
