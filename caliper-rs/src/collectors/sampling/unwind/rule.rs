//! Steps from a frame to its caller's, by the rule that the unwind table has for its instruction.

use gimli::{
    CfaRule, EhFrame, Encoding, EndianSlice, EvaluationResult, Location, NativeEndian, Register,
    RegisterRule, UnwindExpression, Value, X86_64,
};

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
#[derive(Clone, Copy, Default)]
pub struct Registers(pub [Option<u64>; 17]);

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
    pub saved: Vec<(Register, RegisterRule<usize>)>,
    /// The table's entry, if there are expressions in it.
    pub entry: Vec<u8>,
}

impl Registers {
    /// All that the kernel tells of a blocked thread.
    pub fn at(pc: u64, sp: u64) -> Self {
        let mut registers = Self::default();
        registers.set(X86_64::RA, Some(pc));
        registers.set(X86_64::RSP, Some(sp));
        registers
    }

    pub fn of(context: &libc::mcontext_t) -> Self {
        use libc::*;
        #[rustfmt::skip]
        let order = [
            REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
            REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
        ];
        Self(order.map(|register| Some(context.gregs[register as usize] as u64)))
    }

    pub fn pc(&self) -> u64 {
        self.get(X86_64::RA).unwrap_or(0)
    }

    pub fn sp(&self) -> u64 {
        self.get(X86_64::RSP).unwrap_or(0)
    }

    pub fn set(&mut self, register: Register, value: Option<u64>) {
        if let Some(place) = self.0.get_mut(usize::from(register.0)) {
            *place = value;
        }
    }

    fn get(&self, register: Register) -> Result<u64, Stop> {
        let value = self.0.get(usize::from(register.0)).copied().flatten();
        value.ok_or(Stop::Lacks(register))
    }
}

impl Rule {
    /// For code without a table: a stub that has no frame, or else one that keeps a frame pointer.
    pub fn guess(has_frame: bool) -> Self {
        let (register, offset) = if has_frame {
            (X86_64::RBP, 16)
        } else {
            (X86_64::RSP, 8)
        };
        let mut saved = vec![(X86_64::RA, RegisterRule::Offset(-8))];
        saved.extend(has_frame.then_some((X86_64::RBP, RegisterRule::Offset(-16))));
        Self {
            function: 0,
            is_signal: false,
            frame: CfaRule::RegisterAndOffset { register, offset },
            saved,
            entry: Vec::new(),
        }
    }

    /// The caller's registers.
    pub fn step(&self, inner: &Registers, word: Word) -> Result<Registers, Stop> {
        let returns =
            |(register, rule): &(_, _)| *register == X86_64::RA && *rule != RegisterRule::Undefined;
        if !self.saved.iter().any(returns) {
            return Err(Stop::End);
        }
        let frame = match self.frame {
            CfaRule::RegisterAndOffset { register, offset } => {
                inner.get(register)?.wrapping_add_signed(offset)
            }
            CfaRule::Expression(it) => self.evaluate(it, None, inner, word)?,
        };
        let mut outer = *inner;
        outer.set(X86_64::RSP, Some(frame));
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
        // A handler may have a stack of its own, and `vfork` takes its return address off this one.
        let is_stuck = (outer.sp(), outer.pc()) == (inner.sp(), inner.pc());
        match outer.get(X86_64::RA) {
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
