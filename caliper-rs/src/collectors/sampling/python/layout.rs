//! Where each version of CPython keeps what we read, in bytes from the start of its structure.
//!
//! The numbers are `offsetof` in CPython's headers, on x86-64. `scripts/check-python.py` tries them
//! on real interpreters.

/// The minor versions of Python 3 that have a layout.
pub const KNOWN: std::ops::RangeInclusive<u64> = 9..=14;

#[derive(Clone, Copy)]
pub struct Layout {
    pub first_interpreter: u64,
    pub next_interpreter: u64,
    pub first_thread: u64,
    pub next_thread: u64,
    /// The thread's `pthread_t`.
    pub thread_handle: u64,
    /// Of the thread's innermost frame, or of the record that points to it.
    pub thread_frame: u64,
    /// Where in that record, if there is one.
    pub record_frame: Option<u64>,
    pub caller: u64,
    pub frame_code: u64,
    pub position: Position,
    pub anchors: Anchors,
    pub file: u64,
    pub name: u64,
    pub first_line: u64,
    pub line_table: u64,
    pub line_format: LineFormat,
    pub object_type: u64,
    pub text_length: u64,
    /// A byte that has the width of a character, whether the text follows, and whether it is ASCII.
    pub text_flags: u64,
    pub text_flags_shift: u32,
    pub ascii_text: u64,
    pub other_text: u64,
}

/// How a frame tells which instruction it has reached.
#[derive(Clone, Copy)]
pub enum Position {
    /// A 32-bit count of units of so many bytes.
    Count { at: u64, unit: u64 },
    /// A pointer into the code object, whose instructions begin at `start`.
    Pointer { at: u64, start: u64 },
    /// A pointer into a thread's own copy of them. The frame has its `index` in the code's `copies`.
    IntoCopy { at: u64, index: u64, copies: u64 },
}

/// What tells the native frame that runs a Python frame.
#[derive(Clone, Copy)]
pub enum Anchors {
    /// Nothing but the order: each has a call of the interpreter's loop to itself.
    None,
    /// Each such call puts a record on the native stack. It serves one frame, or all up to the
    /// first that has a flag set.
    Records {
        first: u64,
        previous: u64,
        flag: Option<u64>,
    },
    /// Each such call puts a frame there, which is told by the byte at `owner`.
    EntryFrames { owner: u64 },
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineFormat {
    /// Each pair of bytes moves on, and then changes the line.
    Steps,
    /// Each pair of bytes changes the line, and then covers some instructions.
    Ranges,
    /// Entries of varying length, with columns.
    Locations,
}

const PYTHON_9: Layout = Layout {
    first_interpreter: 32,
    next_interpreter: 0,
    first_thread: 8,
    next_thread: 8,
    thread_handle: 176,
    thread_frame: 24,
    record_frame: None,
    caller: 24,
    frame_code: 32,
    position: Position::Count { at: 104, unit: 1 },
    anchors: Anchors::None,
    file: 104,
    name: 112,
    first_line: 40,
    line_table: 120,
    line_format: LineFormat::Steps,
    object_type: 8,
    text_length: 16,
    text_flags: 32,
    text_flags_shift: 2,
    ascii_text: 48,
    other_text: 72,
};

const PYTHON_10: Layout = Layout {
    position: Position::Count { at: 96, unit: 2 },
    anchors: Anchors::Records {
        first: 48,
        previous: 8,
        flag: None,
    },
    line_format: LineFormat::Ranges,
    ..PYTHON_9
};

const PYTHON_11: Layout = Layout {
    first_interpreter: 40,
    first_thread: 16,
    thread_handle: 152,
    thread_frame: 56,
    record_frame: Some(8),
    caller: 48,
    position: Position::Pointer { at: 56, start: 184 },
    anchors: Anchors::Records {
        first: 56,
        previous: 16,
        flag: Some(68),
    },
    file: 112,
    name: 128,
    first_line: 72,
    line_table: 136,
    line_format: LineFormat::Locations,
    ..PYTHON_10
};

const PYTHON_12: Layout = Layout {
    first_thread: 72,
    thread_handle: 136,
    record_frame: Some(0),
    caller: 8,
    frame_code: 0,
    position: Position::Pointer { at: 56, start: 192 },
    anchors: Anchors::EntryFrames { owner: 70 },
    first_line: 68,
    ascii_text: 40,
    other_text: 56,
    ..PYTHON_11
};

impl Layout {
    /// `runtime` reads the word at an offset in `_PyRuntime`.
    pub fn of(minor: u64, runtime: impl FnMut(u64) -> Option<u64>) -> Option<Self> {
        match minor {
            9 => Some(PYTHON_9),
            10 => Some(PYTHON_10),
            11 => Some(PYTHON_11),
            12 => Some(PYTHON_12),
            13 | 14 => Self::published(minor == 14, runtime),
            _ => None,
        }
    }

    /// From 3.13 on, `_PyRuntime` starts with a table of offsets, whose own order still varies.
    fn published(is_14: bool, mut runtime: impl FnMut(u64) -> Option<u64>) -> Option<Self> {
        let has_table = runtime(0)? == u64::from_ne_bytes(*b"xdebugpy");
        let has_copies = is_14 && runtime(16)? != 0;
        let mut entry = |in_13, in_14| runtime(if is_14 { in_14 } else { in_13 });
        let (at, ascii_text) = (entry(248, 272)?, entry(560, 640)?);
        has_table.then_some(Self {
            first_interpreter: entry(40, 40)?,
            next_interpreter: entry(64, 64)?,
            first_thread: entry(72, 72)?,
            next_thread: entry(168, 192)?,
            thread_handle: entry(192, 216)?,
            thread_frame: entry(184, 208)?,
            record_frame: None,
            caller: entry(232, 256)?,
            frame_code: entry(240, 264)?,
            position: match has_copies {
                true => Position::IntoCopy {
                    at,
                    index: entry(0, 304)?,
                    copies: entry(0, 392)?,
                },
                false => Position::Pointer {
                    at,
                    start: entry(344, 384)?,
                },
            },
            anchors: Anchors::EntryFrames {
                owner: entry(264, 288)?,
            },
            file: entry(280, 320)?,
            name: entry(296, 336)?,
            first_line: entry(312, 352)?,
            line_table: entry(304, 344)?,
            line_format: LineFormat::Locations,
            object_type: entry(360, 408)?,
            text_length: entry(552, 632)?,
            // Without the GIL, 3.14 gives the two bits before them a byte of their own.
            text_flags: entry(544, 624)? + u64::from(has_copies),
            text_flags_shift: if has_copies { 0 } else { 2 },
            ascii_text,
            other_text: ascii_text + 16,
        })
    }
}
