//! Finds CPython among the program and its libraries, by the names that it exports.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::OnceLock;

use caliper_data::symbols::files::{is_rebuilt, map};
use caliper_data::symbols::library::Library;
use caliper_data::trace::Module;
use object::{Object, ObjectSymbol};

use super::layout::{KNOWN, Layout};
use super::memory::Memory;
use crate::os::threads::system_thread_id;

/// Where glibc and musl keep the kernel's number of a thread, from its `pthread_t`.
const IDS_IN_HANDLE: [u64; 2] = if cfg!(target_arch = "aarch64") {
    [208, 32]
} else {
    [720, 48]
};
/// Layouts may change until a version's first release candidate.
const RELEASE_CANDIDATE: u32 = 0xC;

pub const MISSING: &str = "Python functions are missing, and the interpreter's own are shown";

/// The first that was met, or why it cannot be read.
static FOUND: OnceLock<Result<Interpreter, String>> = OnceLock::new();

pub struct Interpreter {
    pub layout: Layout,
    /// The address of `_PyRuntime`.
    pub runtime: u64,
    /// The addresses of the program or library that holds it.
    pub module: Range<u64>,
    /// Those of the function that runs Python code, without the parts that were moved as rare.
    pub main_loop: Range<u64>,
    pub id_in_handle: u64,
    /// The address of `PyGILState_GetThisThreadState`.
    pub own_state: u64,
}

impl Interpreter {
    /// Safe in a signal handler.
    pub fn get() -> Option<&'static Self> {
        FOUND.get()?.as_ref().ok()
    }

    pub fn problem() -> Option<&'static String> {
        FOUND.get()?.as_ref().err()
    }

    /// Reads the module's file, unless an interpreter has been found or it is known to hold none.
    pub fn look_in(module: &Module, is_program: bool) {
        let path = match &module.binary.file {
            _ if is_program => "/proc/self/exe",
            file => file,
        };
        if FOUND.get().is_none()
            && Library::of(path).may_be_programs()
            && is_rebuilt(&module.binary, path).is_ok_and(|is_rebuilt| !is_rebuilt)
            && let Ok(bytes) = map(path)
            && let Ok(file) = object::File::parse(&*bytes)
        {
            Self::look_in_file(module, &file);
        }
    }

    fn look_in_file(module: &Module, file: &object::File) {
        // A program that has Python linked in need not export it.
        let hidden = file.section_by_name(".PyRuntime").map(|_| file.symbols());
        let find = |name: &str| {
            let hidden = hidden.iter().flat_map(|_| file.symbols());
            let symbol = (file.dynamic_symbols().chain(hidden))
                .find(|it| it.is_definition() && it.name_bytes() == Ok(name.as_bytes()))?;
            let start = symbol.address().wrapping_add(module.bias);
            Some(start..start.saturating_add(symbol.size()))
        };
        if find("PyEval_EvalFrameEx").is_some() {
            let _ = FOUND.set(Self::new(module, find).map_err(|what| {
                let (oldest, newest) = KNOWN.into_inner();
                format!(
                    "{MISSING}: this is {what}, and only the releases of CPython 3.{oldest} to 3.{newest} can be read"
                )
            }));
        }
    }

    fn new(module: &Module, find: impl Fn(&str) -> Option<Range<u64>>) -> Result<Self, String> {
        let mut memory = Memory::new();
        // Before 3.11, a version is told by a function that came with it.
        let minor = match find("Py_Version").and_then(|at| memory.half(at.start, 0)) {
            Some(version) if version >> 4 & 15 < RELEASE_CANDIDATE => {
                return Err(format!("a preview of Python 3.{}", version >> 16 & 255));
            }
            Some(version) => u64::from(version >> 16 & 255),
            None if find("PyIter_Send").is_some() => 10,
            None if find("PyFrame_GetCode").is_some() => 9,
            None => return Err("an older Python".to_owned()),
        };
        // SAFETY: the call only returns a number.
        let handle = unsafe { libc::pthread_self() } as u64;
        let mut read = || {
            let runtime = find("_PyRuntime")?.start;
            Some(Self {
                layout: Layout::of(minor, |offset| memory.word(runtime, offset))?,
                runtime,
                module: module.start..module.end,
                main_loop: find("_PyEval_EvalFrameDefault")?,
                id_in_handle: (IDS_IN_HANDLE.into_iter())
                    .find(|&at| memory.half(handle, at) == Some(system_thread_id()))?,
                own_state: find("PyGILState_GetThisThreadState")?.start,
            })
        };
        read().ok_or_else(|| match KNOWN.contains(&minor) {
            true => format!("an unusual build of Python 3.{minor}"),
            false => format!("Python 3.{minor}"),
        })
    }
}
