//! The arguments of MPI's functions, in forms that suit every MPI.
#![allow(unsafe_code)]

pub use std::ffi::c_int;
use std::ffi::{c_char, c_void};

use super::abi::abi;

pub type In = *const c_void;
pub type Out = *mut c_void;
pub type Ints = *const c_int;
pub type Text = *const c_char;
/// `MPI_Aint`.
pub type Address = isize;
pub type Offset = i64;

pub type Comm = Handle;
pub type Datatype = Handle;
pub type Group = Handle;
pub type Info = Handle;
pub type Message = Handle;
pub type Op = Handle;
pub type Request = Handle;
pub type Window = Handle;

/// An `int` in some MPIs and a pointer in others. It travels as a whole machine word, whose other
/// bits may hold anything.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    #[inline(always)]
    pub fn number(self) -> u64 {
        (self.0 & abi().handle_mask) as u64
    }

    #[inline(always)]
    pub fn world() -> Self {
        Self(abi().predefined.comm_world)
    }

    #[inline(always)]
    pub fn is(self, predefined: usize) -> bool {
        self.number() == predefined as u64
    }
}

/// A pointer in every MPI.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct File(usize);

impl File {
    pub fn number(self) -> u64 {
        self.0 as u64
    }
}

/// A pointer to one handle or to an array of them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handles(*mut c_void);

impl Handles {
    /// # Safety
    /// The array is that long.
    #[inline(always)]
    pub unsafe fn at(self, index: usize) -> Handle {
        // SAFETY: the caller's promise.
        Handle(unsafe {
            match abi().handle_mask {
                usize::MAX => *self.0.cast::<usize>().add(index),
                _ => *self.0.cast::<u32>().add(index) as usize,
            }
        })
    }

    /// # Safety
    /// It points to a handle.
    #[inline(always)]
    pub unsafe fn get(self) -> Handle {
        // SAFETY: the caller's promise.
        unsafe { self.at(0) }
    }

    /// Gives nothing for a null pointer, as in a faulty call.
    ///
    /// # Safety
    /// It is null, or points to `count` handles while the iterator lives.
    #[inline(always)]
    pub unsafe fn each(self, count: c_int) -> impl Iterator<Item = Handle> {
        let count = if self.0.is_null() { 0 } else { count.max(0) };
        // SAFETY: the caller's promise.
        (0..count as usize).map(move |index| unsafe { self.at(index) })
    }
}

/// Room for a handle that MPI gives us, and may later take back.
#[derive(Default)]
pub struct Slot(usize);

impl Slot {
    pub fn pointer(&mut self) -> Handles {
        Handles((&raw mut self.0).cast())
    }

    pub fn handle(&self) -> Handle {
        // SAFETY: a word is as large as any handle.
        unsafe { Handles((&raw const self.0).cast_mut().cast()).get() }
    }
}

/// A pointer to one status or to an array of them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Statuses(*mut c_void);

/// Room for the status of any MPI.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct SpareStatus([u64; 4]);

/// A status that MPI has filled.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Status(*const c_int);

impl Statuses {
    pub fn within(room: &mut [SpareStatus]) -> Self {
        Self(room.as_mut_ptr().cast())
    }

    #[inline(always)]
    pub fn are_ignored(self) -> bool {
        self.0.addr() == abi().status_ignore
    }

    /// # Safety
    /// MPI has filled this status, which outlives the result.
    #[inline(always)]
    pub unsafe fn at(self, index: usize) -> Status {
        // SAFETY: the caller's promise.
        Status(unsafe { self.0.byte_add(index * abi().status_bytes) }.cast())
    }

    /// # Safety
    /// As for [`at`](Self::at).
    #[inline(always)]
    pub unsafe fn get(self) -> Status {
        Status(self.0.cast())
    }
}

impl SpareStatus {
    #[inline(always)]
    pub fn pointer(&mut self) -> Statuses {
        Statuses((&raw mut self.0).cast())
    }

    /// For a status that the program may ignore and we need.
    #[inline(always)]
    pub fn unless_given(&mut self, status: Statuses) -> Statuses {
        if status.are_ignored() {
            self.pointer()
        } else {
            status
        }
    }
}

impl Status {
    #[inline(always)]
    fn field(self, index: usize) -> c_int {
        // SAFETY: whoever made `self` vouched for the status.
        unsafe { *self.0.add(abi().status_source + index) }
    }

    #[inline(always)]
    pub fn source(self) -> c_int {
        self.field(0)
    }

    #[inline(always)]
    pub fn tag(self) -> c_int {
        self.field(1)
    }

    pub fn error(self) -> c_int {
        self.field(2)
    }

    /// `None` if only MPI can tell.
    #[inline(always)]
    pub fn bytes(self) -> Option<u64> {
        let offset = abi().status_length?;
        // SAFETY: as above. A status of Fortran's is aligned as its integers are.
        Some(unsafe { self.0.byte_add(offset).cast::<usize>().read_unaligned() } as u64)
    }
}
