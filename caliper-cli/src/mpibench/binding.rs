//! Loads the MPI that the launcher belongs to, and declares its functions. So one build, made with no
//! MPI at hand, serves every MPI that the recorder knows.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use std::ffi::{CStr, CString, c_int};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use caliper_data::mpi::arguments::{Comm, Datatype, Handles, In, Op, Out};
use caliper_data::mpi::loaded::Scope;

const OPEN_MPI: &[&str] = &["libmpi.so.40", "libmpi.40.dylib"];
/// As it is built from source and by Intel, and as Debian names it.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi.12.dylib"];
const OTHERS: &[&str] = &["libmpi_abi.so.1", "libmpi_abi.so.0", "libmpi.so"];

pub const ADVICE: &str = "name your MPI's library with --library";

pub fn load(chosen: Option<&Path>) -> Result<()> {
    find(chosen)?;
    for function in FUNCTIONS {
        ensure!(
            address_of(function) != 0,
            "the MPI lacks {function}; {ADVICE}"
        );
    }
    Ok(())
}

/// An MPI that is loaded already, as by `LD_PRELOAD`, comes after the chosen one and before a search.
fn find(chosen: Option<&Path>) -> Result<()> {
    if let Some(file) = chosen {
        if let Err(cause) = open(file) {
            bail!("--library: {cause}");
        }
        ensure!(
            recognise(),
            "{} is not Open MPI, a relative of MPICH, or an MPI with the standard ABI",
            file.display()
        );
        return Ok(());
    }
    let is_found = recognise() || candidates().any(|file| open(&file).is_ok() && recognise());
    ensure!(
        is_found,
        "found no MPI; put its folder into LD_LIBRARY_PATH, or {ADVICE}"
    );
    Ok(())
}

fn recognise() -> bool {
    let abi = Scope::GLOBAL.abi();
    abi.inspect(|abi| abi.make_current()).is_some()
}

/// Zero if there is no such function.
fn address_of(function: &str) -> usize {
    let found = CString::new(function).ok();
    let found = found.and_then(|name| Scope::GLOBAL.symbol(&name));
    found.map_or(0, |address| address.as_ptr().expose_provenance())
}

/// Beside the launcher first, and then wherever the loader looks.
fn candidates() -> impl Iterator<Item = PathBuf> {
    let is_set = |variable| std::env::var_os(variable).is_some();
    let names = match (is_set("OMPI_COMM_WORLD_RANK"), is_set("PMI_RANK")) {
        (true, _) => [OPEN_MPI, OTHERS].concat(),
        (_, true) => [MPICH, OTHERS].concat(),
        _ => [OPEN_MPI, MPICH, OTHERS].concat(),
    };
    let parent = std::os::unix::process::parent_id();
    let launcher = std::fs::read_link(format!("/proc/{parent}/exe")).ok();
    let prefix = launcher.as_deref().and_then(|it| it.ancestors().nth(2));
    // The system's own folders come after `LD_LIBRARY_PATH`.
    let prefix = prefix.filter(|&it| it != "/usr");
    let folders = prefix.map(|it| [it.join("lib"), it.join("lib64")]);
    let folders = folders.into_iter().flatten().chain([PathBuf::new()]);
    folders.flat_map(move |folder| Vec::from_iter(names.iter().map(|name| folder.join(name))))
}

fn open(file: &Path) -> Result<(), String> {
    let name = CString::new(file.as_os_str().as_encoded_bytes()).unwrap_or_default();
    // SAFETY: the name is a C string, and after a failure so is the loader's message.
    unsafe {
        match libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).is_null() {
            true => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into()),
            false => Ok(()),
        }
    }
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        const FUNCTIONS: &[&str] = &[$(concat!("PMPI_", stringify!($name))),*];
        $(/// # Safety
        /// As for MPI's function, once [`load`] has succeeded.
        #[inline]
        pub unsafe fn $name($($argument: $type),*) -> $result {
            static ADDRESS: LazyLock<usize> = LazyLock::new(|| address_of(concat!("PMPI_", stringify!($name))));
            type Function = unsafe extern "C" fn($($type),*) -> $result;
            // SAFETY: that is the function's type, and the caller vouches for the arguments.
            unsafe { std::mem::transmute::<usize, Function>(*ADDRESS)($($argument),*) }
        })*
    };
}

functions! {
    Init(count: Out, words: Out) -> c_int;
    Finalize() -> c_int;
    Wtick() -> f64;
    Get_library_version(text: Out, length: *mut c_int) -> c_int;
    Get_processor_name(text: Out, length: *mut c_int) -> c_int;
    Comm_rank(comm: Comm, rank: *mut c_int) -> c_int;
    Comm_size(comm: Comm, size: *mut c_int) -> c_int;
    Comm_split(comm: Comm, colour: c_int, key: c_int, new: Handles) -> c_int;
    Comm_get_attr(comm: Comm, key: c_int, value: Out, found: *mut c_int) -> c_int;
    Send(data: In, count: c_int, datatype: Datatype, to: c_int, tag: c_int, comm: Comm) -> c_int;
    Ssend(data: In, count: c_int, datatype: Datatype, to: c_int, tag: c_int, comm: Comm) -> c_int;
    Recv(room: Out, count: c_int, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, status: usize) -> c_int;
    Irecv(room: Out, count: c_int, datatype: Datatype, from: c_int, tag: c_int, comm: Comm, request: Handles) -> c_int;
    Wait(request: Handles, status: usize) -> c_int;
    Barrier(comm: Comm) -> c_int;
    Bcast(data: Out, count: c_int, datatype: Datatype, root: c_int, comm: Comm) -> c_int;
    Gather(data: In, count: c_int, datatype: Datatype, room: Out, each: c_int, as_type: Datatype,
        root: c_int, comm: Comm) -> c_int;
    Allreduce(data: In, room: Out, count: c_int, datatype: Datatype, op: Op, comm: Comm) -> c_int;
}
