//! The few facts that are read from x86-64 instructions.

use crate::os::threads::read_memory;
use crate::os::unwind::{Frame, Layout, RBP, word_at};

/// A function saves its argument before it does much else.
const PROLOGUE_BYTES: usize = 192;
const RAX: u8 = 0;
const RDI: u8 = 7;
/// The encodings of the preserved registers, in the unwinder's order.
const PRESERVED: [u8; 6] = [5, 3, 12, 13, 14, 15];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    /// Its position among the preserved ones.
    Register(usize),
    AboveStackPointer(i32),
    AboveFramePointer(i32),
}

/// Where a running function may have its first argument: in the register or slot that it first
/// copied it to, or in the slot where it later put that register aside. 0 stands for nowhere.
pub fn argument_addresses(layout: &Layout, frame: &Frame, caller: &Frame) -> [u64; 2] {
    argument_places(layout.code(), layout.has_frame_pointer).map(|place| match place {
        None => 0,
        Some(Place::Register(index)) => frame.saved_at[index],
        Some(Place::AboveStackPointer(by)) => frame.stack_pointer.wrapping_add_signed(by.into()),
        Some(Place::AboveFramePointer(by)) => caller.saved_at[RBP].wrapping_add_signed(by.into()),
    })
}

fn argument_places(code: &[u8], has_frame_pointer: bool) -> [Option<Place>; 2] {
    let copies = |source, code| {
        let all = <[u8]>::windows(code, 8).filter_map(move |bytes| copy_of(source, bytes));
        all.filter(move |to| has_frame_pointer || !matches!(to, Place::AboveFramePointer(_)))
    };
    // Unoptimised, a job on the heap starts by passing its argument through `Box::from_raw`.
    let body = code.strip_prefix(b"\x55\x48\x89\xe5").unwrap_or(code);
    if let [0x48, 0x83, 0xec, _, 0xe8, _, _, _, _, rest @ ..]
    | [0x48, 0x81, 0xec, _, _, _, _, 0xe8, _, _, _, _, rest @ ..] = body
    {
        return [copy_of(RAX, rest), None];
    }
    let first = copies(RDI, &code[..code.len().min(PROLOGUE_BYTES)]).next();
    let Some(Place::Register(index)) = first else {
        return [first, None];
    };
    [
        first,
        copies(PRESERVED[index], code).find(|to| !matches!(to, Place::Register(_))),
    ]
}

/// Where `bytes` put the register `source`, if they are a `mov` to a place that outlasts a call.
fn copy_of(source: u8, bytes: &[u8]) -> Option<Place> {
    let &[prefix, 0x89, operands, ref rest @ ..] = bytes else {
        return None;
    };
    if prefix & !1 != 0x48 | (source >> 3) << 2 || (operands >> 3) & 7 != source & 7 {
        return None;
    }
    let (mode, target) = (operands >> 6, (prefix & 1) << 3 | operands & 7);
    let offset = |bytes: &[u8]| match mode {
        0 => Some(0),
        1 => Some((*bytes.first()? as i8).into()),
        _ => Some(i32::from_le_bytes(*bytes.first_chunk()?)),
    };
    match (mode, target, rest) {
        (3, ..) => PRESERVED
            .iter()
            .position(|&it| it == target)
            .map(Place::Register),
        (_, 4, [0x24, rest @ ..]) => offset(rest).map(Place::AboveStackPointer),
        (1 | 2, 5, _) => offset(rest).map(Place::AboveFramePointer),
        _ => None,
    }
}

/// The function that the instruction before `resume` calls, if it names one.
#[allow(unsafe_code)]
pub fn callee(layout: &Layout, resume: u64) -> Option<u64> {
    let before = layout.code().get(..(resume - layout.function) as usize)?;
    let (opcode, distance) = before.split_last_chunk()?;
    let target = resume.wrapping_add_signed(i32::from_le_bytes(*distance).into());
    match opcode {
        [.., 0xe8] => Some(target),
        // SAFETY: the call goes through this entry of the binary's own table.
        [.., 0xff, 0x15] => Some(unsafe { word_at(target) }),
        _ => None,
    }
}

/// Whether a function names another in a call, or else in a jump, as a tail call does.
pub fn refers_to(from: &Layout, function: u64, is_a_call: bool) -> bool {
    (from.function + 6..)
        .zip(from.code().windows(6))
        .any(|(next, bytes)| {
            let distance = i32::from_le_bytes([bytes[2], bytes[3], bytes[4], bytes[5]]);
            let target = next.wrapping_add_signed(distance.into());
            match bytes {
                [_, 0xe8, ..] if is_a_call => target == function,
                [_, 0xe9, ..] | [0x0f, 0x80..=0x8f, ..] => target == function,
                // These bytes need not be an instruction, so the kernel reads the table's entry.
                [0xff, kind, ..] if *kind == if is_a_call { 0x15 } else { 0x25 } => {
                    let mut entry = [0; 8];
                    read_memory(target, &mut entry).is_ok() && u64::from_ne_bytes(entry) == function
                }
                _ => false,
            }
        })
}

#[cfg(test)]
mod tests {
    use super::Place::*;
    use super::*;

    #[test]
    fn the_argument_is_followed_into_a_register_and_onto_the_stack() {
        let places = |code: &[u8], has_frame_pointer| {
            argument_places(&[code, &[0x90; 8]].concat(), has_frame_pointer)
        };
        // sub rsp, 0x58; mov [rsp + 0x10], rdi
        let unoptimised = [0x48, 0x83, 0xec, 0x58, 0x48, 0x89, 0x7c, 0x24, 0x10];
        assert_eq!(
            places(&unoptimised, false),
            [Some(AboveStackPointer(16)), None]
        );
        // mov rax, rdi; mov r14, rdi; mov rdi, r14; mov [rsp + 0x100], r14
        let spilled = [
            0x48, 0x89, 0xf8, 0x49, 0x89, 0xfe, 0x4c, 0x89, 0xf7, 0x4c, 0x89, 0xb4, 0x24, 0, 1, 0,
            0,
        ];
        assert_eq!(
            places(&spilled, false),
            [Some(Register(4)), Some(AboveStackPointer(256))]
        );
        // sub rsp, 0x48; call; mov [rsp + 8], rax
        let boxed = b"\x48\x83\xec\x48\xe8\0\0\0\0\x48\x89\x44\x24\x08";
        assert_eq!(places(boxed, false), [Some(AboveStackPointer(8)), None]);
        // mov [rbp - 8], rdi
        let by_rbp = [0x48, 0x89, 0x7d, 0xf8];
        assert_eq!(places(&by_rbp, true), [Some(AboveFramePointer(-8)), None]);
        assert_eq!(places(&by_rbp, false), [None, None]);
    }
}
