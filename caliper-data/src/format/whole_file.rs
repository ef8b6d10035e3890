use std::io::ErrorKind::{AlreadyExists, NotFound};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that appears whole, at [`commit`](Self::commit), or not at all.
pub struct WholeFile(Target);

enum Target {
    Renamed(BufWriter<NamedTempFile>, PathBuf),
    /// Renaming would replace a device or a pipe.
    Special(BufWriter<std::fs::File>),
}

const BUFFER_BYTES: usize = 1 << 16;
const MAX_RETRIES: usize = 20;

impl WholeFile {
    /// Creates missing folders, and leaves an existing file alone until the commit.
    pub fn create(path: &Path) -> io::Result<Self> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            let file = std::fs::File::options().write(true).open(path)?;
            return Ok(Self(Target::Special(BufWriter::new(file))));
        }
        // Write through a symbolic link, not over it.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(Path::new("."));
        let file = despite_removal(|| {
            std::fs::create_dir_all(folder)?;
            tempfile::Builder::new()
                .prefix(".cali-")
                .suffix(".tmp")
                // The default would make the file private to its owner.
                .make_in(folder, |path| std::fs::File::create_new(path))
        })?;
        let writer = BufWriter::with_capacity(BUFFER_BYTES, file);
        Ok(Self(Target::Renamed(writer, path)))
    }

    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Target::Renamed(writer, path) => {
                writer.into_inner()?.persist(path)?;
                Ok(())
            }
            Target::Special(mut writer) => writer.flush(),
        }
    }
}

/// Runs `make`, which makes a folder and then a file in it. Another rank may remove the folder in
/// between, since it finds it empty. Then `make` runs again.
pub fn despite_removal<T>(mut make: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..MAX_RETRIES {
        match make() {
            Err(cause) if matches!(cause.kind(), NotFound | AlreadyExists) => {}
            outcome => return outcome,
        }
    }
    make()
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Target::Renamed(writer, _) => writer.write(bytes),
            Target::Special(writer) => writer.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match &mut self.0 {
            Target::Renamed(writer, _) => writer.flush(),
            Target::Special(writer) => writer.flush(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_rank_that_removes_the_empty_folder_does_not_fail_anothers_file() {
        let (parent, start) = (tempfile::tempdir().unwrap(), Barrier::new(2));
        let folders = Vec::from_iter((0..100).map(|it| parent.path().join(it.to_string())));
        let failures = std::thread::scope(|scope| {
            scope.spawn(|| {
                for folder in &folders {
                    start.wait();
                    let _ = (0..200).any(|_| std::fs::remove_dir(folder).is_ok());
                }
            });
            let write = |folder: &PathBuf| {
                start.wait();
                let file = WholeFile::create(&folder.join("rank-0.json"));
                file.and_then(WholeFile::commit).err()
            };
            Vec::from_iter(folders.iter().filter_map(write))
        });
        assert!(failures.is_empty(), "{failures:?}");
    }
}
