//! Finds the runtime that a caller would have reached without us.
//!
//! A process may have several, since Python's wheels each bring a copy. A region that ran on one,
//! with a body that asks another for its thread's number, would compute wrong results.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use crate::openmp::binary::{self, Binary};

const PROBE: &CStr = c"omp_get_thread_num";

pub struct Runtime {
    range: Range<usize>,
    /// In the order of the names that it was loaded for; 0 for one that it lacks.
    pub functions: Box<[usize]>,
    /// `None` if it is not recorded here: LLVM's runtime has these functions too, and speaks OMPT.
    pub queries: Option<Queries>,
}

#[derive(Clone, Copy)]
pub struct Queries {
    pub thread_number: extern "C" fn() -> u32,
    pub team_size: extern "C" fn() -> u32,
}

/// A binary that has called us. They form a list that only grows, so reading it takes no lock.
struct Caller {
    range: Range<usize>,
    /// `None` if it knows nothing of OpenMP, and is only where a tail call returns to.
    runtime: Option<&'static Runtime>,
    unloaded: u64,
    next: Option<&'static Caller>,
}

static CALLERS: AtomicPtr<Caller> = AtomicPtr::new(std::ptr::null_mut());
/// After a library was unloaded, another may lie in its place.
static UNLOADED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// That of the body that the thread runs.
    pub static IN_TEAM: Cell<Option<&'static Runtime>> = const { Cell::new(None) };
}

fn callers() -> impl Iterator<Item = &'static Caller> {
    // SAFETY: it is null or leaked, and published with release.
    std::iter::successors(unsafe { CALLERS.load(Acquire).as_ref() }, |it| it.next)
}

pub fn look_for_unloading() {
    let unloaded = binary::unloaded();
    if unloaded != UNLOADED.load(Relaxed) {
        UNLOADED.store(unloaded, Relaxed);
    }
}

/// The runtime of the code at `address`, and whether that code is sure to be the caller's. The
/// function that it called is `names[called]`.
#[inline(always)]
pub fn of(address: usize, names: &[&CStr], called: usize) -> Option<(&'static Runtime, bool)> {
    let unloaded = UNLOADED.load(Relaxed);
    let mut current = callers().take_while(|it| it.unloaded == unloaded);
    let runtime = match current.find(|it| it.range.contains(&address)) {
        Some(caller) => caller.runtime,
        None => add_caller(address, names, names[called], unloaded),
    };
    runtime
        .map(|it| (it, true))
        .or_else(|| Some((guess(names, called)?, false)))
}

#[cold]
fn guess(names: &[&CStr], called: usize) -> Option<&'static Runtime> {
    let known = IN_TEAM
        .get()
        .or_else(|| callers().find_map(|it| it.runtime));
    known.or_else(|| {
        let runtime = load(unbound(None, names[called])?, names)?;
        add(runtime.range.clone(), Some(runtime), UNLOADED.load(Relaxed));
        Some(runtime)
    })
}

#[cold]
fn add_caller(
    address: usize,
    names: &[&CStr],
    called: &CStr,
    unloaded: u64,
) -> Option<&'static Runtime> {
    let (caller, ours) = (Binary::holding(address)?, Binary::own_range());
    let is_openmp = |name: &[u8]| name.starts_with(b"omp_") || name.starts_with(b"GOMP_");
    // SAFETY: a thread is running its code.
    let imports = unsafe { caller.imports(is_openmp) };
    let is_bound = |target: &&usize| {
        **target != 0 && ![&ours, &caller.range].iter().any(|it| it.contains(target))
    };
    let runtime = match imports.iter().find(is_bound) {
        _ if imports.is_empty() || caller.range == ours => None,
        Some(&target) => load(target, names),
        // A worker must not wait for the loader: its master may be in a library's constructor.
        None => (IN_TEAM.get()).or_else(|| load(unbound(Some(&caller), called)?, names)),
    };
    add(caller.range, runtime, unloaded);
    runtime
}

fn add(range: Range<usize>, runtime: Option<&'static Runtime>, unloaded: u64) {
    let next = None;
    let caller = Box::into_raw(Box::new(Caller {
        range,
        runtime,
        unloaded,
        next,
    }));
    let _ = CALLERS.fetch_update(Release, Acquire, |head| {
        // SAFETY: no other thread sees the new entry yet, and the old one is leaked.
        unsafe { (*caller).next = head.as_ref() };
        Some(caller)
    });
}

/// An address in the runtime to which the loader would bind `caller` now.
fn unbound(caller: Option<&Binary>, called: &CStr) -> Option<usize> {
    let own_libraries = || symbol(open(&caller?.file, libc::RTLD_NOLOAD)?, PROBE);
    // A linker drops the runtime if this library has all that the program calls of it.
    let dropped = || symbol(open(c"libgomp.so.1", libc::RTLD_GLOBAL)?, PROBE);
    symbol(libc::RTLD_NEXT, called)
        .or_else(own_libraries)
        .or_else(dropped)
}

/// The runtime that holds `address`. It stays loaded from now on.
fn load(address: usize, names: &[&CStr]) -> Option<&'static Runtime> {
    let mut known = callers().filter_map(|it| it.runtime);
    if let Some(runtime) = known.find(|it| it.range.contains(&address)) {
        return Some(runtime);
    }
    let binary = Binary::holding(address)?;
    let library = open(&binary.file, libc::RTLD_NOLOAD)?;
    // Another tool may stand between us and the program's runtime.
    let is_global = symbol(libc::RTLD_NEXT, PROBE) == symbol(library, PROBE);
    let scope = if is_global { libc::RTLD_NEXT } else { library };
    let ours = Binary::own_range();
    let function = |name: &&CStr| {
        let found = symbol(scope, name).filter(|it| !ours.contains(it));
        found.or_else(|| symbol(libc::RTLD_NEXT, name)).unwrap_or(0)
    };
    let query = |name| {
        // SAFETY: both functions that are asked for have this signature.
        symbol(scope, name)
            .map(|it| unsafe { std::mem::transmute::<usize, extern "C" fn() -> u32>(it) })
    };
    let speaks_ompt = symbol(library, c"__kmpc_fork_call").is_some();
    let queries = query(PROBE)
        .zip(query(c"omp_get_num_threads"))
        .filter(|_| !speaks_ompt);
    Some(Box::leak(Box::new(Runtime {
        range: binary.range,
        functions: names.iter().map(function).collect(),
        queries: queries.map(|(thread_number, team_size)| Queries {
            thread_number,
            team_size,
        }),
    })))
}

/// The program itself is not opened, since its scope is the global one.
fn open(file: &CStr, flags: i32) -> Option<*mut c_void> {
    // SAFETY: the name is a C string.
    let library =
        (!file.is_empty()).then(|| unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | flags) });
    found(library?)
}

fn symbol(scope: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the scope is a library's or the next one, and the names are C strings.
    let address = unsafe {
        // Locks have an older form with another layout, which some loaders would choose.
        let current = libc::dlvsym(scope, name.as_ptr(), c"OMP_3.0".as_ptr());
        if current.is_null() {
            libc::dlsym(scope, name.as_ptr())
        } else {
            current
        }
    };
    found(address).map(|it| it as usize)
}

/// Clears the message of a failure, which the program might take for its own.
fn found(result: *mut c_void) -> Option<*mut c_void> {
    // SAFETY: it has no arguments.
    unsafe { libc::dlerror() };
    (!result.is_null()).then_some(result)
}
