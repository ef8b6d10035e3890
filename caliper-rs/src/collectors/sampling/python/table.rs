//! Numbers the lines of Python that were met, so that a stack can stay a list of addresses.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use caliper_data::python::{Line, address_of};
use caliper_data::samples::log::Log;
use foldhash::HashMap;

use super::interpreter::{Interpreter, MISSING};
use super::snapshot::Snapshot;
use crate::os::reentry::lock;

/// A program can make new code without end. All further lines share one entry.
const MAX_LINES: usize = 50_000;
/// A thread may be seen just as it enters the interpreter's loop, but not this often.
const TELLING_MISSES: usize = 5;

/// It lasts as long as the process, like the names of call sites that hold its numbers.
static TABLE: Mutex<Option<Table>> = Mutex::new(None);
static MISSES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Table {
    lines: Vec<Line>,
    numbers: HashMap<Line, usize>,
}

/// One for each frame.
pub fn addresses(snapshot: &Snapshot) -> Vec<u64> {
    let mut table = lock(&TABLE);
    let Table { lines, numbers } = table.get_or_insert_default();
    let address = |frame| {
        let mut line = Line {
            function: snapshot.name(frame).to_owned(),
            file: whole_path(snapshot.file(frame)),
            line: frame.line,
        };
        if lines.len() >= MAX_LINES && !numbers.contains_key(&line) {
            line = Line::overflow();
        }
        address_of(*numbers.entry(line).or_insert_with_key(|line| {
            lines.push(line.clone());
            lines.len() - 1
        }))
    };
    snapshot.frames.iter().map(address).collect()
}

/// Those from the number `first` on.
pub fn lines_from(first: usize) -> Vec<Line> {
    let table = lock(&TABLE);
    let lines = table.as_ref().and_then(|table| table.lines.get(first..));
    lines.unwrap_or_default().to_vec()
}

/// A thread ran Python, and no frame was found.
pub fn count_miss() {
    MISSES.fetch_add(1, Relaxed);
}

/// Names such as `<string>` are no files.
fn whole_path(file: &str) -> String {
    let path = std::path::absolute(file).ok();
    let path = path.filter(|_| !file.starts_with('<'));
    path.map_or_else(|| file.to_owned(), |it| it.to_string_lossy().into_owned())
}

/// Gives the log all that it needs to read the addresses that were handed out so far.
pub fn share(log: &mut Log) {
    if let Some(problem) = Interpreter::problem() {
        log.note(problem.clone());
    }
    log.python.interpreter = Interpreter::get().map(|python| python.module.start);
    if let Some(table) = &*lock(&TABLE) {
        log.python.lines.clone_from(&table.lines);
    } else if MISSES.load(Relaxed) >= TELLING_MISSES {
        log.python.interpreter = None;
        log.note(format!(
            "{MISSING}: its frames were not where this version usually has them"
        ));
    }
}
