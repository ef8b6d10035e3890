//! The shared libraries that record programs in other languages. `cali` holds copies, so that
//! installing `cali` is all the set-up.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use caliper_data::format::WholeFile;

/// Its bytes are empty on systems that have no such library.
pub struct Library {
    pub name: &'static str,
    /// With their hash.
    built: (&'static [u8], u64),
}

macro_rules! library {
    ($name:literal, $package:ident) => {
        Library {
            name: $name,
            built: cfg_select! {
                all(target_os = "linux", target_env = "gnu") => { caliper_macros::shared_library_of!($package) }
                _ => { (&[], 0) }
            },
        }
    };
}

pub static RECORDER: Library = library!("libcaliper.so", caliper_c);
/// Only for the heap, I/O and locks.
pub static HOOKS: Library = library!("libcaliper_hooks.so", caliper_hooks);

impl Library {
    pub fn bytes(&self) -> &'static [u8] {
        self.built.0
    }

    /// The library as a file. It lies in the user's cache folder, which a cluster's hosts share, and
    /// stays there for the processes that outlive `cali`.
    pub fn unpack(&self) -> Result<PathBuf> {
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = (cache.filter(|it| it.is_absolute()))
            .or(std::env::home_dir().map(|it| it.join(".cache")));
        let temporary = std::env::temp_dir().join(format!("caliper-rs-{}", user()));
        let in_cache = cache.and_then(|cache| unpack_in(&cache.join("caliper-rs"), self).ok());
        in_cache.map_or_else(|| unpack_in(&temporary, self), Ok).context(
            "cannot unpack the recording library; set XDG_CACHE_HOME to a folder of your own that all hosts share",
        )
    }
}

fn unpack_in(folder: &Path, library: &Library) -> Result<PathBuf> {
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
    let (bytes, hash) = library.built;
    let path = folder.join(format!("{hash:016x}")).join(library.name);
    if !path
        .metadata()
        .is_ok_and(|it| it.len() == bytes.len() as u64)
    {
        let mut file = WholeFile::create(&path)?;
        file.write_all(bytes)?;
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
