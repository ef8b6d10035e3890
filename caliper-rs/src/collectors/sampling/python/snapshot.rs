//! Copies a thread's Python frames, with no lock or allocation, so that a signal handler may do it.
//!
//! Names and lines are copied too. A moment later their code object may have been freed, and
//! another made at its address.

use std::ops::Range;

use super::interpreter::Interpreter;
use super::layout::{Anchors, Layout, Position};
use super::lines::line_at;
use super::memory::Memory;
use crate::collectors::sampling::system::ThreadId;

const MAX_FRAMES: usize = 1024;
/// Ends a walk of a list that goes in circles.
pub const MAX_STEPS: usize = 4096;
const TEXT_BYTES: usize = 64 << 10;
const MAX_CHARACTERS: u64 = 1024;
const MAX_TABLE_BYTES: u64 = 1 << 20;
/// The frames of a recursion repeat within so many.
const RECENT: usize = 16;
/// From this owner on, a frame is the interpreter's own, and lies on the native stack.
const OWNED_BY_INTERPRETER: u8 = 3;
/// From 3.14 on, a reference may have flags in these bits.
const TAG_BITS: u64 = 3;

#[derive(Clone)]
pub struct Frame {
    /// An address in the native frame that runs it, if this version tells.
    pub anchor: Option<u64>,
    pub line: u32,
    name: Text,
    file: Text,
    code: u64,
    offset: u64,
}

#[derive(Clone)]
struct Text {
    object: u64,
    bytes: Range<usize>,
}

#[derive(Default)]
pub struct Snapshot {
    /// Innermost first. Neither this nor `text` ever grows beyond its first capacity.
    pub frames: Vec<Frame>,
    /// They do not reach the outermost one.
    pub is_cut: bool,
    text: String,
    memory: Memory,
    /// The thread's state when it was last found, which saves a search.
    state: u64,
}

impl Snapshot {
    /// Allocates, once Python has been found. Until then a snapshot stays empty.
    pub fn prepare(&mut self) {
        if self.frames.capacity() == 0 && Interpreter::get().is_some() {
            self.frames = Vec::with_capacity(MAX_FRAMES);
            self.text = String::with_capacity(TEXT_BYTES);
            self.memory = Memory::new();
        }
    }

    pub fn name(&self, frame: &Frame) -> &str {
        &self.text[frame.name.bytes.clone()]
    }

    pub fn file(&self, frame: &Frame) -> &str {
        &self.text[frame.file.bytes.clone()]
    }

    /// The thread must be the calling one, or stand still.
    pub fn take(&mut self, thread: ThreadId) {
        self.frames.clear();
        self.text.clear();
        self.memory.forget();
        let python = Interpreter::get().filter(|_| self.frames.capacity() > 0);
        self.is_cut = python.is_some_and(|python| {
            let innermost = self.find_thread(python, thread);
            innermost.is_some_and(|frame| self.walk(&python.layout, frame).is_none())
        });
    }

    /// Returns its innermost frame. The newest interpreter comes first.
    fn find_thread(&mut self, python: &Interpreter, thread: ThreadId) -> Option<u64> {
        let (layout, memory) = (&python.layout, &mut self.memory);
        // A state has its maker's handle until its own thread starts, but no frame.
        let frame_of = |memory: &mut Memory, state| {
            let handle = memory.word(state, layout.thread_handle)?;
            memory
                .half(handle, python.id_in_handle)
                .filter(|&id| id == thread)?;
            let frame = memory.word(state, layout.thread_frame)?;
            let frame = (layout.record_frame).map_or(Some(frame), |at| memory.word(frame, at));
            frame.filter(|&frame| frame != 0)
        };
        if let Some(frame) = frame_of(memory, self.state) {
            return Some(frame);
        }
        let mut interpreter = memory.word(python.runtime, layout.first_interpreter)?;
        self.state = memory.word(interpreter, layout.first_thread)?;
        for _ in 0..MAX_STEPS {
            if let Some(frame) = frame_of(memory, self.state) {
                return Some(frame);
            }
            self.state = match self.state {
                0 => {
                    interpreter = memory.word(interpreter, layout.next_interpreter)?;
                    memory.word(interpreter, layout.first_thread)?
                }
                state => memory.word(state, layout.next_thread)?,
            };
        }
        None
    }

    fn walk(&mut self, layout: &Layout, mut frame: u64) -> Option<()> {
        let mut record = match layout.anchors {
            Anchors::Records { first, .. } => self.memory.word(self.state, first),
            _ => None,
        };
        let mut anchored = 0;
        for _ in 0..MAX_STEPS {
            if frame == 0 {
                return Some(());
            }
            match layout.anchors {
                Anchors::None => self.add(layout, frame, None)?,
                Anchors::Records { previous, flag, .. } => {
                    self.add(layout, frame, record)?;
                    if flag.is_none_or(|at| self.memory.byte(frame, at) != Some(0)) {
                        record = self.memory.word(record?, previous);
                    }
                }
                Anchors::EntryFrames { owner } => {
                    if self.memory.byte(frame, owner)? < OWNED_BY_INTERPRETER {
                        self.add(layout, frame, None)?;
                    } else {
                        for served in &mut self.frames[anchored..] {
                            served.anchor = Some(frame);
                        }
                        anchored = self.frames.len();
                    }
                }
            }
            frame = self.memory.word(frame, layout.caller)?;
        }
        None
    }

    fn add(&mut self, layout: &Layout, frame: u64, anchor: Option<u64>) -> Option<()> {
        let code = self.memory.word(frame, layout.frame_code)? & !TAG_BITS;
        let offset = self.offset(layout, frame, code)?;
        let known = (self.recent()).find(|it| (it.code, it.offset) == (code, offset));
        let frame = match known {
            Some(known) => Frame {
                anchor,
                ..known.clone()
            },
            None => {
                let [name, file] = [layout.name, layout.file].map(|at| self.memory.word(code, at));
                self.is_code(layout, code).filter(|&is_code| is_code)?;
                // Only the stub that 3.13 puts under a call of `__init__` has its name for a file.
                if name == file {
                    return Some(());
                }
                Frame {
                    anchor,
                    line: self.line(layout, code, offset)?,
                    name: self.copy_text(layout, name?)?,
                    file: self.copy_text(layout, file?)?,
                    code,
                    offset,
                }
            }
        };
        (self.frames.len() < MAX_FRAMES).then(|| self.frames.push(frame))
    }

    fn recent(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().rev().take(RECENT)
    }

    /// A type's name follows its own type and its size.
    fn is_code(&mut self, layout: &Layout, object: u64) -> Option<bool> {
        let kind = self.memory.word(object, layout.object_type)?;
        let name = self.memory.word(kind, layout.object_type + 16)?;
        let mut letters = (0..).zip(b"code\0");
        Some(letters.all(|(at, &letter)| self.memory.byte(name, at) == Some(letter)))
    }

    /// Bytes from the first instruction. A frame that has not begun points before it.
    fn offset(&mut self, layout: &Layout, frame: u64, code: u64) -> Option<u64> {
        let memory = &mut self.memory;
        Some(match layout.position {
            Position::Count { at, unit } => {
                u64::try_from(memory.half(frame, at)?.cast_signed()).unwrap_or(0) * unit
            }
            Position::Pointer { at, start } => {
                (memory.word(frame, at)?).saturating_sub(code.checked_add(start)?)
            }
            Position::IntoCopy { at, index, copies } => {
                let (index, copies) = (memory.half(frame, index)?, memory.word(code, copies)?);
                // The list starts with its length.
                let start = memory.word(copies, 8 + 8 * u64::from(index))?;
                memory.word(frame, at)?.saturating_sub(start)
            }
        })
    }

    /// A `bytes` object has its type, its length, its hash, and then its content.
    fn line(&mut self, layout: &Layout, code: u64, offset: u64) -> Option<u32> {
        let first_line = self.memory.half(code, layout.first_line)?;
        let table = self.memory.word(code, layout.line_table)?;
        let length = self.memory.word(table, layout.object_type + 8)?;
        let bytes = (0..length.min(MAX_TABLE_BYTES))
            .map_while(|at| self.memory.byte(table, layout.object_type + 24 + at));
        Some(line_at(layout.line_format, first_line, bytes, offset))
    }

    fn copy_text(&mut self, layout: &Layout, object: u64) -> Option<Text> {
        if let Some(known) = self.recent().find(|it| it.file.object == object) {
            return Some(known.file.clone());
        }
        let (memory, start) = (&mut self.memory, self.text.len());
        let flags = memory.byte(object, layout.text_flags)? >> layout.text_flags_shift;
        let (width, follows, is_ascii) = (flags & 7, flags & 8 != 0, flags & 16 != 0);
        let characters = match (follows, is_ascii) {
            (true, true) => object.checked_add(layout.ascii_text)?,
            (true, false) => object.checked_add(layout.other_text)?,
            (false, _) => memory.word(object, layout.other_text)?,
        };
        for at in 0..memory.word(object, layout.text_length)?.min(MAX_CHARACTERS) {
            let number = match width {
                1 => memory.byte(characters, at)?.into(),
                2 => u16::from_ne_bytes(memory.field(characters, 2 * at)?).into(),
                _ => memory.half(characters, 4 * at)?,
            };
            let character = char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER);
            let has_room = self.text.len() + character.len_utf8() <= TEXT_BYTES;
            has_room.then(|| self.text.push(character))?;
        }
        let bytes = start..self.text.len();
        Some(Text { object, bytes })
    }
}
