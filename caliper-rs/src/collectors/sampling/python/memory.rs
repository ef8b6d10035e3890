//! Reads the interpreter's memory without ever faulting: a signal can find it between two steps of
//! a change, when a pointer leads nowhere.

use crate::os::threads::read_memory;

/// Divides a page, so a block can be read whole or not at all.
const BLOCK_BYTES: usize = 1024;
const BLOCKS: usize = 32;
const NO_BLOCK: u64 = u64::MAX;

/// Keeps the blocks that it has read, since each costs a system call.
#[derive(Default)]
pub struct Memory {
    numbers: [u64; BLOCKS],
    bytes: Box<[u8]>,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            numbers: [NO_BLOCK; BLOCKS],
            bytes: vec![0; BLOCKS * BLOCK_BYTES].into(),
        }
    }

    pub fn forget(&mut self) {
        self.numbers = [NO_BLOCK; BLOCKS];
    }

    /// The field `offset` bytes into the structure at `start`. It must be aligned.
    pub fn field<const N: usize>(&mut self, start: u64, offset: u64) -> Option<[u8; N]> {
        let address = start.checked_add(offset).filter(|_| start != 0)?;
        let number = address / BLOCK_BYTES as u64;
        let place = number as usize % BLOCKS;
        let block = &mut self.bytes[place * BLOCK_BYTES..][..BLOCK_BYTES];
        if self.numbers[place] != number {
            self.numbers[place] = NO_BLOCK;
            read_memory(number * BLOCK_BYTES as u64, block).ok()?;
            self.numbers[place] = number;
        }
        let rest = &block[address as usize % BLOCK_BYTES..];
        rest.first_chunk().copied()
    }

    pub fn word(&mut self, start: u64, offset: u64) -> Option<u64> {
        self.field(start, offset).map(u64::from_ne_bytes)
    }

    pub fn half(&mut self, start: u64, offset: u64) -> Option<u32> {
        self.field(start, offset).map(u32::from_ne_bytes)
    }

    pub fn byte(&mut self, start: u64, offset: u64) -> Option<u8> {
        self.field(start, offset).map(u8::from_ne_bytes)
    }
}
