//! What the first x86-64 instructions of a function tell.

/// What a function puts on the stack below its frame pointer; more if it realigns the stack.
pub fn reserved_by(prologue: &[u8]) -> u64 {
    const MOV_RBP_RSP: &[u8] = &[0x48, 0x89, 0xe5];
    let Some(at) = prologue.windows(3).position(|it| it == MOV_RBP_RSP) else {
        return 0;
    };
    let (mut rest, mut bytes) = (&prologue[at + MOV_RBP_RSP.len()..], 0);
    loop {
        let (size, after) = match rest {
            // push
            [0x50..=0x57, after @ ..] | [0x41, 0x50..=0x57, after @ ..] => (8, after),
            // and rsp
            [0x48, 0x83, 0xe4, _, after @ ..] => (0, after),
            // sub rsp
            [0x48, 0x83, 0xec, size @ ..0x80, after @ ..] => (u32::from(*size), after),
            [0x48, 0x81, 0xec, a, b, c, 0, after @ ..] => {
                (u32::from_le_bytes([*a, *b, *c, 0]), after)
            }
            _ => return bytes,
        };
        (rest, bytes) = (after, bytes + u64::from(size));
    }
}

#[cfg(test)]
mod tests {
    use super::reserved_by;

    #[test]
    fn a_prologue_gives_its_pushes_and_its_locals() {
        // push rbp; mov rbp, rsp; push r14; push rbx; sub rsp, 0x120; mov rbx, rdi
        let code = b"\x55\x48\x89\xe5\x41\x56\x53\x48\x81\xec\x20\x01\x00\x00\x48\x89\xfb";
        assert_eq!(reserved_by(code), 16 + 0x120);
        assert_eq!(reserved_by(&code[4..]), 0);
    }
}
