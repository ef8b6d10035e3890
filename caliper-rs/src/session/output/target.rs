//! Where one output goes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use caliper_data::error::{Error, error};
use caliper_data::format::{Columns, Format, WholeFile};
use caliper_data::launch::Turn;
use caliper_data::profile::{Header, key};
use serde::{Deserialize, Serialize};

use super::naming::{Claim, beside};
use crate::config::table::{self, Recipe};
use crate::config::{Options, Output, Plan};
use crate::os::stderr;

const RANK_PLACEHOLDER: &str = "%mpi.rank%";
const PROCESS_PLACEHOLDER: &str = "%pid%";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub(super) recipe: Recipe,
    pub(super) options: Options,
    pub(super) place: Place,
    pub(super) shows_every_block: bool,
    /// On a file that is replaced, not added to.
    claim: Option<Claim>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Place {
    Stdout,
    Stderr,
    /// The folder is fixed at the start, since the program may change its own.
    File {
        folder: OsString,
        name: String,
    },
}

impl Target {
    /// `stamp` names files that must not replace an earlier run's.
    pub fn all(plan: &Plan, stamp: &str) -> Result<Vec<Target>, Error> {
        let folder = plan.folder();
        let targets: Vec<_> = plan
            .outputs
            .iter()
            .filter(|output| !output.recipe.fills_folder())
            .map(|output| Self::new(output, plan, &folder, stamp))
            .collect();
        for (position, target) in targets.iter().enumerate() {
            let clashes = |earlier: &&Target| {
                earlier.place == target.place && !(earlier.appends() && target.appends())
            };
            if let (Some(earlier), Place::File { name, .. }) =
                (targets[..position].iter().find(clashes), &target.place)
            {
                let (first, second) = (earlier.recipe.name(), target.recipe.name());
                return Err(error(format!(
                    "{first} and {second} would both write {name}; give each its own, as in {second}(output=...)"
                )));
            }
        }
        Ok(targets)
    }

    fn new(Output { recipe, options }: &Output, plan: &Plan, folder: &Path, stamp: &str) -> Self {
        let default = match recipe {
            Recipe::Report | Recipe::SampleReport => "stderr",
            Recipe::LoopReport | Recipe::MpiReport => "stdout",
            Recipe::Profile => "region_profile",
            Recipe::SampleProfile => "sample_profile",
            Recipe::Spot | Recipe::Trace | Recipe::RawSamples => stamp,
        };
        let place = match options.text(table::OUTPUT).unwrap_or(default) {
            "stdout" | "/dev/stdout" | "/dev/fd/1" => Place::Stdout,
            "stderr" | "/dev/stderr" | "/dev/fd/2" => Place::Stderr,
            name => {
                let (folder, within) = from_home(folder, options.text(table::OUTDIR).unwrap_or(""));
                let (folder, name) = from_home(&folder.join(within), name);
                let is_device = folder
                    .join(name)
                    .metadata()
                    .is_ok_and(|found| !found.is_file());
                let name = if is_device {
                    name.to_owned()
                } else {
                    with_extension(name, *recipe, options)
                };
                Place::File {
                    folder: folder.into(),
                    name,
                }
            }
        };
        let shows_every_block = plan.options.text(table::ITERATION_INTERVAL).is_some();
        let mut target = Self {
            recipe: *recipe,
            options: options.clone(),
            place,
            shows_every_block,
            claim: None,
        };
        if let (Place::File { folder, name }, false) = (&target.place, target.appends()) {
            target.claim = Some(Claim::on(&Path::new(folder).join(name)));
        }
        target
    }

    pub fn is_sampled(&self) -> bool {
        self.recipe.is_sampled()
    }

    /// Whether every rank writes its own, with no gather.
    pub fn is_per_rank(&self) -> bool {
        self.options.is_off(table::USE_MPI)
            || self.options.is_off(table::AGGREGATE)
            || matches!(&self.place, Place::File { name, .. } if name.contains(RANK_PLACEHOLDER))
    }

    /// Fails now if writing would fail at the end of the run.
    pub fn check(&self) -> Result<(), Error> {
        let Place::File { folder, name } = &self.place else {
            let has_second_file = [table::PER_THREAD, table::PER_ITERATION]
                .iter()
                .any(|flag| self.options.is_on(flag));
            if has_second_file && self.recipe == Recipe::Profile {
                return Err(error(
                    "per_thread and per_iteration write a second file, so output= must name a file",
                ));
            }
            return Ok(());
        };
        // Placeholders have no values yet, so try a file in the folder that comes before them.
        let probe = name
            .split_once('%')
            .map_or(name.clone(), |(fixed, _)| format!("{fixed}_"));
        let path = Path::new(folder).join(probe);
        let outcome = match path.metadata() {
            // Opening a pipe would wait for its reader, and closing it would end the reader.
            Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
            _ if name.ends_with('/') => Err(std::io::ErrorKind::IsADirectory.into()),
            Ok(_) if self.appends() => std::fs::File::options().append(true).open(&path).map(drop),
            _ => WholeFile::create(&path).map(drop),
        };
        outcome.map_err(|cause| {
            let path = Path::new(folder).join(name);
            error(format!(
                "cannot write {}: {cause}; name another file with output=",
                path.display()
            ))
        })
    }

    /// The folder and the part of the file's name that is the same on all ranks.
    pub fn fixed_prefix(&self) -> Option<PathBuf> {
        let Place::File { folder, name } = &self.place else {
            return None;
        };
        let path = Path::new(folder).join(name);
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return None;
        }
        Some(match name.split_once('%') {
            Some((fixed, _)) => Path::new(folder).join(fixed.trim_end_matches(['-', '_', '.'])),
            None => path.with_extension(""),
        })
    }

    /// The file to write, which no other process takes until the turn is dropped.
    pub(super) fn take_path(&self, header: &Header) -> (Option<PathBuf>, Option<Turn>) {
        let wanted = self.wanted_path(header);
        let (Some(claim), Some(wanted), Place::File { name, .. }) =
            (&self.claim, &wanted, &self.place)
        else {
            return (wanted, None);
        };
        let writer = header.metadata.get(key::PID).map(ToString::to_string);
        let writer = writer.filter(|_| !name.contains(PROCESS_PLACEHOLDER));
        let (path, turn) = claim.name_for(wanted, writer.as_deref());
        // `cali record` uses that placeholder, and tells the final names itself.
        if path != *wanted && writer.is_some() {
            stderr::tell(format!(
                "{} is for another process or session of this run, so this output is in {}",
                wanted.file_name().unwrap_or_default().display(),
                path.display()
            ));
        }
        (Some(path), turn)
    }

    /// With placeholders filled in. Ranks that write their own never share a name.
    fn wanted_path(&self, header: &Header) -> Option<PathBuf> {
        let Place::File { folder, name } = &self.place else {
            return None;
        };
        let mut filled = name.clone();
        for (key, value) in &header.metadata {
            filled = filled.replace(&format!("%{key}%"), &value.to_string().replace('/', "_"));
        }
        let path = Path::new(folder).join(filled.replace(RANK_PLACEHOLDER, "0"));
        Some(match header.metadata.get(key::RANK) {
            Some(rank) if !name.contains(RANK_PLACEHOLDER) => {
                beside(&path, &format!("rank-{rank}"))
            }
            _ => path,
        })
    }

    pub(super) fn appends(&self) -> bool {
        self.recipe.is_text() && !self.options.is_off(table::APPEND)
    }

    pub(super) fn format(&self) -> Format {
        match &self.place {
            Place::File { name, .. } => format_of(name, &self.options),
            _ => format_of("", &self.options),
        }
    }

    pub(super) fn columns(&self) -> Columns {
        match self.options.text(table::COLUMNS) {
            Some("caliper") => Columns::Caliper {
                inclusive: self.options.is_on(table::INCLUSIVE),
                calls: self.options.is_on(table::REGION_COUNT),
            },
            _ => Columns::Ours,
        }
    }
}

/// No shell expands a `~` inside a variable, and a folder of that name is dangerous to remove.
fn from_home<'a>(folder: &Path, path: &'a str) -> (PathBuf, &'a str) {
    let rest = path.strip_prefix("~/").or((path == "~").then_some(""));
    std::env::home_dir()
        .zip(rest)
        .unwrap_or((folder.to_owned(), path))
}

fn format_of(name: &str, options: &Options) -> Format {
    match options.text(table::FORMAT) {
        Some("json-split") => Format::JsonSplit,
        None if !name.ends_with(".cali") => Format::JsonSplit,
        _ => Format::Cali,
    }
}

/// Hatchet chooses its reader by whether a name ends in `.cali`.
fn with_extension(name: &str, recipe: Recipe, options: &Options) -> String {
    let is_cali = recipe == Recipe::Spot || format_of(name, options) == Format::Cali;
    let last_part = name.rsplit(['/', '%']).next().unwrap_or(name);
    match (is_cali, name.ends_with(".cali")) {
        _ if recipe.is_text() || name.ends_with('/') => name.to_owned(),
        (true, false) => format!("{name}.cali"),
        (false, true) => format!("{name}.json"),
        (false, false) if !last_part.contains('.') => format!("{name}.json"),
        _ => name.to_owned(),
    }
}
