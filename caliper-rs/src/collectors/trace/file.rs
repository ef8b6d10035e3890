//! Writes one rank's blocks, so that every prefix of the file can be read.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::time::Instant;

use caliper_data::trace::{self, Block, Events, Module};

use super::clocks;
use super::folder::Place;
use crate::collectors::sampling::python_lines_from;
use crate::os::modules;
use crate::recorder::Ring;
use crate::recorder::intern::{Labelled, Path};

pub struct RankFile {
    pub place: Place,
    /// With their threads' numbers.
    pub rings: Vec<(u32, &'static Ring)>,
    /// `None` once it is closed.
    out: Option<io::Result<File>>,
    /// Bytes until the size cap.
    room: u64,
    /// Once this is above 0, only the end is still written.
    pub dropped: u64,
    /// When the first event was dropped.
    pub capped_at: Option<Instant>,
    /// The profile is fixed and `dropped` has been reported, so later events do not count.
    pub is_count_final: bool,
    paths_written: u32,
    modules: Vec<Module>,
    python_lines: usize,
    events: Vec<u8>,
    blocks: Vec<u8>,
}

impl RankFile {
    pub fn new(place: Place, file: File, limit: u64) -> Self {
        Self {
            place,
            rings: Vec::new(),
            out: Some(Ok(file)),
            room: limit,
            dropped: 0,
            capped_at: None,
            is_count_final: false,
            paths_written: 0,
            modules: Vec::new(),
            python_lines: 0,
            events: Vec::new(),
            blocks: trace::signature(),
        }
    }

    /// The block goes out with the next write.
    pub fn add(&mut self, block: &Block) {
        block.write(&[], &mut self.blocks);
    }

    /// Moves one thread's events to the file.
    pub fn drain(&mut self, thread: u32, ring: &Ring) {
        ring.drain(&mut self.events);
        if self.events.is_empty() || self.is_count_final {
            return;
        }
        if self.dropped > 0 || self.events.len() as u64 > self.room {
            let is_first = self.dropped == 0;
            self.dropped += Events(&self.events).count() as u64;
            if is_first {
                self.capped_at = Some(Instant::now());
                self.add_dropped();
            }
        } else {
            // After the drain, so that they cover its events.
            self.add_new_paths();
            self.add(&Block::Moment(clocks::moment()));
            Block::Events { thread }.write(&self.events, &mut self.blocks);
        }
        self.write();
    }

    /// The moment also tells a reader how long a killed job lived.
    pub fn drain_all(&mut self) {
        for (thread, ring) in self.rings.clone() {
            self.drain(thread, ring);
        }
        if self.dropped == 0 {
            self.add(&Block::Moment(clocks::moment()));
        }
        self.write();
    }

    /// `loaded` comes from [`modules::loaded`], which must not be called under our lock.
    pub fn add_modules(&mut self, loaded: Vec<Module>) {
        let new = modules::add_new(&mut self.modules, loaded).to_vec();
        if !new.is_empty() {
            self.add(&Block::Modules(new));
        }
        let lines = python_lines_from(self.python_lines);
        self.python_lines += lines.len();
        if !lines.is_empty() {
            self.add(&Block::PythonLines(lines));
        }
    }

    /// Writing to a file that has lost its name still succeeds.
    pub fn was_deleted(&self) -> bool {
        let has_no_name = |file: &File| file.metadata().is_ok_and(|it| it.nlink() == 0);
        matches!(&self.out, Some(Ok(file)) if has_no_name(file))
    }

    /// Fails if any write has failed.
    pub fn close(&mut self, ticks: u64, profile: &[u8]) -> io::Result<()> {
        self.drain_all();
        self.add(&Block::Moment(clocks::moment()));
        if self.dropped > 0 {
            self.add_dropped();
        }
        Block::End { ticks }.write(profile, &mut self.blocks);
        self.write();
        self.out.take().transpose().map(drop)
    }

    /// Nothing is written after a failure, since no reader would get past the broken block.
    pub fn write(&mut self) {
        if let Some(Ok(file)) = &mut self.out
            && let Err(cause) = file.write_all(&self.blocks)
        {
            self.out = Some(Err(cause));
        }
        self.room = self.room.saturating_sub(self.blocks.len() as u64);
        self.blocks.clear();
    }

    fn add_dropped(&mut self) {
        let events = self.dropped;
        self.add(&Block::Dropped { events });
    }

    fn add_new_paths(&mut self) {
        let paths = Path::after(self.paths_written);
        let Some(last) = paths.last() else { return };
        self.paths_written = last.number;
        Labelled::resolve(paths.iter().filter_map(|path| path.name.construct));
        let describe = |path: &&Path| {
            let (name, source) = path.shown();
            let (parent, name) = (path.parent.number, name.to_owned());
            trace::Path {
                parent,
                name,
                source,
            }
        };
        self.add(&Block::Paths(paths.iter().map(describe).collect()));
        let function = |path: &&Path| Some((path.number, path.name.function?.clone()));
        let functions: Vec<_> = paths.iter().filter_map(function).collect();
        if !functions.is_empty() {
            self.add(&Block::Functions(functions));
        }
    }
}
