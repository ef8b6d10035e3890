//! From registers and stack memory to code addresses, with the tables that exceptions use.

mod loaded;
pub mod rule;
mod table;

use caliper_data::samples::log::Stack;
use caliper_data::trace::Module;
use gimli::X86_64;

use super::python::snapshot::Snapshot;
use super::python::splice::splice;
use crate::os::prologue::reserved_by;
use loaded::Loaded;
use rule::{Registers, Rule, Stop, Word};

/// The program's own file may have been replaced since it started.
pub const PROGRAM: &str = "/proc/self/exe";
const MAX_FRAMES: usize = 1024;
/// Further out, the rounds of a recursion are left out, which leaves room for its callers.
const EXACT_FRAMES: usize = 512;
/// More than a stack's copy can hold, so only a walk that goes in circles gets this far.
const MAX_STEPS: usize = 1 << 16;
/// How far above the size in its prologue a frame may end: alignment, probed pages, `alloca`.
const MAX_SEARCH: u64 = 64 << 10;
const PROLOGUE_BYTES: usize = 48;

pub struct Unwinder {
    loaded: Loaded,
    /// The stack pointer of each frame of the last walk.
    bottoms: Vec<u64>,
}

/// A function on the stack.
#[derive(Clone, Copy)]
struct Frame {
    registers: Registers,
    /// If so, its instruction pointer is behind the call that it is in.
    is_calling: bool,
}

impl Unwinder {
    pub fn new() -> Self {
        Self {
            loaded: Loaded::new(),
            bottoms: Vec::new(),
        }
    }

    /// The program first. Unloaded libraries stay, for the samples that were taken in them.
    pub fn modules(&self) -> &[Module] {
        &self.loaded.modules
    }

    pub fn unwind(&mut self, registers: Registers, word: Word, python: &Snapshot) -> Stack {
        self.loaded.start_stack();
        let first = Frame {
            registers,
            is_calling: false,
        };
        let mut attempt = |unwinder: &mut Self| {
            let mut addresses = Vec::new();
            let is_sound = unwinder.walk(first, true, word, &mut addresses);
            Stack {
                is_complete: is_sound && addresses.len() < MAX_FRAMES,
                addresses,
            }
        };
        let mut stack = match attempt(self) {
            stack if stack.is_complete || !self.loaded.find_new_modules() => stack,
            _ => attempt(self),
        };
        self.bottoms.truncate(stack.addresses.len());
        splice(&mut stack, &self.bottoms, python);
        stack
    }

    /// Returns whether it reached the thread's first frame, or the limit.
    fn walk(
        &mut self,
        mut frame: Frame,
        may_search: bool,
        word: Word,
        addresses: &mut Vec<u64>,
    ) -> bool {
        let known = addresses.len();
        for _ in 0..MAX_STEPS {
            let Frame {
                registers,
                is_calling,
            } = frame;
            let address = registers.pc().wrapping_sub(is_calling.into());
            let found = self.loaded.at(address);
            let Some((kept, rule)) = found.filter(|_| addresses.len() < MAX_FRAMES) else {
                break;
            };
            let mut outer = addresses.iter().skip(EXACT_FRAMES.max(known));
            match outer.position(|&earlier| earlier == kept) {
                Some(round) => addresses.truncate(EXACT_FRAMES.max(known) + round + 1),
                None => addresses.push(kept),
            }
            self.bottoms.truncate(addresses.len() - 1);
            self.bottoms.push(registers.sp());
            let (step, function, is_signal) = match rule {
                Some(rule) => (rule.step(&registers, word), rule.function, rule.is_signal),
                None => {
                    let is_stub = !is_calling
                        && word(registers.sp()).is_some_and(|top| self.has_function_at(top));
                    (Rule::guess(!is_stub).step(&registers, word), 0, false)
                }
            };
            match step {
                Ok(registers) => {
                    frame = Frame {
                        registers,
                        is_calling: !is_signal,
                    }
                }
                Err(Stop::End) => return true,
                Err(Stop::Lacks(X86_64::RBP)) if may_search => {
                    addresses.pop();
                    return self.walk_without_bp(frame, function, word, addresses) || {
                        addresses.push(kept);
                        false
                    };
                }
                Err(_) => return false,
            }
        }
        addresses.len() == MAX_FRAMES
    }

    /// The function keeps a frame pointer, which the kernel does not tell of a blocked thread. Its
    /// prologue tells where that points at the least; lower words may be left from earlier calls,
    /// and would pass for frames.
    fn walk_without_bp(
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
            frame.registers.set(X86_64::RBP, Some(bp));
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

    fn has_function_at(&mut self, resume: u64) -> bool {
        let found = self.loaded.at(resume.wrapping_sub(1));
        found.is_some_and(|(_, rule)| rule.is_some())
    }
}
