//! Asks a running job for snapshots, through the folder of its outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use anyhow::{Context, Result};
use caliper_data::format::WholeFile;
use caliper_data::launch::REQUEST_FILE;

/// A rank that nobody has asked lately looks once a second, and a millisecond later for each rank.
const TIME_FOR_ALL: Duration = Duration::from_millis(1300);
const TIME_PER_RANK: Duration = Duration::from_millis(1);
const PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Hosts' clocks differ, so a time of change is only compared with an earlier one of its file.
type Stamps = BTreeMap<PathBuf, SystemTime>;

pub struct Job {
    request_file: PathBuf,
    /// That of its snapshots or samples, once it is known.
    pub folder: Option<PathBuf>,
    /// Those of other jobs that have answered too.
    pub others: Vec<PathBuf>,
    answered: BTreeSet<PathBuf>,
    /// The files of ranks that did not answer.
    pub silent: Vec<PathBuf>,
}

fn is_of_a_job(folder: &Path) -> bool {
    folder
        .extension()
        .is_some_and(|it| it == "snapshots" || it == "samples")
}

impl Job {
    /// `place` is the folder of the outputs, or that of one job's snapshots in it.
    pub fn at(place: &Path) -> Self {
        let folder = is_of_a_job(place).then(|| place.to_owned());
        Self {
            request_file: folder.as_ref().map_or(place.join(REQUEST_FILE), |it| {
                it.with_file_name(REQUEST_FILE)
            }),
            folder,
            others: Vec::new(),
            answered: BTreeSet::new(),
            silent: Vec::new(),
        }
    }

    /// Returns whether any rank has answered. It gives up once `is_cancelled`.
    pub fn ask(&mut self, is_cancelled: impl Fn() -> bool) -> Result<bool> {
        let before = self.stamps();
        self.request().with_context(|| {
            format!(
                "cannot write {}; watch as a user who may write to the job's folder",
                self.request_file.display()
            )
        })?;
        let mut deadline = Instant::now() + PATIENCE + TIME_PER_RANK * before.len() as u32;
        let mut changed = BTreeSet::new();
        while Instant::now() < deadline && !is_cancelled() {
            std::thread::sleep(POLL_INTERVAL);
            let now = self.stamps();
            let (files, had_any) = (now.len() as u32, !changed.is_empty());
            changed = now
                .into_iter()
                .filter(|(file, time)| before.get(file) != Some(time))
                .map(|it| it.0)
                .collect();
            if !had_any && !changed.is_empty() {
                deadline = Instant::now() + TIME_FOR_ALL + TIME_PER_RANK * files;
            }
            if !self.answered.is_empty() && (files == 0 || changed.is_superset(&self.answered)) {
                break;
            }
        }
        if self.folder.is_none() {
            self.choose(&changed);
        }
        let is_ours = |file: &PathBuf| file.parent() == self.folder.as_deref();
        changed.retain(is_ours);
        // A folder of samples also has the files of processes that have ended.
        let is_a_ranks =
            |file: &PathBuf| is_ours(file) && file.extension().is_some_and(|it| it == "json");
        self.silent = before
            .into_keys()
            .filter(|it| is_a_ranks(it) && !changed.contains(it))
            .collect();
        self.answered = changed;
        Ok(!self.answered.is_empty())
    }

    /// The job with most ranks.
    fn choose(&mut self, files: &BTreeSet<PathBuf>) {
        let mut ranks = BTreeMap::<_, usize>::new();
        files
            .iter()
            .filter_map(|it| it.parent())
            .for_each(|folder| *ranks.entry(folder).or_default() += 1);
        self.others = ranks.keys().map(|it| it.to_path_buf()).collect();
        self.others.sort_by_key(|folder| ranks[folder.as_path()]);
        self.folder = self.others.pop();
    }

    fn request(&self) -> io::Result<()> {
        let mut file = WholeFile::create(&self.request_file)?;
        write!(
            file,
            "{} {:?}",
            std::process::id(),
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
        )?;
        file.commit()
    }

    fn stamps(&self) -> Stamps {
        let list = |folder: &Path| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.path())
        };
        let folders = match &self.folder {
            Some(folder) => vec![folder.clone()],
            None => list(self.request_file.parent().unwrap_or(Path::new(".")))
                .filter(|it| is_of_a_job(it))
                .collect(),
        };
        let is_whole = |file: &PathBuf| {
            file.extension()
                .is_some_and(|it| it == "json" || it == caliper_data::samples::file::EXTENSION)
        };
        let stamp = |file: PathBuf| Some((file.clone(), file.metadata().ok()?.modified().ok()?));
        folders
            .iter()
            .flat_map(|it| list(it))
            .filter(is_whole)
            .filter_map(stamp)
            .collect()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.request_file);
    }
}
