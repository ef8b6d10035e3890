//! From registers and stack memory to code addresses, with the tables that exceptions use.

mod loaded;
pub mod rule;
#[cfg_attr(target_arch = "aarch64", path = "search/aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "search/x86_64.rs")]
mod search;
mod table;

use caliper_data::samples::log::Stack;
use caliper_data::trace::Module;

use super::machine::{FP, RETURN};
use super::python::snapshot::Snapshot;
use super::python::splice::splice;
use loaded::Loaded;
use rule::{Registers, Rule, Stop, Word};

/// The program's own file may have been replaced since it started.
pub const PROGRAM: &str = "/proc/self/exe";
const MAX_FRAMES: usize = 1024;
/// Further out, the rounds of a recursion are left out, which leaves room for its callers.
const EXACT_FRAMES: usize = 512;
/// More than a stack's copy can hold, so only a walk that goes in circles gets this far.
const MAX_STEPS: usize = 1 << 16;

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
                    let as_stub = Rule::guess(false).step(&registers, word);
                    let is_stub = !is_calling
                        && as_stub
                            .as_ref()
                            .is_ok_and(|it| self.has_function_at(it.pc()));
                    let step = if is_stub {
                        as_stub
                    } else {
                        self.follow_frame_pointer(&registers, word)
                    };
                    (step, 0, false)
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
                Err(Stop::Lacks(FP | RETURN)) if may_search => {
                    addresses.pop();
                    return self.search(frame, function, word, addresses) || {
                        addresses.push(kept);
                        false
                    };
                }
                Err(_) => return false,
            }
        }
        addresses.len() == MAX_FRAMES
    }

    fn has_function_at(&mut self, resume: u64) -> bool {
        let found = self.loaded.at(resume.wrapping_sub(1));
        found.is_some_and(|(_, rule)| rule.is_some())
    }
}
