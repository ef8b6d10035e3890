//! Steps from a frame to its caller's, by the rule that the unwind table has for its instruction.

use gimli::{
    CfaRule, EhFrame, Encoding, EndianSlice, EvaluationResult, Location, NativeEndian, Register,
    RegisterRule, UnwindExpression, Value,
};

use crate::collectors::sampling::machine::{self, FP, PC, SP};
use crate::os::return_address::unsigned;

/// Expressions in unwind tables have about ten operations, but they may loop.
const MAX_OPERATIONS: u32 = 256;
const ENCODING: Encoding = Encoding {
    address_size: 8,
    format: gimli::Format::Dwarf32,
    version: 1,
};

/// Reads a word of the stack.
pub type Word<'a> = &'a mut dyn FnMut(u64) -> Option<u64>;

/// By their numbers in DWARF, which end with that of the instruction pointer.
#[derive(Clone, Copy)]
pub struct Registers(pub [Option<u64>; PC.0 as usize + 1]);

/// Why there is no caller.
pub enum Stop {
    /// The frame is the thread's first.
    End,
    Lacks(Register),
    Broken,
}

pub struct Rule {
    /// The address of the function, or 0.
    pub function: u64,
    /// The kernel made the frame for a signal, so its caller is not at a call.
    pub is_signal: bool,
    /// The caller's stack pointer.
    pub frame: CfaRule<usize>,
    /// The register that has the return address, once it is restored.
    pub returns_by: Register,
    pub saved: Vec<(Register, RegisterRule<usize>)>,
    /// The table's entry, if there are expressions in it.
    pub entry: Vec<u8>,
}

impl Default for Registers {
    fn default() -> Self {
        Self([None; _])
    }
}

impl Registers {
    /// All that the kernel tells of a blocked thread.
    pub fn at(pc: u64, sp: u64) -> Self {
        let mut registers = Self::default();
        registers.set(PC, Some(pc));
        registers.set(SP, Some(sp));
        registers
    }

    pub fn of(context: &libc::mcontext_t) -> Self {
        Self(machine::registers(context).map(Some))
    }

    pub fn pc(&self) -> u64 {
        self.get(PC).unwrap_or(0)
    }

    pub fn sp(&self) -> u64 {
        self.get(SP).unwrap_or(0)
    }

    pub fn set(&mut self, register: Register, value: Option<u64>) {
        if let Some(place) = self.0.get_mut(usize::from(register.0)) {
            *place = value;
        }
    }

    pub fn get(&self, register: Register) -> Result<u64, Stop> {
        let value = self.0.get(usize::from(register.0)).copied().flatten();
        value.ok_or(Stop::Lacks(register))
    }
}

impl Rule {
    /// For a frame that ends `size` bytes above where `base` points, with registers at these
    /// distances from that end.
    pub fn plain(
        base: Register,
        size: i64,
        saved: impl IntoIterator<Item = (Register, i64)>,
    ) -> Self {
        let rule = |(register, offset)| (register, RegisterRule::Offset(offset));
        Self {
            function: 0,
            is_signal: false,
            frame: CfaRule::RegisterAndOffset {
                register: base,
                offset: size,
            },
            returns_by: machine::RETURN,
            saved: saved.into_iter().map(rule).collect(),
            entry: Vec::new(),
        }
    }

    /// For code without a table: a stub that has no frame, or else one that keeps a frame pointer.
    pub fn guess(has_frame: bool) -> Self {
        match has_frame {
            true => Self::plain(FP, 16, [(machine::RETURN, -8), (FP, -16)]),
            false => machine::rule_of_stub(),
        }
    }

    /// The caller's registers.
    pub fn step(&self, inner: &Registers, word: Word) -> Result<Registers, Stop> {
        match self.saved.iter().find(|it| it.0 == self.returns_by) {
            Some((_, RegisterRule::Undefined)) => return Err(Stop::End),
            None if self.returns_by == PC => return Err(Stop::End),
            // The return address is still in the link register.
            None => _ = inner.get(self.returns_by)?,
            Some(_) => {}
        }
        let frame = match self.frame {
            CfaRule::RegisterAndOffset { register, offset } => {
                inner.get(register)?.wrapping_add_signed(offset)
            }
            CfaRule::Expression(it) => self.evaluate(it, None, inner, word)?,
        };
        let mut outer = *inner;
        outer.set(SP, Some(frame));
        for (register, rule) in &self.saved {
            let mut evaluate = |it| self.evaluate(it, Some(frame), inner, word).ok();
            let value = match *rule {
                RegisterRule::SameValue => continue,
                RegisterRule::Offset(offset) => word(frame.wrapping_add_signed(offset)),
                RegisterRule::ValOffset(offset) => Some(frame.wrapping_add_signed(offset)),
                RegisterRule::Register(other) => inner.get(other).ok(),
                RegisterRule::Expression(it) => evaluate(it).and_then(&mut *word),
                RegisterRule::ValExpression(it) => evaluate(it),
                _ => None,
            };
            outer.set(*register, value);
        }
        let resume = outer.get(self.returns_by).ok();
        outer.set(PC, resume.map(|it| unsigned(it as usize) as u64));
        // A handler may have a stack of its own, and `vfork` takes its return address off this one.
        let is_stuck = (outer.sp(), outer.pc()) == (inner.sp(), inner.pc());
        match outer.get(PC) {
            _ if is_stuck || outer.sp() < inner.sp() && !self.is_signal => Err(Stop::Broken),
            Ok(0) if self.function != 0 => Err(Stop::End),
            Ok(_) => Ok(outer),
            Err(_) => Err(Stop::Broken),
        }
    }

    /// Signal frames have expressions, as do stubs, and functions that realign their stack.
    fn evaluate(
        &self,
        expression: UnwindExpression<usize>,
        frame: Option<u64>,
        registers: &Registers,
        word: Word,
    ) -> Result<u64, Stop> {
        let entry = EhFrame::from(EndianSlice::new(&self.entry, NativeEndian));
        let expression = expression.get(&entry).or(Err(Stop::Broken))?;
        let mut evaluation = expression.evaluation(ENCODING);
        evaluation.set_max_iterations(MAX_OPERATIONS);
        frame.inspect(|&frame| evaluation.set_initial_value(frame));
        let mut state = evaluation.evaluate();
        loop {
            state = match state {
                Ok(EvaluationResult::Complete) => break,
                Ok(EvaluationResult::RequiresRegister { register, .. }) => {
                    evaluation.resume_with_register(Value::Generic(registers.get(register)?))
                }
                Ok(EvaluationResult::RequiresMemory {
                    address, size: 8, ..
                }) => evaluation
                    .resume_with_memory(Value::Generic(word(address).ok_or(Stop::Broken)?)),
                _ => return Err(Stop::Broken),
            };
        }
        match evaluation.as_result().last().map(|piece| &piece.location) {
            Some(&Location::Address { address }) => Ok(address),
            _ => Err(Stop::Broken),
        }
    }
}
