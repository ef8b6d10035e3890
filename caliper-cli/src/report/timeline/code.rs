//! Regions and call sites with their places in the source, and the source itself.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use caliper::__private::data::Source;
use serde::Serialize;

use crate::output::text::printable;
use crate::trace::{self, Trace};

const MAX_FILE_BYTES: u64 = 4 << 20;
/// A trace names its files itself, and a report gets passed around: nothing but code goes into it.
const EXTENSIONS: [&str; 12] = [
    "rs", "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "cu", "f", "f90", "f08",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Source code of a trace")]
pub struct SourceOptions {
    /// Look here first for the program's source files; may be repeated
    #[arg(long = "source-dir", value_name = "DIR", value_parser = folder)]
    folders: Vec<PathBuf>,
    /// Keep source code out of the report
    #[arg(long, conflicts_with = "folders")]
    no_source: bool,
}

fn folder(text: &str) -> Result<PathBuf, String> {
    match Path::new(text).is_dir() {
        true => Ok(text.into()),
        false => Err("there is no such folder".to_owned()),
    }
}

#[derive(Serialize)]
pub struct Code {
    /// Parents first.
    regions: Vec<Region>,
    sites: Vec<Site>,
    files: Vec<File>,
}

/// A position in `files`, and a line.
type Place = (usize, u32);

#[derive(Serialize)]
struct Region {
    name: String,
    parent: Option<usize>,
    place: Option<Place>,
}

#[derive(Serialize)]
struct Site {
    name: String,
    frames: Vec<Frame>,
}

#[derive(Serialize)]
struct Frame {
    name: String,
    place: Option<Place>,
    module: String,
    offset: String,
    library: bool,
}

#[derive(Serialize)]
struct File {
    path: String,
    library: bool,
    text: Option<String>,
    /// Why there is no text, or why it may be wrong.
    problem: Option<&'static str>,
}

struct Files<'a> {
    options: &'a SourceOptions,
    recorded: Option<SystemTime>,
    /// By each name that the trace has for a file.
    positions: HashMap<String, usize>,
    files: Vec<File>,
}

impl Code {
    pub fn new(trace: &Trace, options: &SourceOptions, recorded: Option<SystemTime>) -> Self {
        let mut files = Files {
            options,
            recorded,
            positions: HashMap::new(),
            files: Vec::new(),
        };
        let mut frame = |frame: &trace::Frame| Frame {
            name: printable(&frame.function),
            place: (frame.source.as_ref()).map(|source| files.place(source, frame.is_library)),
            module: printable(frame.module.rsplit('/').next().unwrap_or_default()),
            offset: format!("{:#x}", frame.offset),
            library: frame.is_library,
        };
        let site = |site: &trace::Site| Site {
            name: printable(&site.function),
            frames: site.frames.iter().map(&mut frame).collect(),
        };
        let sites = trace.sites.iter().map(site).collect();
        let tree = &trace.tree;
        let region = |path| Region {
            name: printable(tree.name(path)),
            parent: tree.parent(path),
            place: tree.source(path).map(|source| files.place(source, false)),
        };
        Self {
            regions: (0..tree.len()).map(region).collect(),
            sites,
            files: files.files,
        }
    }
}

impl Files<'_> {
    fn place(&mut self, source: &Source, library: bool) -> Place {
        if let Some(&known) = self.positions.get(&source.file) {
            return (known, source.line);
        }
        // Regions name a file from the workspace's root; debug information has its whole path.
        let path = printable(&source.file);
        let is_same = |file: &File| !file.library && Path::new(&file.path).ends_with(&path);
        let position = self.files.iter().position(is_same).unwrap_or_else(|| {
            let (text, problem) = match self.read(Path::new(&source.file), library) {
                Ok((text, problem)) => (Some(text), problem),
                Err(problem) => (None, Some(problem)),
            };
            self.files.push(File {
                path: path.clone(),
                library,
                text,
                problem,
            });
            self.files.len() - 1
        });
        self.positions.insert(source.file.clone(), position);
        (position, source.line)
    }

    fn read(
        &self,
        path: &Path,
        library: bool,
    ) -> Result<(String, Option<&'static str>), &'static str> {
        if library {
            return Err(
                "It belongs to a library, and the report holds only the program's own code.",
            );
        }
        if self.options.no_source {
            return Err("The report was written with --no-source.");
        }
        let extension = path.extension().unwrap_or_default();
        if !(EXTENSIONS.iter()).any(|known| extension.eq_ignore_ascii_case(known)) {
            return Err("Its name is not that of a Rust, C, C++ or Fortran file.");
        }
        let found = self.find(path);
        let found =
            found.ok_or("It was not found. Name its folder with cali report --source-dir DIR.")?;
        let unreadable = |_| "It could not be read. Check its permissions.";
        let facts = found.metadata().map_err(unreadable)?;
        if facts.len() > MAX_FILE_BYTES {
            return Err("It is larger than the limit of 4 MiB.");
        }
        let text = String::from_utf8_lossy(&std::fs::read(found).map_err(unreadable)?).into_owned();
        let is_newer = self.recorded.is_some() && facts.modified().ok() > self.recorded;
        let warning = "This file was saved after the run, so its lines may have moved.";
        Ok((text, is_newer.then_some(warning)))
    }

    /// The longest tail of `path` that a source folder has, or else `path` itself.
    fn find(&self, path: &Path) -> Option<PathBuf> {
        let parts: Vec<_> = path.components().collect();
        let tails = (0..parts.len()).map(|first| parts[first..].iter().collect::<PathBuf>());
        let in_folders = tails.filter(|tail| tail.is_relative()).flat_map(|tail| {
            let folders = self.options.folders.iter();
            folders.map(move |folder| folder.join(&tail))
        });
        in_folders
            .chain([path.to_owned()])
            .find(|file| file.is_file())
    }
}
