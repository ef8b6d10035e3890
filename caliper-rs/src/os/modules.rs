//! Which files the addresses of this process belong to, so that they can be resolved later.
#![allow(unsafe_code)]

use caliper_data::profile::activity::modified;
use caliper_data::trace::Module;

/// Appends those of `loaded` that are not `known` yet, and returns them.
pub fn add_new(known: &mut Vec<Module>, loaded: Vec<Module>) -> &[Module] {
    let before = known.len();
    for mut module in loaded {
        if !known.iter().any(|it| is_same(it, &module)) {
            module.binary.modified = modified(&module.binary.file);
            known.push(module);
        }
    }
    &known[before..]
}

/// Whether they are one build at one address.
pub fn is_same(a: &Module, b: &Module) -> bool {
    (a.start, &a.binary.build_id) == (b.start, &b.binary.build_id)
        && (!a.binary.build_id.is_empty() || a.binary.file == b.binary.file)
}

#[cfg(not(target_os = "linux"))]
pub fn loaded() -> Vec<Module> {
    Vec::new()
}

/// Takes the loader's lock.
#[cfg(target_os = "linux")]
pub fn loaded() -> Vec<Module> {
    let mut modules: Vec<Module> = Vec::new();
    // SAFETY: `add` expects this vector, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(linux::add), (&raw mut modules).cast()) };
    // The names are read in another folder. The kernel's own library has no file.
    for binary in modules.iter_mut().map(|module| &mut module.binary) {
        if let (Some(1..), Ok(file)) = (binary.file.find('/'), std::path::absolute(&binary.file)) {
            binary.file = file.to_string_lossy().into_owned();
        }
    }
    // The program comes first, and has no name.
    if let (Some(program), Ok(file)) = (modules.first_mut(), std::env::current_exe()) {
        program.binary.file = file.to_string_lossy().into_owned();
    }
    modules
}

/// The addresses of a loaded binary's segments of one kind.
///
/// # Safety
/// `info` is the argument of a running call from `dl_iterate_phdr`.
#[cfg(target_os = "linux")]
pub unsafe fn segments(
    info: &libc::dl_phdr_info,
    kind: u32,
) -> impl Iterator<Item = std::ops::Range<usize>> {
    // SAFETY: the loader gives this many headers.
    let headers = (0..info.dlpi_phnum.into()).map(|at| unsafe { &*info.dlpi_phdr.add(at) });
    headers.filter(move |it| it.p_type == kind).map(|it| {
        let start = (info.dlpi_addr as usize).wrapping_add(it.p_vaddr as usize);
        start..start + it.p_memsz as usize
    })
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{CStr, c_int, c_void};
    use std::slice;

    use super::Module;
    use caliper_data::profile::activity::Binary;

    /// # Safety
    /// `info` comes from the loader, and `modules` points to a `Vec<Module>`.
    pub unsafe extern "C" fn add(
        info: *mut libc::dl_phdr_info,
        _: usize,
        modules: *mut c_void,
    ) -> c_int {
        // SAFETY: by the contract above. The loader keeps the module mapped during this call.
        let (info, modules) = unsafe { (&*info, &mut *modules.cast::<Vec<Module>>()) };
        if info.dlpi_phdr.is_null() || info.dlpi_name.is_null() {
            return 0;
        }
        // SAFETY: the loader gives a C string.
        let name = unsafe { CStr::from_ptr(info.dlpi_name) };
        // SAFETY: by the contract above.
        let ranges = |kind| unsafe { super::segments(info, kind) };
        let build_id = ranges(libc::PT_NOTE)
            .filter(|at| ranges(libc::PT_LOAD).any(|by| by.start <= at.start && at.end <= by.end))
            // SAFETY: the notes lie in a loaded segment.
            .find_map(|at| build_id(unsafe { slice::from_raw_parts(at.start as _, at.len()) }));
        modules.push(Module {
            binary: Binary {
                file: name.to_string_lossy().into_owned(),
                build_id: build_id.unwrap_or_default().to_vec(),
                modified: 0,
            },
            bias: info.dlpi_addr as usize as u64,
            start: ranges(libc::PT_LOAD).map(|at| at.start).min().unwrap_or(0) as u64,
            end: ranges(libc::PT_LOAD).map(|at| at.end).max().unwrap_or(0) as u64,
        });
        0
    }

    fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
        const NT_GNU_BUILD_ID: usize = 3;
        loop {
            let mut word = || Some(u32::from_ne_bytes(notes.split_off(..4)?.try_into().ok()?));
            let [name_bytes, value_bytes, kind] = [word()?, word()?, word()?].map(|it| it as usize);
            let name = notes.split_off(..name_bytes.next_multiple_of(4))?;
            let value = notes.split_off(..value_bytes.next_multiple_of(4))?;
            if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
                return value.get(..value_bytes);
            }
        }
    }
}
