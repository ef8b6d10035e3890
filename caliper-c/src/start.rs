//! Starts recording when the library is loaded.

use caliper::__private::whole_process;

use crate::program::Program;

#[cfg_attr(not(test), used)]
#[cfg_attr(not(test), unsafe(link_section = ".init_array"))]
#[cfg_attr(test, allow(dead_code))]
static START: extern "C" fn() = start;

extern "C" fn start() {
    // SAFETY: it is the thread's own `errno`, which C promises to be 0 when `main` starts.
    let errno = unsafe { *libc::__errno_location() };
    match Program::current() {
        Program::Launcher | Program::Recording => {}
        Program::Annotated => whole_process::start_annotated(),
        Program::Unchanged => whole_process::start_unchanged(),
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}
