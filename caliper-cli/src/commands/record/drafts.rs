//! A command may run several programs, and a program several sessions. Each writes its profile under
//! a name of its own, and gets its final name afterwards.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use caliper_analysis::input;
use caliper_analysis::profile::Profile;
use caliper_data::profile::{column, key};
use caliper_data::text::counted;

use super::names::{beside, move_to_free_name};
use crate::formats::FileFormat;
use crate::output::tell;

/// Later than any start, in seconds since 1970.
const LATEST: u64 = 1 << 40;

pub struct Drafts {
    /// An empty file, which keeps other jobs from this name.
    pub output: PathBuf,
    /// The folder in which programs without annotations leave their samples.
    pub samples: PathBuf,
    stem: String,
    /// Tells these drafts from those of other jobs.
    tag: String,
    earlier_snapshots: BTreeSet<PathBuf>,
}

/// What a draft's name says.
struct Draft {
    start: u64,
    process: u32,
    session: u64,
    /// Such as `json` or `threads.json`.
    ending: String,
}

impl Drafts {
    /// `job` is a name that no other job has.
    pub fn of(output: PathBuf, job: &str) -> Self {
        let stem = output.file_stem().unwrap_or_default().to_string_lossy();
        let mut drafts = Self {
            stem: stem.to_string(),
            samples: output.with_file_name(format!("{stem}-{job}.samples")),
            tag: format!(".part{job}."),
            output: output.clone(),
            earlier_snapshots: BTreeSet::new(),
        };
        drafts.earlier_snapshots = drafts.snapshots();
        drafts
    }

    /// The output to configure. The library fills in the placeholders.
    pub fn pattern(&self) -> PathBuf {
        self.name(&format!("%{}%-%{}%", key::START_TIME, key::PID))
    }

    /// Makes a draft of the snapshots of each job that wrote no profile.
    pub fn merge_snapshots(&self) {
        let mut folders = Vec::from_iter(&self.snapshots() - &self.earlier_snapshots);
        // A job's further folders have numbers.
        folders.sort_by_key(|folder| folder.as_os_str().len());
        for folder in folders {
            if let Err(cause) = self.merge(&folder) {
                tell(&format!("cannot merge {}: {cause:#}", folder.display()));
            }
        }
    }

    /// How to get a profile from what the processes have left.
    pub fn advice(&self) -> String {
        let (samples, output) = (self.samples.display(), self.output.display());
        format!("run: cali merge {samples} -o {output}")
    }

    /// Gives the samples their names, and makes a draft for each program.
    pub fn name_samples(&self) -> Result<()> {
        let is_first = beside(&self.output, |name| self.parse(name).is_some()).is_empty();
        for (number, data) in input::sampled_programs(&self.samples, is_first)?
            .into_iter()
            .enumerate()
        {
            // After the programs that record themselves.
            let draft = self.name(&format!("{}-0", LATEST + number as u64));
            self.save(&Profile::new(String::new(), data), &draft)?;
        }
        let _ = fs::remove_dir_all(&self.samples);
        Ok(())
    }

    /// Names the drafts `run.json`, `run.2.json` and so on: those of the process `named` first, then
    /// in the order of starting. Files such as `run.threads.json` are numbered alike, and come last.
    pub fn settle(&self, named: Option<u32>) -> Vec<PathBuf> {
        let output = &self.output;
        let stem = output.file_stem().unwrap_or_default().display();
        let describe = |path: PathBuf| Some((self.parse(path.file_name()?.to_str()?)?, path));
        let drafts = beside(output, |name| self.parse(name).is_some()).into_iter();
        let mut drafts: Vec<_> = drafts.filter_map(describe).collect();
        drafts.sort_by_key(|(it, _)| {
            let order = (Some(it.process) != named, it.start, it.process, it.session);
            (it.ending.len(), it.ending.clone(), order)
        });

        if output.metadata().is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_file(output);
        }
        let settle = |(Draft { ending, .. }, path): (Draft, PathBuf)| {
            let name = |number| match number {
                1 => format!("{stem}.{ending}"),
                _ => format!("{stem}.{number}.{ending}"),
            };
            move_to_free_name(&path, name).unwrap_or_else(|cause| {
                tell(&format!("the result keeps its working name: {cause:#}"));
                path
            })
        };
        drafts.into_iter().map(settle).collect()
    }

    fn merge(&self, folder: &Path) -> Result<()> {
        let data = input::merge(&[folder.to_owned()])?;
        let fact = |key| data.header.metadata.get(key).map(ToString::to_string);
        // Another `cali record`, whose name starts as ours does, may be running.
        if !fact(key::CONFIG).is_some_and(|config| config.contains(&self.tag)) {
            return Ok(());
        }
        let [start, process] = [key::START_TIME, key::PID].map(|key| fact(key).unwrap_or_default());
        let first = self.name(&format!("{start}-{process}"));
        // An earlier session of that process may have the name.
        let extension = self.output.extension().unwrap_or_default().display();
        let later = (2_u64..).map(|number| first.with_extension(format!("{number}.{extension}")));
        let mut names = std::iter::once(first.clone()).chain(later);
        let draft = names.find(|name| !name.exists()).unwrap_or_default();
        let profile = Profile::new(folder.display().to_string(), data);
        self.save(&profile, &draft)?;
        self.remove_meetings(folder);
        let (found, all) = (profile.ranks(), profile.world_size());
        if found < all {
            tell(&format!(
                "merged the snapshots of {found} of {all} ranks. If other hosts have disks of their own, \
                 copy their files into {0} and run: cali merge {0} -o profile.json",
                profile.label
            ));
        } else {
            tell(&format!(
                "merged the snapshots of {}",
                counted(found, "rank")
            ));
            fs::remove_dir_all(folder)?;
        }
        Ok(())
    }

    fn save(&self, profile: &Profile, draft: &Path) -> Result<()> {
        let format = FileFormat::choose(None, draft).unwrap_or(FileFormat::JsonSplit);
        format.save(profile, column::TIME, draft)
    }

    /// The hidden folders in which the job's ranks were to join their profiles.
    fn remove_meetings(&self, snapshots: &Path) {
        let name = snapshots.file_stem().unwrap_or_default().to_string_lossy();
        let start = format!(".cali{}-", &name[self.stem.len()..]);
        for folder in beside(&self.output, |name| name.starts_with(&start)) {
            let _ = fs::remove_dir_all(folder);
        }
    }

    fn name(&self, program: &str) -> PathBuf {
        let Self {
            output, stem, tag, ..
        } = self;
        let extension = output.extension().unwrap_or_default().to_string_lossy();
        output.with_file_name(format!("{stem}-{program}{tag}{extension}"))
    }

    fn parse(&self, name: &str) -> Option<Draft> {
        let rest = name.strip_prefix(&self.stem)?.strip_prefix('-')?;
        let (program, ending) = rest.split_once(&self.tag)?;
        let (start, process) = program.split_once('-')?;
        let numbered = ending.split_once('.');
        let numbered = numbered.and_then(|(number, rest)| Some((number.parse().ok()?, rest)));
        let (session, ending) = numbered.unwrap_or((1, ending));
        Some(Draft {
            start: start.parse().ok()?,
            process: process.parse().ok()?,
            session,
            ending: ending.to_owned(),
        })
    }

    fn snapshots(&self) -> BTreeSet<PathBuf> {
        let prefix = format!("{}-", self.stem);
        beside(&self.output, |name| {
            name.starts_with(&prefix) && name.ends_with(".snapshots")
        })
    }
}
