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
        std::fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new()
            .prefix(".cali-")
            .suffix(".tmp")
            // The default would make the file private to its owner.
            .make_in(folder, |path| std::fs::File::create_new(path))?;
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
