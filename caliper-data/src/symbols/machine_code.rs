//! What a binary's instructions tell where its symbols do not. Of aarch64, only calls and stubs are read.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;
use object::{Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationTarget, SectionKind};

use super::a64::{self, Instruction};
use super::functions::Functions;

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
/// The C library's `_start` is shorter than this.
const ENTRY_BYTES: usize = 48;

#[derive(Default)]
pub struct MachineCode<'a> {
    sections: Vec<(u64, &'a [u8])>,
    /// The sections of stubs that jump to other binaries, each with the size of a stub.
    stubs: Vec<(Range<u64>, u64)>,
    /// The symbols whose addresses the loader writes into these words.
    imports: HashMap<u64, &'a str>,
    entry: u64,
    is_aarch64: bool,
    /// For each of clang's OpenMP bodies, an instruction that refers to it.
    users: OnceCell<HashMap<u64, u64>>,
}

impl<'a> MachineCode<'a> {
    pub fn read(file: &object::File<'a>) -> Self {
        let mut code = Self {
            is_aarch64: file.architecture() == Architecture::Aarch64,
            ..Self::default()
        };
        if !code.is_aarch64 && file.architecture() != Architecture::X86_64 {
            return code;
        }
        code.entry = file.entry();
        for section in file.sections().filter(|it| it.kind() == SectionKind::Text) {
            let (start, bytes) = (section.address(), section.data().unwrap_or_default());
            code.sections.push((start, bytes));
            let name = section.name().unwrap_or_default();
            if name.starts_with(".plt") {
                let is_short = name == ".plt.got" && !bytes.starts_with(ENDBR64);
                let range = start..start.saturating_add(section.size());
                code.stubs.push((range, if is_short { 8 } else { 16 }));
            }
        }
        let symbols = file.dynamic_symbol_table();
        let name = |target| match target {
            RelocationTarget::Symbol(index) => {
                symbols.as_ref()?.symbol_by_index(index).ok()?.name().ok()
            }
            _ => None,
        };
        let tables = [".got", ".got.plt"].map(|name| file.section_by_name(name));
        let is_in_table = |word: u64| {
            let mut tables = tables.iter().flatten();
            tables.any(|it| word.wrapping_sub(it.address()) < it.size())
        };
        code.imports = (file.dynamic_relocations().into_iter().flatten())
            .filter(|&(word, _)| is_in_table(word))
            .filter_map(|(word, relocation)| Some((word, name(relocation.target())?)))
            .collect();
        code
    }

    pub fn calls_mpi(&self) -> bool {
        let is_mpi = |name: &&str| name.starts_with("MPI_") || name.starts_with("mpi_comm_");
        self.imports.values().any(is_mpi)
    }

    pub fn is_stub(&self, address: u64) -> bool {
        self.stubs.iter().any(|(range, _)| range.contains(&address))
    }

    pub fn import_of_stub(&self, address: u64) -> Option<&'a str> {
        let (range, size) = self.stubs.iter().find(|it| it.0.contains(&address))?;
        if self.is_aarch64 {
            // Its stubs differ in size, so this takes the last that starts before the address.
            let mut starts = (0..a64::STUB_BYTES as u64)
                .step_by(4)
                .map(|back| (address & !3).wrapping_sub(back));
            let slot = starts.find_map(|start| a64::slot_of_stub(start, self.from(start)?))?;
            return self.imports.get(&slot).copied();
        }
        let start = address - (address - range.start) % size;
        let stub = self.from(start)?.get(..*size as usize)?;
        // jmp [rip + distance]
        let jump = memchr::memmem::find(stub, &[0xff, 0x25])? + 2;
        self.imports.get(&target(start, stub, jump)?).copied()
    }

    pub fn import_called_before(&self, resume: u64) -> Option<&'a str> {
        if self.is_aarch64 {
            let call = resume.checked_sub(4)?;
            return match a64::decode(call, self.from(call)?).next()? {
                Instruction::Call(target) => self.import_of_stub(target),
                _ => None,
            };
        }
        let start = resume.checked_sub(6)?;
        let bytes = self.from(start)?;
        match bytes {
            // call [rip + distance]
            [0xff, 0x15, ..] => self.imports.get(&target(start, bytes, 2)?).copied(),
            // call distance
            [_, 0xe8, ..] => self.import_of_stub(target(start, bytes, 2)?),
            _ => None,
        }
    }

    /// The first argument that `_start` gives the C library.
    pub fn main(&self) -> Option<u64> {
        let bytes = self.from(self.entry).filter(|_| !self.is_aarch64)?;
        let bytes = &bytes[..bytes.len().min(ENTRY_BYTES)];
        (0..bytes.len()).find_map(|at| match &bytes[at..] {
            // lea rdi, [rip + distance]
            [0x48, 0x8d, 0x3d, ..] => target(self.entry, bytes, at + 3),
            // mov rdi, address
            [0x48, 0xc7, 0xc7, rest @ ..] => Some(u32::from_le_bytes(*rest.first_chunk()?).into()),
            _ => None,
        })
    }

    /// An instruction that hands the OpenMP body at `start` to the runtime, or calls it. Nothing
    /// else links such a body to its function before clang 17.
    pub fn user_of(&self, start: u64, functions: &Functions) -> Option<u64> {
        let users = self.users.get_or_init(|| {
            let bodies = functions.starts_and_names();
            let bodies = bodies.filter(|(_, name)| name.starts_with(".omp"));
            let mut users: HashMap<_, _> = bodies.map(|(start, _)| (start, 0)).collect();
            for &(start, bytes) in self.sections.iter().filter(|_| !self.is_aarch64) {
                for (at, window) in bytes.windows(6).enumerate() {
                    let referred = match *window {
                        // lea register, [rip + distance]
                        [0x8d, operands, ..] if operands & 0xc7 == 5 => {
                            target(start, bytes, at + 2)
                        }
                        // call or jmp
                        [_, 0xe8 | 0xe9, ..] => target(start, bytes, at + 2),
                        // mov register, address
                        [_, 0xb8..=0xbf, a, b, c, d] => {
                            Some(u32::from_le_bytes([a, b, c, d]).into())
                        }
                        _ => None,
                    };
                    if let Some(user @ 0) = referred.and_then(|it| users.get_mut(&it)) {
                        *user = start.wrapping_add(at as u64 + 1);
                    }
                }
            }
            users
        });
        users.get(&start).copied().filter(|&user| user != 0)
    }

    fn from(&self, address: u64) -> Option<&'a [u8]> {
        self.sections.iter().find_map(|&(start, bytes)| {
            let rest = bytes.get(usize::try_from(address.checked_sub(start)?).ok()?..);
            rest.filter(|rest| !rest.is_empty())
        })
    }
}

/// Where the distance at `bytes[at]` leads, which ends its instruction. `bytes` lie at `start`.
fn target(start: u64, bytes: &[u8], at: usize) -> Option<u64> {
    let distance = i32::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
    Some(
        start
            .wrapping_add(at as u64 + 4)
            .wrapping_add_signed(distance.into()),
    )
}
