//! The exported functions, and what each means.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::CStr;

use caliper::__private::openmp::{self, Barrier};
use caliper_data::openmp::Directive::{self, Critical, Lock, Loop, Ordered, Sections};

use super::call::{Call, Outcome, invoke};
use super::runtimes::{self, IN_TEAM, Runtime};
use super::{parallel, tasks};

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Region,
    RegionWithReductions,
    StartRegion,
    EndRegion,
    BeginShare(Directive),
    EndShare,
    EndShareAndWait,
    Barrier,
    Acquire(Directive),
    Release,
    Task,
    TaskLoop,
    TaskWait,
    BeginTaskGroup,
    EndTaskGroup,
}

macro_rules! entries {
    ($($meaning:expr => $($name:ident)*;)*) => {
        #[allow(non_camel_case_types)]
        enum Entry { $($($name,)*)* }
        const NAMES: &[&CStr] = &[$($(c_string(concat!(stringify!($name), "\0")),)*)*];
        const MEANINGS: &[Meaning] = &[$($({ let _ = Entry::$name; $meaning },)*)*];
        $($(
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                naked_asm!(
                    ".cfi_startproc",
                    #[cfg(target_arch = "aarch64")] "mov w9, {}; b {}",
                    #[cfg(target_arch = "x86_64")] "mov eax, {}; jmp {}",
                    ".cfi_endproc",
                    const Entry::$name as u32, sym stand_in,
                )
            }
        )*)*
    };
}

entries! {
    Meaning::Region =>
        GOMP_parallel GOMP_parallel_sections GOMP_parallel_loop_static GOMP_parallel_loop_dynamic
        GOMP_parallel_loop_guided GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_dynamic
        GOMP_parallel_loop_nonmonotonic_guided GOMP_parallel_loop_nonmonotonic_runtime
        GOMP_parallel_loop_maybe_nonmonotonic_runtime;
    Meaning::RegionWithReductions => GOMP_parallel_reductions;
    Meaning::StartRegion =>
        GOMP_parallel_start GOMP_parallel_sections_start GOMP_parallel_loop_static_start
        GOMP_parallel_loop_dynamic_start GOMP_parallel_loop_guided_start
        GOMP_parallel_loop_runtime_start;
    Meaning::EndRegion => GOMP_parallel_end;
    Meaning::BeginShare(Loop) =>
        GOMP_loop_start GOMP_loop_static_start GOMP_loop_dynamic_start GOMP_loop_guided_start
        GOMP_loop_runtime_start GOMP_loop_nonmonotonic_dynamic_start
        GOMP_loop_nonmonotonic_guided_start GOMP_loop_nonmonotonic_runtime_start
        GOMP_loop_maybe_nonmonotonic_runtime_start GOMP_loop_ordered_start
        GOMP_loop_ordered_static_start GOMP_loop_ordered_dynamic_start
        GOMP_loop_ordered_guided_start GOMP_loop_ordered_runtime_start GOMP_loop_doacross_start
        GOMP_loop_doacross_static_start GOMP_loop_doacross_dynamic_start
        GOMP_loop_doacross_guided_start GOMP_loop_doacross_runtime_start
        GOMP_loop_ull_start GOMP_loop_ull_static_start GOMP_loop_ull_dynamic_start
        GOMP_loop_ull_guided_start GOMP_loop_ull_runtime_start
        GOMP_loop_ull_nonmonotonic_dynamic_start GOMP_loop_ull_nonmonotonic_guided_start
        GOMP_loop_ull_nonmonotonic_runtime_start GOMP_loop_ull_maybe_nonmonotonic_runtime_start
        GOMP_loop_ull_ordered_start GOMP_loop_ull_ordered_static_start
        GOMP_loop_ull_ordered_dynamic_start GOMP_loop_ull_ordered_guided_start
        GOMP_loop_ull_ordered_runtime_start GOMP_loop_ull_doacross_start
        GOMP_loop_ull_doacross_static_start GOMP_loop_ull_doacross_dynamic_start
        GOMP_loop_ull_doacross_guided_start GOMP_loop_ull_doacross_runtime_start;
    Meaning::BeginShare(Sections) => GOMP_sections_start GOMP_sections2_start;
    Meaning::EndShare => GOMP_loop_end_nowait GOMP_sections_end_nowait;
    Meaning::EndShareAndWait =>
        GOMP_loop_end GOMP_loop_end_cancel GOMP_sections_end GOMP_sections_end_cancel;
    Meaning::Barrier => GOMP_barrier GOMP_barrier_cancel GOMP_single_copy_start GOMP_single_copy_end;
    Meaning::Acquire(Critical) => GOMP_critical_start GOMP_critical_name_start;
    Meaning::Acquire(Ordered) => GOMP_ordered_start;
    Meaning::Release => GOMP_critical_end GOMP_critical_name_end GOMP_ordered_end;
    Meaning::Acquire(Lock) => omp_set_lock omp_set_nest_lock omp_set_lock_ omp_set_nest_lock_;
    Meaning::Task => GOMP_task;
    Meaning::TaskLoop => GOMP_taskloop GOMP_taskloop_ull;
    Meaning::TaskWait => GOMP_taskwait;
    Meaning::BeginTaskGroup => GOMP_taskgroup_start;
    Meaning::EndTaskGroup => GOMP_taskgroup_end;
}

const fn c_string(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name has one zero, at its end"),
    }
}

/// Makes a [`Call`] of the arguments, for the entry whose number is in `eax`. If the call is passed
/// on, the runtime finds the stack as the program left it, and OMPT reports the program's address.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn stand_in() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp", ".cfi_def_cfa_offset 16", ".cfi_offset rbp, -16",
        "push r9", ".cfi_def_cfa_offset 24",
        "push r8", ".cfi_def_cfa_offset 32",
        "push rcx", ".cfi_def_cfa_offset 40",
        "push rdx", ".cfi_def_cfa_offset 48",
        "push rsi", ".cfi_def_cfa_offset 56",
        "push rdi", ".cfi_def_cfa_offset 64",
        "mov edi, eax",
        "mov rsi, rsp",
        "call {}",
        "mov r11, rdx",
        "mov rdi, [rsp]", "mov rsi, [rsp + 8]", "mov rdx, [rsp + 16]",
        "mov rcx, [rsp + 24]", "mov r8, [rsp + 32]", "mov r9, [rsp + 40]",
        "add rsp, 56", ".cfi_def_cfa_offset 8", ".cfi_same_value rbp",
        "test r11, r11",
        "jz 2f",
        "jmp r11",
        "2:",
        "ret",
        ".cfi_endproc",
        sym handle,
    )
}

/// The same, with the entry's number in `w9`.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn stand_in() {
    naked_asm!(
        ".cfi_startproc",
        "stp x0, x1, [sp, -80]!", ".cfi_def_cfa_offset 80",
        "stp x2, x3, [sp, 16]", "stp x4, x5, [sp, 32]", "stp x6, x7, [sp, 48]",
        "stp x29, x30, [sp, 64]", ".cfi_offset x29, -16", ".cfi_offset x30, -8",
        "add x29, sp, 64",
        "mov w0, w9",
        "mov x1, sp",
        "bl {}",
        "mov x16, x1",
        "cbz x16, 2f",
        "ldp x0, x1, [sp]", "ldp x2, x3, [sp, 16]", "ldp x4, x5, [sp, 32]", "ldp x6, x7, [sp, 48]",
        "2:",
        "ldp x29, x30, [sp, 64]", ".cfi_restore x29", ".cfi_restore x30",
        "add sp, sp, 80", ".cfi_def_cfa_offset 0",
        "cbz x16, 3f",
        "br x16",
        "3:",
        "ret",
        ".cfi_endproc",
        sym handle,
    )
}

const MAX_HELD: usize = 16;

thread_local! {
    /// How many critical sections the thread is in, and their runtimes. Leaving one is often a tail
    /// call, whose return address says nothing.
    static HELD: (Cell<usize>, [Cell<Option<&'static Runtime>>; MAX_HELD]) =
        const { (Cell::new(0), [const { Cell::new(None) }; MAX_HELD]) };
}

/// The runtime, and the place of the construct if it is known.
#[inline(always)]
fn destination(
    entry: usize,
    body: usize,
    return_address: usize,
) -> Option<(&'static Runtime, usize)> {
    use Meaning::{Region, RegionWithReductions, StartRegion, Task, TaskLoop};
    let meaning = MEANINGS[entry];
    let is_region = matches!(meaning, Region | RegionWithReductions | StartRegion);
    if is_region && IN_TEAM.get().is_none() {
        runtimes::look_for_unloading();
    }
    if meaning == Meaning::Release {
        let innermost = HELD.with(|(count, held)| {
            count.set(count.get().checked_sub(1)?);
            held.get(count.get())?.get()
        });
        if let Some(runtime) = innermost {
            return Some((runtime, 0));
        }
    }
    let has_body = is_region || matches!(meaning, Task | TaskLoop);
    let place = if has_body { body } else { return_address - 1 };
    let (runtime, is_callers) = runtimes::of(place, NAMES, entry)?;
    if matches!(meaning, Meaning::Acquire(Critical | Ordered)) {
        HELD.with(|(count, held)| {
            held.get(count.replace(count.get() + 1))
                .inspect(|it| it.set(Some(runtime)));
        });
    }
    Some((runtime, if is_callers { place } else { 0 }))
}

unsafe extern "C-unwind" fn handle(entry: u32, call: *const Call) -> Outcome {
    let entry = entry as usize;
    // SAFETY: `stand_in` passes its frame.
    let (arguments, return_address) = unsafe { (Call::arguments(call), (*call).return_address) };
    let found = destination(entry, arguments[0], return_address);
    let Some((runtime, place)) = found.filter(|(runtime, _)| runtime.functions[entry] != 0) else {
        fail_as_the_loader_would(NAMES[entry]);
    };
    let (real, meaning) = (runtime.functions[entry], MEANINGS[entry]);
    let passed_on = Outcome {
        result: 0,
        pass_to: real,
    };
    // These two keep a list, whether or not a session begins or ends between them.
    let is_paired = matches!(meaning, Meaning::StartRegion | Meaning::EndRegion);
    if runtime.queries.is_none() || !(is_paired || openmp::is_recording()) {
        return passed_on;
    }
    let around = |after: fn()| {
        // SAFETY: it is the function that the program called, with its arguments.
        let result = unsafe { invoke(real, arguments) };
        after();
        result
    };
    // SAFETY: as above, and each function gets the calls that it is written for.
    let result = unsafe {
        match meaning {
            Meaning::Region => parallel::region(real, runtime, arguments, false),
            Meaning::RegionWithReductions => parallel::region(real, runtime, arguments, true),
            Meaning::StartRegion => parallel::start(real, runtime, arguments),
            Meaning::EndRegion => parallel::end(real, arguments),
            Meaning::Task => tasks::task(real, runtime, arguments),
            Meaning::TaskLoop => tasks::task_loop(real, runtime, arguments),
            Meaning::BeginShare(directive) => {
                openmp::begin_share(Some(directive), place);
                return passed_on;
            }
            Meaning::EndShare => {
                openmp::end_share();
                return passed_on;
            }
            Meaning::BeginTaskGroup => {
                openmp::begin_taskgroup(place);
                return passed_on;
            }
            Meaning::Release => around(openmp::release),
            Meaning::EndShareAndWait => {
                openmp::begin_barrier(Barrier::OfShare, place);
                around(openmp::end_barrier)
            }
            Meaning::Barrier => {
                openmp::begin_barrier(Barrier::Explicit, place);
                around(openmp::end_barrier)
            }
            Meaning::Acquire(directive) => {
                openmp::request(directive, place);
                around(openmp::acquired)
            }
            Meaning::TaskWait => {
                openmp::begin_taskwait(place);
                around(openmp::end_taskwait)
            }
            Meaning::EndTaskGroup => {
                openmp::await_taskgroup();
                around(openmp::end_taskgroup)
            }
        }
    };
    Outcome { result, pass_to: 0 }
}

#[cold]
fn fail_as_the_loader_would(name: &CStr) -> ! {
    let name = name.to_string_lossy();
    let message = format!(
        "caliper: the program calls {name}, which no OpenMP runtime defines; link it with -fopenmp\n"
    );
    let _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
    std::process::exit(127)
}
