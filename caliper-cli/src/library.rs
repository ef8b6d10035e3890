//! The shared library that records programs in other languages. `cali` holds a copy, so that
//! installing `cali` is all the set-up.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use caliper_data::format::WholeFile;

pub const NAME: &str = "libcaliper.so";
/// Empty on systems that have no such library.
pub static BYTES: &[u8] = BUILT.0;
static BUILT: (&[u8], u64) = cfg_select! {
    all(target_os = "linux", target_env = "gnu") => { caliper_macros::shared_library_of!(caliper_c) }
    _ => { (&[], 0) }
};

/// The library as a file. It lies in the user's cache folder, which a cluster's hosts share, and
/// stays there for the processes that outlive `cali`.
pub fn unpack() -> Result<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache =
        (cache.filter(|it| it.is_absolute())).or(std::env::home_dir().map(|it| it.join(".cache")));
    let temporary = std::env::temp_dir().join(format!("caliper-rs-{}", user()));
    let in_cache = cache.and_then(|cache| unpack_in(&cache.join("caliper-rs")).ok());
    in_cache.map_or_else(|| unpack_in(&temporary), Ok).context(
        "cannot unpack the recording library; set XDG_CACHE_HOME to a folder of your own that all hosts share",
    )
}

fn unpack_in(folder: &Path) -> Result<PathBuf> {
    let name = folder.to_string_lossy();
    ensure!(
        !name.contains([' ', ':', '$']),
        "the loader takes no space, colon or $ in {name}"
    );
    let mut private = DirBuilder::new();
    private.mode(0o700).recursive(true);
    private.create(folder).with_context(|| name.to_string())?;
    ensure!(
        fs::symlink_metadata(folder)?.uid() == user(),
        "{name} is another user's"
    );
    ensure!(allows_programs(folder), "{name} is mounted with noexec");
    let (_, hash) = BUILT;
    let path = folder.join(format!("{hash:016x}")).join(NAME);
    if !path
        .metadata()
        .is_ok_and(|it| it.len() == BYTES.len() as u64)
    {
        let mut file = WholeFile::create(&path)?;
        file.write_all(BYTES)?;
        file.commit()?;
    }
    Ok(path)
}

fn user() -> u32 {
    // SAFETY: the call has no arguments, and cannot fail.
    unsafe { libc::geteuid() }
}

fn allows_programs(folder: &Path) -> bool {
    /// Linux's `ST_NOEXEC`.
    const NO_PROGRAMS: libc::c_ulong = 8;
    let name = std::ffi::CString::new(folder.as_os_str().as_encoded_bytes()).unwrap_or_default();
    // SAFETY: the name is a C string, and the call only fills `system`, which is plain numbers.
    unsafe {
        let mut system: libc::statvfs = std::mem::zeroed();
        libc::statvfs(name.as_ptr(), &raw mut system) != 0 || system.f_flag & NO_PROGRAMS == 0
    }
}
