//! What `libcaliper_hooks.so` tells a recorder of a program's calls of the C library.
//!
//! The recorder is that of `libcaliper.so`, or a Rust program's own. That may be of another release,
//! so any change here needs a new number in [`LISTEN`].

use std::ffi::{CStr, c_int};

/// The name of the function of the type [`Listen`].
pub const LISTEN: &CStr = c"caliper_rs_listen_1";

/// Replaces the kinds of call that are told. Returns those of `wanted` that can be.
pub type Listen = extern "C" fn(listener: &'static Listener, wanted: u8) -> u8;

pub const HEAP: u8 = 1;
pub const IO: u8 = 2;
pub const LOCKS: u8 = 4;

/// The answer of [`Listener::weigh`] for a block that is not followed.
pub const SKIP: u16 = u16::MAX;

/// On what a thread slept.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Sleep {
    Lock,
    Other,
}

#[repr(C)]
pub struct Listener {
    /// Before a block is allocated: whether to follow it, and for how much it stands.
    pub weigh: extern "C" fn(bytes: usize) -> u16,
    /// Once it is. The result is kept with the block, unless it is 0.
    pub claim: extern "C" fn(bytes: usize, weight: u16) -> u64,
    /// The arguments are those of an earlier `claim`.
    pub release: unsafe extern "C" fn(claim: u64, bytes: usize),
    pub transferred: extern "C" fn(file: c_int, is_write: bool, bytes: u64, nanoseconds: u64),
    pub closed: extern "C" fn(file: c_int),
    /// An allocator that makes such a call may hold its lock.
    pub slept: extern "C" fn(on: Sleep, is_no_allocators: bool, nanoseconds: u64),
    /// The thread's calls are ignored until `resume` gets the result.
    pub pause: extern "C" fn() -> u32,
    pub resume: extern "C" fn(state: u32),
}
