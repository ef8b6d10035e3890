//! Finds the caller on aarch64, where the unwind table alone does not.
//!
//! The frame pointer leads to a record of two words: the caller's frame pointer, and the return
//! address. GCC puts it at the bottom of a frame, and LLVM above the variables.

use caliper_data::symbols::a64::{self, Instruction};
use gimli::{CfaRule, RegisterRule};

use super::rule::{Registers, Rule, Stop, Word};
use super::{Frame, Unwinder, table};
use crate::collectors::sampling::machine::{FP, SP};

/// How far above the stack pointer a record is looked for.
const MAX_SEARCH: u64 = 64 << 10;
/// The records that are compared, of which most are those of outer frames.
const MAX_RECORDS: usize = 8;
const PROLOGUE_BYTES: usize = 96;

/// Two words that look like a record.
struct Record {
    /// The caller, if they are one.
    outer: Registers,
    /// The function that it called, if that would have put its record here.
    owner: Option<u64>,
}

impl Unwinder {
    /// A record does not tell where its frame ends, but the caller's rule tells how far below its
    /// own record that is.
    pub(super) fn follow_frame_pointer(
        &mut self,
        inner: &Registers,
        word: Word,
    ) -> Result<Registers, Stop> {
        let mut outer = Rule::guess(true).step(inner, word)?;
        if let Some((_, Some(rule))) = self.loaded.at(outer.pc().wrapping_sub(1))
            && let CfaRule::RegisterAndOffset {
                register: SP,
                offset: size,
            } = rule.frame
            && let Some((_, RegisterRule::Offset(record))) = rule.saved.iter().find(|it| it.0 == FP)
        {
            let sp = outer.get(FP)?.wrapping_add_signed(-record - size);
            if sp < outer.sp() {
                return Err(Stop::Broken);
            }
            outer.set(SP, Some(sp));
        }
        Ok(outer)
    }

    /// The kernel tells neither the link register nor the frame pointer of a blocked thread. So the
    /// walk goes on from the first record on the stack, which is that of the function or, if it
    /// has none, of its caller. Earlier calls may have left records below that one.
    pub(super) fn search(
        &mut self,
        frame: Frame,
        function: u64,
        word: Word,
        addresses: &mut Vec<u64>,
    ) -> bool {
        let (known, sp) = (addresses.len(), frame.registers.sp());
        let places = (sp..sp + MAX_SEARCH).step_by(8);
        let mut records = Vec::new();
        for place in places {
            if word(place).is_none() || records.len() == MAX_RECORDS {
                break;
            }
            records.extend(self.record_at(place, frame.registers, word));
            if records.last().is_some_and(|it| it.owner.is_some()) {
                records.rotate_right(1);
                break;
            }
        }
        let pc = frame.registers.pc().wrapping_sub(frame.is_calling.into());
        for Record { outer, owner } in records {
            // The place in the owner is unknown, so its first instruction stands for it.
            for address in [Some(pc), owner.filter(|&it| it != function)]
                .into_iter()
                .flatten()
            {
                self.bottoms.truncate(addresses.len());
                self.bottoms.push(sp);
                addresses.push(self.loaded.at(address).map_or(address, |(kept, _)| kept));
            }
            let caller = Frame {
                registers: outer,
                is_calling: true,
            };
            if self.walk(caller, false, word, addresses) {
                return true;
            }
            addresses.truncate(known);
        }
        false
    }

    fn record_at(&mut self, place: u64, mut inner: Registers, word: Word) -> Option<Record> {
        word(place).filter(|&next| next > place && next % 8 == 0)?;
        inner.set(FP, Some(place));
        let outer = self.follow_frame_pointer(&inner, word).ok()?;
        let call = outer.pc().wrapping_sub(4);
        self.loaded.at(call)?;
        let called = match a64::decode(call, &table::read(call, 4)?).next()? {
            Instruction::Call(target) => Some(through_stubs(target)),
            Instruction::CallRegister => None,
            _ => return None,
        };
        let owner = called.filter(|&function| {
            let prologue = table::read(function, PROLOGUE_BYTES).unwrap_or_default();
            a64::bytes_below_record(&prologue) == Some(place - inner.sp())
        });
        Some(Record { outer, owner })
    }
}

/// The function at which a call of `address` arrives.
fn through_stubs(mut address: u64) -> u64 {
    const MAX_STUBS: usize = 3;
    let next = |address| {
        let code = table::read(address, a64::STUB_BYTES)?;
        if let Some(Instruction::Jump(target)) = a64::decode(address, &code).next() {
            return Some(target);
        }
        let target = table::read(a64::slot_of_stub(address, &code)?, 8)?;
        Some(u64::from_ne_bytes(*target.first_chunk()?))
    };
    for _ in 0..MAX_STUBS {
        match next(address) {
            Some(target) => address = target,
            None => break,
        }
    }
    address
}
