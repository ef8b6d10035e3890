//! Python in a stack. A line of it stands among the native frames, as an address that no code has.

pub mod names;

use serde::{Deserialize, Serialize};

use crate::profile::Source;

/// The kernel's half of the addresses.
const FIRST_ADDRESS: u64 = 1 << 63;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Python {
    /// An address in the program or library that holds the interpreter, if its frames were read.
    pub interpreter: Option<u64>,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    /// As Python has it. From 3.11 on, that includes the classes and functions around it.
    pub function: String,
    pub file: String,
    pub line: u32,
}

/// What stands for the line at this position in [`Python::lines`].
pub fn address_of(position: usize) -> u64 {
    FIRST_ADDRESS + position as u64
}

impl Python {
    pub fn line_at(&self, address: u64) -> Option<&Line> {
        self.lines.get(address.checked_sub(FIRST_ADDRESS)? as usize)
    }
}

impl Line {
    pub fn source(&self) -> Source {
        Source {
            file: self.file.clone(),
            line: self.line,
        }
    }

    /// Stands for all that found no room.
    pub fn overflow() -> Self {
        Self {
            function: "<more Python>".to_owned(),
            file: "<unknown>".to_owned(),
            line: 0,
        }
    }
}
