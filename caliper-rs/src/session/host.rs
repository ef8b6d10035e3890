//! How the shared library finds the recorder of a Rust program, which has a copy of its own.
#![allow(unsafe_code)]

use crate::recorder::marks::Marks;

/// The two sides may be of different releases, so it may only grow.
#[repr(C)]
pub struct Host {
    pub begin: unsafe extern "C" fn(text: *const u8, length: usize),
    pub end: unsafe extern "C" fn(text: *const u8, length: usize),
}

/// An executable with this section records itself, so the shared library starts no session.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".caliper.session"))]
pub(super) static HOST: Host = Host {
    begin: mark::<true>,
    end: mark::<false>,
};

/// # Safety
/// The arguments are the parts of a `&str`.
unsafe extern "C" fn mark<const BEGINS: bool>(text: *const u8, length: usize) {
    // SAFETY: by the contract.
    let words = unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(text, length)) };
    let marks = Marks::of_this_thread();
    match marks.name(words, text.addr()) {
        Some(name) if BEGINS => marks.begin(name, None),
        Some(name) => marks.end(name),
        None => {}
    }
}
