//! Starts recording when the library is loaded.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use caliper::__private::{mpi, whole_process};
use caliper_data::config_syntax::{KOKKOS_VARIABLES, PRELOAD_VARIABLES};
use caliper_data::launch::{self, Program};

use crate::annotations::regions;

/// Room for the handler that saves the profile when the stack has overflowed.
const SIGNAL_STACK_BYTES: usize = 64 << 10;
/// What `cali record` sets besides the configuration, whose names Open MPI passes on by itself.
const FORWARDED: [&str; 4] = [
    "LD_PRELOAD",
    "ASAN_OPTIONS",
    KOKKOS_VARIABLES[0],
    KOKKOS_VARIABLES[1],
];

#[cfg_attr(not(test), used)]
#[cfg_attr(not(test), unsafe(link_section = ".init_array"))]
#[cfg_attr(test, allow(dead_code))]
static START: extern "C" fn() = start;

static IS_DORMANT: AtomicBool = AtomicBool::new(false);

/// Whether the program has a recorder of its own, so that this one never starts.
pub fn is_dormant() -> bool {
    IS_DORMANT.load(Relaxed)
}

extern "C" fn start() {
    // SAFETY: it is the thread's own `errno`, which C promises to be 0 when `main` starts.
    let errno = unsafe { *libc::__errno_location() };
    #[cfg(target_arch = "x86_64")]
    crate::tls::find_distance();
    crate::masks::find_all();
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    crate::process::find_all();
    crate::kokkos::yield_to_users_tool();
    match Program::at(&std::env::current_exe().unwrap_or_default()) {
        Program::Launcher => forward_to_other_hosts(),
        Program::Recording { section } => {
            mpi::stand_aside();
            regions::forward_to_host(section);
            IS_DORMANT.store(true, Relaxed);
        }
        // SAFETY: no thread of the program runs yet.
        Program::Compiler => unsafe { std::env::set_var(PRELOAD_VARIABLES[0], "off") },
        Program::Annotated => whole_process::start_annotated(),
        Program::Unchanged | Program::Closed(_) => whole_process::start_unchanged(),
    }
    if whole_process::is_recording_here() {
        add_signal_stack();
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

/// Here, unlike in `cali`, the launcher's arguments are known even if a script holds them.
fn forward_to_other_hosts() {
    let is_set = |name: &&str| std::env::var_os(name).is_some();
    let names = Vec::from_iter(FORWARDED.into_iter().filter(is_set));
    let command = Vec::from_iter(std::env::args_os());
    let is_launcher = launch::forwarding(&command[..command.len().min(1)], &[]).is_some();
    let forwarding = launch::forwarding(&command, &names).filter(|_| is_launcher);
    if let Some((variable, list)) = forwarding.filter(|_| is_set(&PRELOAD_VARIABLES[0])) {
        // SAFETY: no thread of the program runs yet.
        unsafe { std::env::set_var(variable, list) };
    }
}

/// One that the program sets later takes its place.
fn add_signal_stack() {
    // SAFETY: the first call only fills `stack`, and the memory of the second is never freed.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &raw mut stack);
        if stack.ss_flags & libc::SS_DISABLE != 0 {
            stack.ss_sp = Box::leak(Box::<[u8]>::new_uninit_slice(SIGNAL_STACK_BYTES))
                .as_mut_ptr()
                .cast();
            (stack.ss_flags, stack.ss_size) = (0, SIGNAL_STACK_BYTES);
            libc::sigaltstack(&raw const stack, std::ptr::null_mut());
        }
    }
}
