//! `libcaliper_hooks.so`: stands in for the C library's functions that allocate, read, write and
//! wait, and tells the process's recorder.
//!
//! It is apart from `libcaliper.so` so that other runs pay nothing for it. It keeps no thread-local
//! state, since the loader allocates that with the functions here.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code)]

mod heap;
mod io;
mod listener;
mod locks;
mod real;
mod streams;

use caliper_data::launch::hooks::{HEAP, IO, Listen, Listener};

const _: Listen = caliper_rs_listen_1;

#[unsafe(no_mangle)]
pub extern "C" fn caliper_rs_listen_1(listener: &'static Listener, mut wanted: u8) -> u8 {
    if wanted & HEAP != 0 && !heap::is_possible() {
        wanted &= !HEAP;
    }
    if wanted & IO != 0 {
        streams::watch();
    }
    listener::set(listener, wanted);
    wanted
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = find_all;

/// A signal handler or the child of a `fork` must not look a name up.
extern "C" fn find_all() {
    listener::keeping_errno(|| {
        heap::find_all();
        io::find_all();
        locks::find_all();
    });
}
