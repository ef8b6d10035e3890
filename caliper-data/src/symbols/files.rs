//! Finds and maps a binary, its separate debug files and its source.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use memmap2::Mmap;
use object::Object;
use typed_arena::Arena;

use crate::profile::activity::{Binary, modified};

/// Where distributions install debug files.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// The bytes that a binary's tables borrow.
#[derive(Default)]
pub struct Storage {
    files: Arena<Mmap>,
    pub decompressed: Arena<Vec<u8>>,
}

/// Only a small part of a binary with debug information is ever read.
#[allow(unsafe_code)]
pub fn map(path: impl AsRef<Path>) -> std::io::Result<Mmap> {
    // SAFETY: linkers replace a binary and do not write into it, which a running program could
    // not survive either.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// Whether `path` holds another build than the one that ran. It fails if there is no such file.
pub fn is_rebuilt(binary: &Binary, path: &str) -> std::io::Result<bool> {
    if !std::fs::metadata(path)?.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    if binary.build_id.is_empty() {
        return Ok(modified(path) != binary.modified);
    }
    let file = map(path)?;
    let build_id = object::File::parse(&*file).and_then(|found| found.build_id());
    Ok(build_id != Ok(Some(&binary.build_id)))
}

impl Storage {
    pub fn count_files(&self) -> usize {
        self.files.len()
    }

    pub fn open(&self, path: &Path) -> std::io::Result<object::File<'_>> {
        object::File::parse(self.bytes(path)?).map_err(std::io::Error::other)
    }

    fn bytes(&self, path: &Path) -> std::io::Result<&[u8]> {
        // A binary names these files itself, and opening a pipe would never return.
        if !path.metadata()?.is_file() {
            return Err(std::io::Error::other("it is not a file"));
        }
        Ok(self.files.alloc(map(path)?))
    }

    /// The file that holds what was stripped from `binary`, and its path.
    pub fn debug_file(
        &self,
        binary: &object::File,
        path: &Path,
    ) -> Option<(object::File<'_>, PathBuf)> {
        let build_id = binary.build_id().ok().flatten();
        let link = binary.gnu_debuglink().ok().flatten();
        let linked = link.and_then(|(name, _)| {
            let (name, folder) = (str::from_utf8(name).ok()?, path.parent()?);
            let mirror = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
            Some([folder.to_owned(), folder.join(".debug"), mirror].map(|it| it.join(name)))
        });
        let candidates =
            (build_id.and_then(by_build_id).into_iter()).chain(linked.into_iter().flatten());
        candidates.filter(|it| it != path).find_map(|candidate| {
            let bytes = self.bytes(&candidate).ok()?;
            let file = object::File::parse(bytes).ok()?;
            let is_of_this_build = match build_id {
                Some(_) => file.build_id() == Ok(build_id),
                None => link.is_some_and(|(_, sum)| crc32fast::hash(bytes) == sum),
            };
            is_of_this_build.then_some((file, candidate))
        })
    }

    /// The file into which `dwz` moved what several binaries share.
    pub fn shared_debug_file(&self, debug: &object::File, path: &Path) -> Option<object::File<'_>> {
        let (name, build_id) = debug.gnu_debugaltlink().ok()??;
        let named = path
            .canonicalize()
            .ok()?
            .parent()?
            .join(str::from_utf8(name).ok()?);
        ([Some(named), by_build_id(build_id)].iter().flatten())
            .filter_map(|candidate| self.open(candidate).ok())
            .find(|file| file.build_id() == Ok(Some(build_id)))
    }
}

fn by_build_id(build_id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
}

/// Where a source file lies. A relative path, as `-ffile-prefix-map` leaves it, is looked for from
/// the binary's folder upwards.
pub fn source_path(file: &str, binary: &Path) -> String {
    let mut near = binary.ancestors().skip(1).map(|folder| folder.join(file));
    let found = near.find(|it| it.is_file()).unwrap_or_else(|| file.into());
    // Each unit may reach a header by another way, such as `build/../include`.
    let mut plain = PathBuf::new();
    for part in found.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    // Behind a symbolic link, `..` leads elsewhere.
    if !plain.is_file() {
        plain = found.canonicalize().unwrap_or(plain);
    }
    plain.to_string_lossy().into_owned()
}
