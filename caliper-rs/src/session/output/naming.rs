//! Keeps an output from replacing another of the same run, by this process or by another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use caliper_data::launch::{self, Topic, Turn};
use serde::{Deserialize, Serialize};

use crate::os::fork_gate;
use crate::os::marks::mark;
use crate::os::reentry::lock;

const PATIENCE: Duration = Duration::from_secs(2);

/// By the names as they are configured, from this process's first session with each.
static CLAIMS: Mutex<BTreeMap<PathBuf, (u32, Claim)>> = Mutex::new(BTreeMap::new());
/// The names that this process has written, with the last number that it gave each.
static WRITTEN: Mutex<BTreeMap<PathBuf, u64>> = Mutex::new(BTreeMap::new());

/// What a process finds out about an output's name when it starts to record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    /// This process was started by one that writes there too, and leaves the name to it.
    is_parents: bool,
    since: SystemTime,
    /// When the file that an earlier run left was written, by the file system's own clock.
    earlier: Option<SystemTime>,
    has_placeholders: bool,
}

impl Claim {
    pub fn on(pattern: &Path) -> Self {
        let (topic, is_spawned) = (Topic::of(pattern), launch::was_spawned());
        let mut claims = lock(&CLAIMS);
        let inherited = match claims.get(pattern) {
            Some((generation, claim)) if *generation == fork_gate::generation() => {
                return claim.clone();
            }
            known => known.is_some(),
        };
        let claim = Self {
            is_parents: inherited
                || (is_spawned && topic.is_marked())
                || topic.is_marked_by_ancestor(),
            since: SystemTime::now(),
            earlier: modified(pattern),
            has_placeholders: pattern.to_string_lossy().matches('%').count() > 1,
        };
        // Spawned ranks would take each other for their parents.
        if !is_spawned {
            mark(topic);
        }
        claims.insert(pattern.to_owned(), (fork_gate::generation(), claim.clone()));
        claim
    }

    /// `wanted` if it is free. The name is ours until the turn is dropped. `writer` is a process's
    /// number, unless the name holds one already.
    pub fn name_for(&self, wanted: &Path, writer: Option<&str>) -> (PathBuf, Option<Turn>) {
        if wanted.metadata().is_ok_and(|found| !found.is_file()) {
            return (wanted.to_owned(), None);
        }
        let own = writer.map(|writer| beside(wanted, &format!("pid-{writer}")));
        let leaves_name = self.is_parents && own.is_some();
        let turn = (!leaves_name).then(|| wait_for_turn(wanted)).flatten();
        let base = own.filter(|_| turn.is_none()).unwrap_or(wanted.to_owned());
        let mut written = lock(&WRITTEN);
        let last = written.get(&base).copied();
        let numbered = |number| match number {
            1 => base.clone(),
            _ => beside(&base, &format!("{number}")),
        };
        let is_free = |&number: &u64| {
            let path = numbered(number);
            modified(&path).is_none_or(|time| {
                // A file's time may lag behind the calendar, so where we can, we look for a change.
                let is_new = time > self.since || (path == wanted && !self.has_placeholders);
                Some(number) > last && (Some(time) == self.earlier || !is_new)
            })
        };
        let mut numbers = std::iter::once(1).chain(last.unwrap_or(1) + 1..);
        let number = numbers.find(is_free).unwrap_or(1);
        written.insert(base.clone(), number.max(last.unwrap_or(1)));
        (numbered(number), turn)
    }
}

/// `None` if another process keeps writing there.
fn wait_for_turn(path: &Path) -> Option<Turn> {
    let (topic, start) = (Topic::of(("writing", path)), Instant::now());
    // Two that have refused each other must not try again in step.
    let pause = Duration::from_micros(500 + u64::from(std::process::id() % 16) * 100);
    loop {
        match topic.take_turn() {
            None if start.elapsed() < PATIENCE => std::thread::sleep(pause),
            turn => return turn,
        }
    }
}

/// `None` for an empty file too, which holds nothing to lose.
fn modified(path: &Path) -> Option<SystemTime> {
    let found = path.metadata().ok().filter(|found| found.len() > 0)?;
    found.modified().ok()
}

/// `run.threads.json` for `run.json` and `threads`. A device or a pipe stays what it is.
pub fn beside(path: &Path, kind: &str) -> PathBuf {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return path.to_owned();
    }
    path.with_extension(kind)
        .with_added_extension(path.extension().unwrap_or_default())
}
