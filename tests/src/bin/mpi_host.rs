//! A program that links the library and no MPI. It runs the scenario that its second argument names,
//! from the C library that its first names, so one build of it serves the tests of every MPI.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};

type Body = extern "C" fn();
type Run = unsafe extern "C" fn(*const c_char, unsafe extern "C" fn(*const c_char, Body));

unsafe extern "C" fn in_region(name: *const c_char, body: Body) {
    // SAFETY: the library passes string literals.
    caliper::scope!(unsafe { CStr::from_ptr(name) }.to_str().unwrap());
    body();
}

#[caliper::main]
fn main() {
    let [library, scenario] =
        [1, 2].map(|at| CString::new(std::env::args().nth(at).unwrap()).unwrap());
    // SAFETY: `tests/c/hosted.c` defines the function with this type.
    unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        assert!(!library.is_null(), "{:?}", CStr::from_ptr(libc::dlerror()));
        let run = std::mem::transmute::<*mut c_void, Run>(libc::dlsym(library, c"run".as_ptr()));
        run(scenario.as_ptr(), in_region);
    }
}
