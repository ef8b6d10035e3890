//! The library as a tool of OMPT, which LLVM's and Intel's runtimes look for when they start.
//!
//! The numbers and signatures are those of the OpenMP specification 5.1, chapter 4.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use caliper::__private::openmp::{self, Barrier, Task, Team};
use caliper_data::openmp::Directive;
use caliper_data::trace::Access;

use super::binary::Binary;

const BEGIN: c_int = 1;
const END: c_int = 2;
const INITIAL_TASK: c_int = 0x1;
const EXPLICIT_TASK: c_int = 0x4;
const TARGET_TASK: c_int = 0x8;
const UNTIED_TASK: c_int = 0x1000_0000;
const LEAGUE: c_int = 0x4000_0000;

type Lookup = unsafe extern "C" fn(*const c_char) -> *const c_void;
type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *mut Tool;
/// The word that the runtime keeps for us with each parallel region. It starts as 0.
type Region<'a> = Option<&'a mut Option<&'static Team>>;
/// The same with each task. That of an implicit one stays 0.
type TaskWord = *mut Task;

#[repr(C)]
pub struct Tool {
    initialize: unsafe extern "C" fn(Lookup, c_int, *mut u64) -> c_int,
    finalize: extern "C" fn(*mut u64),
    data: u64,
}

#[repr(C)]
struct Dependence {
    address: usize,
    kind: c_int,
}

/// The runtime's code and ours, where no construct of the program lies.
static NOT_THE_PROGRAM: OnceLock<[Range<usize>; 2]> = OnceLock::new();

static HAS_UNTIED_TASKS: AtomicBool = AtomicBool::new(false);

/// A runtime takes one tool, so one that the user has chosen comes first.
///
/// # Safety
/// Only an OpenMP runtime may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *mut Tool {
    let find = |scope, name: &CStr| {
        // SAFETY: the name is a C string.
        unsafe { libc::dlsym(scope, name.as_ptr()) }
    };
    // SAFETY: a function of this name has this signature, and gets the runtime's arguments.
    let other = unsafe {
        let next = find(libc::RTLD_NEXT, c"ompt_start_tool");
        let next = std::mem::transmute::<*mut c_void, Option<StartTool>>(next);
        next.map_or(std::ptr::null_mut(), |next| next(version, runtime))
    };
    let is_named = std::env::var_os("OMP_TOOL_LIBRARIES").is_some_and(|it| !it.is_empty());
    // The thread sanitizer depends on a tool that the runtime loads by itself.
    let is_sanitized = !find(libc::RTLD_DEFAULT, c"__tsan_init").is_null();
    // SAFETY: it only clears the message of a failed look-up, which the program might take for its own.
    unsafe { libc::dlerror() };
    if !other.is_null() || is_named || is_sanitized {
        openmp::note_unseen("the runtime serves one tool, and another was there first");
        return other;
    }
    if crate::start::is_dormant() {
        return std::ptr::null_mut();
    }
    extern "C" fn finalize(_: *mut u64) {}
    Box::into_raw(Box::new(Tool {
        initialize,
        finalize,
        data: 0,
    }))
}

unsafe extern "C" fn initialize(lookup: Lookup, _device: c_int, _: *mut u64) -> c_int {
    type SetCallback = unsafe extern "C" fn(c_int, *const ()) -> c_int;
    // SAFETY: the runtime's function of this name has this signature.
    let set = unsafe {
        let set = lookup(c"ompt_set_callback".as_ptr());
        std::mem::transmute::<*const c_void, Option<SetCallback>>(set)
    };
    let Some(set) = set else { return 0 };
    let runtime = Binary::holding(lookup as usize).filter(|it| !it.file.is_empty());
    NOT_THE_PROGRAM.get_or_init(|| [runtime.map_or(0..0, |it| it.range), Binary::own_range()]);
    let callbacks = [
        (3, parallel_begin as *const ()),
        (4, parallel_end as _),
        (5, task_create as _),
        (6, task_schedule as _),
        (7, implicit_task as _),
        (16, sync_region_wait as _),
        (17, mutex_released as _),
        (18, dependences as _),
        (20, work as _),
        (23, sync_region as _),
        (26, mutex_acquire as _),
        (27, mutex_acquired as _),
    ];
    for (event, callback) in callbacks {
        // SAFETY: each callback has the signature of its event.
        unsafe { set(event, callback) };
    }
    1
}

/// After a tail call from a body, the return address is the runtime's own.
#[inline(always)]
fn place(return_address: usize) -> usize {
    let mut others = NOT_THE_PROGRAM.get().into_iter().flatten();
    match others.any(|range| range.contains(&return_address)) {
        true => 0,
        false => return_address.saturating_sub(1),
    }
}

extern "C" fn parallel_begin(
    _task: TaskWord,
    _frame: usize,
    region: Region,
    _requested: c_uint,
    flags: c_int,
    code: usize,
) {
    if let Some(region) = region {
        *region = (flags & LEAGUE == 0)
            .then(|| openmp::fork(place(code)))
            .flatten();
    }
}

extern "C" fn parallel_end(region: Region, _task: TaskWord, _flags: c_int, _code: usize) {
    if region.is_some_and(|team| team.is_some()) {
        openmp::finish();
    }
}

extern "C" fn implicit_task(
    endpoint: c_int,
    region: *const Option<&'static Team>,
    _task: TaskWord,
    size: c_uint,
    number: c_uint,
    flags: c_int,
) {
    if endpoint == BEGIN && flags & INITIAL_TASK == 0 {
        // SAFETY: it is the word that `parallel_begin` set, or null.
        if let Some(&Some(team)) = unsafe { region.as_ref() } {
            openmp::join(team, number, size);
        }
    }
}

extern "C" fn work(kind: c_int, endpoint: c_int, _: usize, _: TaskWord, _count: u64, code: usize) {
    let directive = match kind {
        // From 5.2 on, a loop's kind tells its schedule.
        1 | 5 | 10..=13 => Some(Directive::Loop),
        2 => Some(Directive::Sections),
        3 | 4 | 8 => None,
        _ => return,
    };
    match endpoint {
        BEGIN => openmp::begin_share(directive, place(code)),
        _ if directive.is_some() => openmp::end_share(),
        _ => {}
    }
}

const TASKWAIT: c_int = 5;
const TASKGROUP: c_int = 6;

extern "C" fn sync_region(kind: c_int, endpoint: c_int, _: usize, _: TaskWord, code: usize) {
    match (kind, endpoint) {
        (TASKGROUP, BEGIN) => openmp::begin_taskgroup(place(code)),
        (TASKGROUP, END) => openmp::end_taskgroup(),
        _ => {}
    }
}

extern "C" fn sync_region_wait(
    kind: c_int,
    endpoint: c_int,
    region: usize,
    task: Option<&Task>,
    code: usize,
) {
    const END_OF_REGION: c_int = 9;
    if endpoint == END && HAS_UNTIED_TASKS.load(Relaxed) {
        openmp::resume_task(task.copied().unwrap_or_default());
    }
    let barrier = match (kind, endpoint) {
        (TASKWAIT, BEGIN) => return openmp::begin_taskwait(place(code)),
        (TASKWAIT, END) => return openmp::end_taskwait(),
        (TASKGROUP, BEGIN) => return openmp::await_taskgroup(),
        (END_OF_REGION, BEGIN) => return openmp::arrive(),
        // The barrier that ends a region has none by then.
        (1..=4 | 8, END) if region != 0 => return openmp::end_barrier(),
        // Before 5.1, that barrier is told from others by its address.
        (2, BEGIN) if code == 0 => return openmp::arrive(),
        (2, BEGIN) => Barrier::Implicit,
        (3, BEGIN) => Barrier::Explicit,
        (1 | 4, BEGIN) => Barrier::Internal,
        (8, BEGIN) => Barrier::OfShare,
        _ => return,
    };
    openmp::begin_barrier(barrier, place(code));
}

fn lock_of(kind: c_int) -> Option<Directive> {
    match kind {
        1 | 3 => Some(Directive::Lock),
        5 => Some(Directive::Critical),
        7 => Some(Directive::Ordered),
        _ => None,
    }
}

extern "C" fn mutex_acquire(kind: c_int, _hint: c_uint, _way: c_uint, _lock: u64, code: usize) {
    lock_of(kind).inspect(|&directive| openmp::request(directive, place(code)));
}

extern "C" fn mutex_acquired(kind: c_int, _lock: u64, _code: usize) {
    lock_of(kind).inspect(|_| openmp::acquired());
}

extern "C" fn mutex_released(kind: c_int, _lock: u64, _code: usize) {
    if lock_of(kind).is_some_and(|directive| directive != Directive::Lock) {
        openmp::release();
    }
}

extern "C" fn task_create(
    _creator: TaskWord,
    _frame: usize,
    task: Option<&mut Task>,
    flags: c_int,
    _has_dependences: c_int,
    code: usize,
) {
    if flags & UNTIED_TASK != 0 && !HAS_UNTIED_TASKS.load(Relaxed) {
        HAS_UNTIED_TASKS.store(true, Relaxed);
    }
    if let Some(task) = task.filter(|_| flags & (EXPLICIT_TASK | TARGET_TASK) != 0) {
        *task = openmp::create_task(place(code), 0);
    }
}

unsafe extern "C" fn dependences(task: Option<&Task>, items: *const Dependence, count: c_int) {
    let (Some(&task), false) = (task, items.is_null()) else {
        return;
    };
    // SAFETY: the runtime passes so many.
    let items = unsafe { std::slice::from_raw_parts(items, count.max(0) as usize) };
    let uses = items.iter().filter_map(|item| {
        let access = match item.kind {
            1 => Access::Read,
            2 | 3 => Access::Write,
            4 => Access::WriteInTurn,
            7 => Access::WriteTogether,
            _ => return None,
        };
        Some((item.address, access))
    });
    openmp::note_use(task, uses);
}

unsafe extern "C" fn task_schedule(prior: TaskWord, status: c_int, next: TaskWord) {
    // SAFETY: each is the word of a task that lives, or null.
    let [before, after] =
        [prior, next].map(|it| unsafe { it.as_ref() }.copied().unwrap_or_default());
    match status {
        // It is complete, cancelled, or detached.
        1 | 3 | 4 => openmp::end_task(before),
        // It yields, or is switched out.
        2 | 7 => {
            let kept = openmp::switch_task(before, after);
            if kept != before {
                // SAFETY: only a task with a word changes.
                unsafe { prior.write(kept) };
            }
        }
        _ => {}
    }
}
