//! The program's source files, and whether they are still the ones that were compiled.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use caliper_data::profile::activity::Binary;
use caliper_data::symbols::files;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// A recording names its files itself, and a report gets passed around: nothing but code goes into it.
const EXTENSIONS: [&str; 28] = [
    "rs", "c", "h", "cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++", "inl", "ipp", "tcc",
    "tpp", "cu", "cuh", "f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "py", "pyx",
];

pub struct SourceOptions {
    /// Where to look first.
    pub folders: Vec<PathBuf>,
    pub no_source: bool,
    /// Whether a report holds whole files, not excerpts.
    pub whole_files: bool,
}

/// What is known of the program that ran.
pub struct Build {
    /// A file saved later than this was not compiled into it, with the words for that.
    limit: Option<(SystemTime, &'static str)>,
    /// The executable's path, if another one lies there now.
    rebuilt: Option<String>,
}

impl Build {
    pub fn run_at(time: Option<SystemTime>) -> Self {
        let doubt = "This file was saved after the run, so its lines may have moved.";
        Self {
            limit: time.map(|time| (time, doubt)),
            rebuilt: None,
        }
    }

    pub fn of(program: &Binary) -> Self {
        let doubt = "It was saved after the program was built, so its lines may have moved.";
        // The date was rounded down.
        let built = UNIX_EPOCH.checked_add(Duration::from_secs(program.modified.saturating_add(1)));
        // A program that is not here, as on another machine, says nothing about the source.
        let is_rebuilt = files::is_rebuilt(program, &program.file).unwrap_or(false);
        Self {
            limit: built.map(|time| (time, doubt)),
            rebuilt: is_rebuilt.then(|| program.file.clone()),
        }
    }

    pub fn note(&self) -> Option<String> {
        Some(format!(
            "{} was rebuilt after the run; line numbers are those of the program that ran, and \
             today's source may differ",
            self.rebuilt.as_ref()?
        ))
    }

    fn doubt(&self, saved: Option<SystemTime>) -> Option<&'static str> {
        let newer = self.limit.filter(|&(limit, _)| saved > Some(limit));
        let rebuilt = "The program was rebuilt after the run, so its lines may have moved.";
        let rebuilt = self.rebuilt.as_ref().map(|_| rebuilt);
        newer.map(|(_, doubt)| doubt).or(rebuilt)
    }
}

pub struct SourceText {
    pub text: String,
    /// Why it may not be what was compiled.
    pub doubt: Option<&'static str>,
}

impl SourceText {
    /// The first line is 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        let mut lines = self.text.trim_start_matches('\u{feff}').lines();
        lines.nth(number.checked_sub(1)? as usize)
    }
}

impl SourceOptions {
    /// An error says why there is no text.
    pub fn read(&self, path: &Path, build: &Build) -> Result<SourceText, &'static str> {
        if self.no_source {
            return Err("The report was written with --no-source.");
        }
        let extension = path.extension().unwrap_or_default();
        if !(EXTENSIONS.iter()).any(|known| extension.eq_ignore_ascii_case(known)) {
            return Err("Its name is not that of a Rust, C, C++, Fortran or Python file.");
        }
        let found = self.find(path);
        let found = found.ok_or("It was not found. Name its folder with --source-dir DIR.")?;
        let unreadable = |_| "It could not be read. Check its permissions.";
        let facts = found.metadata().map_err(unreadable)?;
        if facts.len() > MAX_FILE_BYTES {
            return Err("It is larger than the limit of 4 MiB.");
        }
        Ok(SourceText {
            text: String::from_utf8_lossy(&std::fs::read(found).map_err(unreadable)?).into_owned(),
            doubt: build.doubt(facts.modified().ok()),
        })
    }

    /// The longest tail of `path` that a source folder has, or else `path` itself.
    fn find(&self, path: &Path) -> Option<PathBuf> {
        let parts: Vec<_> = path.components().collect();
        let tails = (0..parts.len()).map(|first| parts[first..].iter().collect::<PathBuf>());
        let in_folders = tails
            .filter(|tail| tail.is_relative())
            .flat_map(|tail| self.folders.iter().map(move |folder| folder.join(&tail)));
        in_folders
            .chain([path.to_owned()])
            .find(|file| file.is_file())
    }
}
