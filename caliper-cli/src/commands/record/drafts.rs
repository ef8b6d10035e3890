//! A script may run several programs. Each writes its profile under a name of its own, and gets
//! its final name afterwards.

use std::fs;
use std::path::{Path, PathBuf};

use caliper_data::profile::key;

use super::names::{beside, move_to_free_name};
use crate::output::tell;

pub struct Drafts<'a> {
    /// An empty file, which keeps other jobs from this name.
    output: &'a Path,
    stem: String,
    /// Tells these drafts from those of other jobs.
    tag: String,
}

impl<'a> Drafts<'a> {
    pub fn of(output: &'a Path) -> Self {
        let stem = output.file_stem().unwrap_or_default().to_string_lossy();
        Self {
            output,
            stem: stem.into_owned(),
            tag: format!(".part{}.", std::process::id()),
        }
    }

    /// The output to configure. The library fills in the placeholders.
    pub fn pattern(&self) -> PathBuf {
        let Self { output, stem, tag } = self;
        let extension = output.extension().unwrap_or_default().to_string_lossy();
        let (start, process) = (key::START_TIME, key::PID);
        output.with_file_name(format!("{stem}-%{start}%-%{process}%{tag}{extension}"))
    }

    /// Names the drafts `run.json`, `run.2.json` and so on, in the order in which they were
    /// written. Files such as `run.threads.json` are numbered alike, and come last.
    pub fn settle(&self) -> Vec<PathBuf> {
        let Self { output, stem, tag } = self;
        let prefix = format!("{stem}-");
        let ending = |name: &str| {
            let (program, ending) = name.strip_prefix(&prefix)?.split_once(tag)?;
            (program.matches('-').count() == 1).then(|| ending.to_owned())
        };
        let describe = |draft: PathBuf| {
            let ending = ending(&draft.file_name()?.to_string_lossy())?;
            let written = draft.metadata().and_then(|file| file.modified()).ok();
            Some((ending.len(), ending, written, draft))
        };
        let drafts = beside(output, |name| ending(name).is_some()).into_iter();
        let mut drafts: Vec<_> = drafts.filter_map(describe).collect();
        drafts.sort();

        if output.metadata().is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_file(output);
        }
        let settle = |(_, ending, _, draft): (_, String, _, PathBuf)| {
            let name = |number| match number {
                1 => format!("{stem}.{ending}"),
                _ => format!("{stem}.{number}.{ending}"),
            };
            move_to_free_name(&draft, name).unwrap_or_else(|cause| {
                tell(&format!("the result keeps its working name: {cause:#}"));
                draft
            })
        };
        drafts.into_iter().map(settle).collect()
    }
}
