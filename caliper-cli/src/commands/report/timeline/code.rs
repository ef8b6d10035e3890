//! Regions and call sites with their places in the source, and the source itself.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use caliper_analysis::input::source::{Build, SourceOptions, SourceText};
use caliper_analysis::trace::{self, Trace};
use caliper_data::profile::Source;
use caliper_data::text::printable;
use serde::Serialize;

use crate::commands::report::listing::Listing;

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
    #[serde(flatten)]
    listing: Listing,
}

/// A file that the trace names, with the lines that it names.
struct Named {
    path: String,
    library: bool,
    lines: Vec<u32>,
}

struct Files<'a> {
    options: &'a SourceOptions,
    build: Build,
    /// By each name that the trace has for a file.
    positions: HashMap<String, usize>,
    files: Vec<Named>,
}

impl Code {
    pub fn new(trace: &Trace, options: &SourceOptions, build: Build) -> Self {
        let mut files = Files {
            options,
            build,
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
            files: files.files.iter().map(|named| files.file(named)).collect(),
        }
    }
}

impl Files<'_> {
    fn place(&mut self, source: &Source, library: bool) -> Place {
        let files = &mut self.files;
        let position = *self
            .positions
            .entry(source.file.clone())
            .or_insert_with(|| {
                // Regions name a file from the workspace's root; debug information has its whole path.
                let is_same =
                    |file: &Named| !file.library && Path::new(&file.path).ends_with(&source.file);
                files.iter().position(is_same).unwrap_or_else(|| {
                    let (path, lines) = (source.file.clone(), Vec::new());
                    files.push(Named {
                        path,
                        library,
                        lines,
                    });
                    files.len() - 1
                })
            });
        files[position].lines.push(source.line);
        (position, source.line)
    }

    fn file(&self, named: &Named) -> File {
        let source = self.read(&self.locate(Path::new(&named.path)), named.library);
        File {
            path: printable(&named.path),
            library: named.library,
            listing: Listing::new(source, named.lines.iter().copied(), self.options),
        }
    }

    /// A file that has only regions is named from the workspace's root, which lies above the
    /// files that debug information names in full.
    fn locate(&self, path: &Path) -> PathBuf {
        let own = self.files.iter().filter(|file| !file.library);
        let whole = own
            .map(|file| Path::new(&file.path))
            .filter(|path| path.is_absolute());
        let mut places = whole.flat_map(Path::ancestors).map(|root| root.join(path));
        places
            .find(|place| place.is_file())
            .unwrap_or_else(|| path.to_owned())
    }

    fn read(&self, path: &Path, library: bool) -> Result<SourceText, &'static str> {
        if library {
            return Err(
                "It belongs to a library, and the report holds only the program's own code.",
            );
        }
        self.options.read(path, &self.build)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_with_only_regions_is_found_beside_those_with_calls() {
        let workspace = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(workspace.path().join("app/src")).unwrap();
        std::fs::write(workspace.path().join("app/src/forces.rs"), "fn push() {}").unwrap();
        let mut files = Files {
            options: &SourceOptions {
                folders: Vec::new(),
                no_source: false,
                whole_files: false,
            },
            build: Build::run_at(None),
            positions: HashMap::new(),
            files: Vec::new(),
        };
        let with_calls = workspace.path().join("app/src/halo.rs");
        for file in [with_calls.to_str().unwrap(), "app/src/forces.rs"] {
            files.place(
                &Source {
                    file: file.to_owned(),
                    line: 1,
                },
                false,
            );
        }
        let embedded = serde_json::to_value(files.file(&files.files[1])).unwrap();
        assert_eq!(
            embedded["text"].as_str().map(str::trim),
            Some("fn push() {}")
        );
    }
}
