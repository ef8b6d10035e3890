//! The few aarch64 instructions that tell where a call leads, and how a function lays out its frame.

/// The longest stub that jumps to another binary, with branch protection.
pub const STUB_BYTES: usize = 24;

const FP: u32 = 29;
const SP: u32 = 31;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Call(u64),
    CallRegister,
    Jump(u64),
    /// `adrp x16`
    StubPage(u64),
    /// `ldr x17, [x16, offset]`
    StubLoad(u64),
    /// Lowers the stack pointer.
    Reserve(u64),
    /// Points the frame pointer this far above the stack pointer.
    SetFramePointer(u64),
    /// `nop`, or a mark for branch protection.
    Hint,
    Other,
}

/// The instructions in `code`, which lies at `start`.
pub fn decode(start: u64, code: &[u8]) -> impl Iterator<Item = Instruction> {
    let words = code.as_chunks().0.iter().enumerate();
    words.map(move |(at, word)| {
        decode_one(start.wrapping_add(4 * at as u64), u32::from_le_bytes(*word))
    })
}

fn decode_one(address: u64, word: u32) -> Instruction {
    let field = |low: u32, bits: u32| word >> low & ((1 << bits) - 1);
    let signed = |low: u32, bits: u32| i64::from((word << (32 - low - bits)) as i32 >> (32 - bits));
    let (to, from) = (field(0, 5), field(5, 5));
    let constant = u64::from(field(10, 12)) << (12 * field(22, 1));
    let is = |mask: u32, bits: u32| word & mask == bits;
    if is(0xfc00_0000, 0x9400_0000) {
        Instruction::Call(address.wrapping_add_signed(4 * signed(0, 26)))
    } else if is(0xfc00_0000, 0x1400_0000) {
        Instruction::Jump(address.wrapping_add_signed(4 * signed(0, 26)))
    } else if is(0xfeff_f000, 0xd63f_0000) {
        Instruction::CallRegister
    } else if is(0x9f00_001f, 0x9000_0010) {
        let pages = 4 * signed(5, 19) + i64::from(field(29, 2));
        Instruction::StubPage((address & !0xfff).wrapping_add_signed(pages << 12))
    } else if is(0xffc0_03ff, 0xf940_0211) {
        Instruction::StubLoad(8 * u64::from(field(10, 12)))
    } else if is(0xff80_0000, 0xd100_0000) && (to, from) == (SP, SP) {
        Instruction::Reserve(constant)
    } else if is(0xff80_0000, 0x9100_0000) && (to, from) == (FP, SP) {
        Instruction::SetFramePointer(constant)
    } else if is(0xffff_f01f, 0xd503_201f) {
        Instruction::Hint
    } else {
        Instruction::Other
    }
}

/// The address of the word through which the stub at `start` jumps, if it is a stub.
pub fn slot_of_stub(start: u64, code: &[u8]) -> Option<u64> {
    let mut rest = decode(start, code).skip_while(|it| *it == Instruction::Hint);
    match (rest.next()?, rest.next()?) {
        (Instruction::StubPage(page), Instruction::StubLoad(offset)) => {
            Some(page.wrapping_add(offset))
        }
        _ => None,
    }
}

/// How far a function's stack pointer lies below its frame pointer, if its first instructions set one.
pub fn bytes_below_record(prologue: &[u8]) -> Option<u64> {
    let mut bytes = None;
    for instruction in decode(0, prologue) {
        match instruction {
            Instruction::SetFramePointer(above) if bytes.is_none() => bytes = Some(above),
            Instruction::Reserve(more) => bytes = bytes.map(|it| it + more),
            Instruction::Call(_) | Instruction::CallRegister | Instruction::Jump(_) => break,
            _ => {}
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[test]
    fn calls_and_jumps_lead_both_ways() {
        // bl 0x7b1a0; b .+8; blr x8; ret
        let code = code(&[0x97ff_1d97, 0x1400_0002, 0xd63f_0100, 0xd65f_03c0]);
        use Instruction::*;
        let expected = [Call(0x7b1a0), Jump(0xb3b50), CallRegister, Other];
        assert_eq!(Vec::from_iter(decode(0xb3b44, &code)), expected);
    }

    #[test]
    fn a_stub_gives_its_slot_with_or_without_branch_protection() {
        // bti c; adrp x16, .+0x1f000; ldr x17, [x16, 0xff8]
        let code = code(&[0xd503_245f, 0xf000_00f0, 0xf947_fe11]);
        assert_eq!(slot_of_stub(0x620, &code), Some(0x1fff8));
        assert_eq!(slot_of_stub(0x624, &code[4..]), Some(0x1fff8));
        assert_eq!(slot_of_stub(0x628, &code[8..]), None);
    }

    #[test]
    fn a_prologue_gives_the_place_of_the_record() {
        // sub sp, sp, 48; stp x29, x30, [sp, 32]; add x29, sp, 32; sub sp, sp, 4096
        let code = code(&[0xd100_c3ff, 0xa902_7bfd, 0x9100_83fd, 0xd140_07ff]);
        assert_eq!(bytes_below_record(&code[..8]), None);
        assert_eq!(bytes_below_record(&code[..12]), Some(32));
        assert_eq!(bytes_below_record(&code), Some(32 + 4096));
    }
}
