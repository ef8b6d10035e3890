//! Finds the caller on x86-64, where the unwind table alone does not.

use super::rule::{Registers, Rule, Stop, Word};
use super::{Frame, Unwinder, table};
use crate::collectors::sampling::machine::FP;
use crate::os::prologue::reserved_by;

/// How far above the size in its prologue a frame may end: alignment, probed pages, `alloca`.
const MAX_SEARCH: u64 = 64 << 10;
const PROLOGUE_BYTES: usize = 48;

impl Unwinder {
    pub(super) fn follow_frame_pointer(
        &mut self,
        inner: &Registers,
        word: Word,
    ) -> Result<Registers, Stop> {
        Rule::guess(true).step(inner, word)
    }

    /// The function keeps a frame pointer, which the kernel does not tell of a blocked thread. Its
    /// prologue tells where that points at the least; lower words may be left from earlier calls,
    /// and would pass for frames.
    pub(super) fn search(
        &mut self,
        mut frame: Frame,
        function: u64,
        word: Word,
        addresses: &mut Vec<u64>,
    ) -> bool {
        let prologue = table::read(function, PROLOGUE_BYTES).unwrap_or_default();
        let (known, lowest) = (
            addresses.len(),
            frame.registers.sp() + reserved_by(&prologue),
        );
        for bp in (lowest.next_multiple_of(16)..lowest + MAX_SEARCH).step_by(16) {
            let Some(resume) = word(bp + 8) else {
                break;
            };
            frame.registers.set(FP, Some(bp));
            let caller = self.loaded.at(resume.wrapping_sub(1)).map(|(kept, _)| kept);
            // A frame that was realigned has its return address twice.
            if caller.is_some()
                && self.walk(frame, false, word, addresses)
                && addresses.get(known + 1) == caller.as_ref()
            {
                return true;
            }
            addresses.truncate(known);
        }
        false
    }
}
