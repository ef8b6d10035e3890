//! What a sampled run's elapsed time went to: when, at which lines, and in which kind of work.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Source;

/// Slices double in length until there are no more than these, and no more cells than those.
const MAX_SLICES: u32 = 512;
const MAX_CELLS: usize = 100_000;

/// A stack for time that no sample explains.
pub const UNSAMPLED: &str = "<not sampled>";
/// The innermost frame of a thread that spins, steals or hands out work.
pub const SCHEDULING: &str = "<scheduling>";

/// Each moment of a rank's run is shared out among these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Serial,
    Parallel,
    Mpi,
    Io,
    /// Sleeping, waiting for other threads, and threading overhead.
    Idle,
    /// The interpreter, and not the extensions that it calls.
    Python,
}

impl Class {
    pub const ALL: [Self; 6] = [
        Self::Serial,
        Self::Parallel,
        Self::Mpi,
        Self::Io,
        Self::Idle,
        Self::Python,
    ];

    /// Those that a table for people has, in its order.
    pub fn shown(has_python: bool) -> Vec<Self> {
        let others = Self::ALL.into_iter().filter(|&it| it != Self::Python);
        let python = has_python.then_some(Self::Python);
        python.into_iter().chain(others).collect()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Serial => "Serial",
            Self::Parallel => "Parallel",
            Self::Mpi => "MPI",
            Self::Io => "I/O",
            Self::Idle => "Idle",
            Self::Python => "Python",
        }
    }
}

/// A function, and the line that it has reached.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    /// Its line is 0 in code that the compiler merged from several lines.
    pub source: Option<Source>,
    /// The program's own code, and not a dependency or a shared library.
    pub is_own: bool,
}

impl Frame {
    /// The line, if it is one of the program's own.
    pub fn own_line(&self) -> Option<&Source> {
        self.source.as_ref().filter(|at| self.is_own && at.line > 0)
    }

    /// A marker, or a library's function.
    pub fn named(function: &str) -> Self {
        Self {
            function: function.to_owned(),
            ..Self::default()
        }
    }
}

/// A frame, and the stack that called it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack {
    /// Less than this stack's own number.
    pub caller: Option<u32>,
    pub frame: u32,
}

/// Elapsed seconds, summed over ranks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(u32, u32, Class, f32)", into = "(u32, u32, Class, f32)")]
pub struct Cell {
    pub slice: u32,
    pub stack: u32,
    pub class: Class,
    pub seconds: f32,
}

/// An executable or a library as it was when it ran, to notice a rebuild.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    pub file: String,
    pub build_id: Vec<u8>,
    /// Seconds since 1970, for when the linker wrote no build id.
    pub modified: u64,
}

/// Seconds since 1970, or 0.
pub fn modified(file: &str) -> u64 {
    let modified = std::fs::metadata(file).and_then(|file| file.modified());
    let since = |time: std::time::SystemTime| time.duration_since(std::time::UNIX_EPOCH).ok();
    modified.ok().and_then(since).map_or(0, |age| age.as_secs())
}

/// A rank's cells add up to its elapsed time, and those of one slice to the slice's length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// That of the lowest rank.
    pub program: Binary,
    pub ranks: u32,
    /// Each once, sorted.
    pub hosts: Vec<String>,
    /// The most processors that a rank was allowed.
    pub cores: u32,
    /// How often the threads were looked at, summed over ranks.
    pub ticks: u64,
    /// How many looks at separate moments those are worth, which sets the error of a share. 0 if
    /// the file does not tell.
    #[serde(default)]
    pub independent_ticks: f64,
    /// Seconds between the moments at which a running thread can be seen, or 0 likewise.
    #[serde(default)]
    pub kernel_tick: f64,
    /// A power of two. Slice 0 starts with each rank's session.
    pub slice_seconds: f64,
    pub frames: Vec<Frame>,
    pub stacks: Vec<Stack>,
    /// Sorted by slice, stack and class, each combination once.
    pub cells: Vec<Cell>,
}

/// Numbers frames and stacks as they are added.
#[derive(Default)]
pub struct Stacks {
    pub frames: Vec<Frame>,
    pub stacks: Vec<Stack>,
    frame_numbers: HashMap<Frame, u32>,
    stack_numbers: HashMap<Stack, u32>,
}

impl Stacks {
    pub fn insert(&mut self, caller: Option<u32>, frame: &Frame) -> u32 {
        let frame = self.frame_numbers.get(frame).copied().unwrap_or_else(|| {
            let number = self.frames.len() as u32;
            self.frames.push(frame.clone());
            self.frame_numbers.insert(frame.clone(), number);
            number
        });
        let stack = Stack { caller, frame };
        *self.stack_numbers.entry(stack).or_insert_with(|| {
            self.stacks.push(stack);
            self.stacks.len() as u32 - 1
        })
    }

    /// Returns the cells, renumbered.
    fn adopt(&mut self, activity: &Activity) -> Vec<Cell> {
        let mut here = Vec::with_capacity(activity.stacks.len());
        for stack in &activity.stacks {
            let caller = stack.caller.map(|caller| here[caller as usize]);
            here.push(self.insert(caller, &activity.frames[stack.frame as usize]));
        }
        let renumbered = |cell: &Cell| Cell {
            stack: here[cell.stack as usize],
            ..*cell
        };
        activity.cells.iter().map(renumbered).collect()
    }
}

impl Activity {
    /// The frames of a stack, innermost first.
    pub fn frames_of(&self, stack: u32) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(stack), |&at| self.stacks[at as usize].caller)
            .map(|at| &self.frames[self.stacks[at as usize].frame as usize])
    }

    /// The innermost line of the program's own code, which a stack's time is charged to.
    pub fn own_line(&self, stack: u32) -> Option<(&Frame, &Source)> {
        (self.frames_of(stack)).find_map(|frame| Some((frame, frame.own_line()?)))
    }

    pub fn has_python(&self) -> bool {
        let mut sources = self.frames.iter().filter_map(|it| it.source.as_ref());
        sources.any(|source| source.file.ends_with(".py"))
            || self.cells.iter().any(|cell| cell.class == Class::Python)
    }

    /// Whether the numbers that a file gave can be relied on.
    pub fn is_consistent(&self) -> bool {
        let is_good_stack = |(number, stack): (u32, &Stack)| {
            stack.caller < Some(number) && (stack.frame as usize) < self.frames.len()
        };
        let is_good_cell = |cell: &Cell| {
            cell.slice < MAX_SLICES
                && (cell.stack as usize) < self.stacks.len()
                && (0.0..f32::INFINITY).contains(&cell.seconds)
        };
        self.ranks > 0
            && (1e-9..1e9).contains(&self.slice_seconds)
            && (0..).zip(&self.stacks).all(is_good_stack)
            && self.cells.iter().all(is_good_cell)
    }

    pub fn merge(&mut self, other: &Activity) {
        let slice_seconds = self.slice_seconds.max(other.slice_seconds);
        let mut stacks = Stacks::default();
        let mut cells = Vec::new();
        for part in [&*self, other] {
            let factor = (slice_seconds / part.slice_seconds).round() as u32;
            cells.extend(stacks.adopt(part).into_iter().map(|cell| Cell {
                slice: cell.slice / factor,
                ..cell
            }));
        }
        (self.frames, self.stacks) = (stacks.frames, stacks.stacks);
        (self.slice_seconds, self.cells) = (slice_seconds, cells);
        self.ranks = self.ranks.saturating_add(other.ranks);
        self.ticks = self.ticks.saturating_add(other.ticks);
        self.independent_ticks += other.independent_ticks;
        self.kernel_tick = self.kernel_tick.max(other.kernel_tick);
        self.cores = self.cores.max(other.cores);
        self.hosts.extend_from_slice(&other.hosts);
        self.hosts.sort();
        self.hosts.dedup();
        self.compact();
    }

    /// Sorts and sums the cells, and lengthens the slices as far as the limits ask.
    pub fn compact(&mut self) {
        let key = |cell: &Cell| (cell.slice, cell.stack, cell.class);
        loop {
            self.cells.sort_by_key(key);
            let runs = self.cells.chunk_by(|a, b| key(a) == key(b));
            let sum = |run: &[Cell]| Cell {
                seconds: run.iter().map(|cell| f64::from(cell.seconds)).sum::<f64>() as f32,
                ..run[0]
            };
            self.cells = runs.map(sum).collect();
            let last = self.cells.last().map_or(0, |cell| cell.slice);
            if last == 0 || (last < MAX_SLICES && self.cells.len() <= MAX_CELLS) {
                return;
            }
            self.slice_seconds *= 2.0;
            self.cells.iter_mut().for_each(|cell| cell.slice /= 2);
        }
    }
}

impl From<(u32, u32, Class, f32)> for Cell {
    fn from((slice, stack, class, seconds): (u32, u32, Class, f32)) -> Self {
        Self {
            slice,
            stack,
            class,
            seconds,
        }
    }
}

impl From<Cell> for (u32, u32, Class, f32) {
    fn from(cell: Cell) -> Self {
        (cell.slice, cell.stack, cell.class, cell.seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One rank that spends `slices` slices in `main` and then `leaf`.
    fn rank(leaf: &str, slices: u32, slice_seconds: f64) -> Activity {
        let mut stacks = Stacks::default();
        let stack = ["main", leaf].iter().fold(None, |caller, name| {
            Some(stacks.insert(caller, &Frame::named(name)))
        });
        let cell = |slice| (slice, stack.unwrap(), Class::Io, slice_seconds as f32).into();
        Activity {
            ranks: 1,
            slice_seconds,
            frames: stacks.frames,
            stacks: stacks.stacks,
            cells: (0..slices).map(cell).collect(),
            ..Activity::default()
        }
    }

    #[test]
    fn ranks_with_other_stacks_and_slices_merge_without_loss() {
        let mut merged = rank("read", 4, 0.25);
        merged.merge(&rank("write", 1, 0.5));
        let describe = |cell: &Cell| {
            let leaf = merged.frames_of(cell.stack).next().unwrap();
            (cell.slice, leaf.function.as_str(), cell.seconds)
        };
        assert_eq!(
            merged.cells.iter().map(describe).collect::<Vec<_>>(),
            [(0, "read", 0.5), (0, "write", 0.5), (1, "read", 0.5)]
        );
        assert_eq!((merged.ranks, merged.stacks.len()), (2, 3));
        assert!(merged.is_consistent());
    }

    #[test]
    fn a_long_run_gets_longer_slices() {
        let mut long = rank("read", 2_000, 0.25);
        assert!(!long.is_consistent());
        long.compact();
        assert_eq!((long.cells.len(), long.slice_seconds), (500, 1.0));
        assert!(long.cells.iter().all(|cell| cell.seconds == 1.0));
    }
}
