//! From registers and stack memory to code addresses, with the tables that panics use.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::time::{Duration, Instant};

use caliper_data::samples::log::{Stack, module_at};
use caliper_data::symbols::files::{is_rebuilt, map};
use caliper_data::trace::Module;
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder as _};
use object::{Object, ObjectSection};

use crate::os::modules;
use crate::os::prologue::reserved_by;
use crate::os::threads::read_memory;

/// The program's own file may have been replaced since it started.
pub const PROGRAM: &str = "/proc/self/exe";
const MAX_FRAMES: usize = 1024;
/// Further out, the rounds of a recursion are left out, which leaves room for its callers.
const EXACT_FRAMES: usize = 512;
/// More than a stack's copy can hold, so only a walk that goes in circles gets this far.
const MAX_STEPS: usize = 1 << 16;
/// Listing the libraries takes the loader's lock, and some stacks are never whole.
const LISTING_PAUSE: Duration = Duration::from_millis(100);
/// Stands for the frame pointer of a blocked thread, which the kernel does not tell.
const UNKNOWN_BP: u64 = 1 << 62;
/// How far above the size in its prologue a frame may end: alignment, probed pages, `alloca`.
const MAX_SEARCH: u64 = 64 << 10;

pub struct Unwinder {
    tables: UnwinderX86_64<Vec<u8>>,
    cache: CacheX86_64,
    /// The program first. Unloaded libraries stay, for the samples that were taken in them.
    pub modules: Vec<Module>,
    /// The addresses of those that `tables` has been given.
    loaded: Vec<Range<u64>>,
    listed_in_vain: Option<Instant>,
}

impl Unwinder {
    pub fn new() -> Self {
        let mut unwinder = Self {
            tables: UnwinderX86_64::new(),
            cache: CacheX86_64::new(),
            modules: Vec::new(),
            loaded: Vec::new(),
            listed_in_vain: None,
        };
        unwinder.find_new_modules();
        // Reading the program's and the C library's tables would hold up the first tick.
        for address in [Self::new as *const (), libc::getpid as *const ()] {
            unwinder.has_code_at(address as u64);
        }
        unwinder
    }

    /// `bp` is `None` for a blocked thread. `word` reads the stack.
    pub fn unwind(
        &mut self,
        (pc, sp, bp): (u64, u64, Option<u64>),
        word: &mut dyn FnMut(u64) -> Option<u64>,
    ) -> Stack {
        let registers = UnwindRegsX86_64::new(pc, sp, bp.unwrap_or(UNKNOWN_BP));
        let first = FrameAddress::from_instruction_pointer(pc);
        let mut attempt = |unwinder: &mut Self| {
            let mut addresses = Vec::new();
            let is_sound = unwinder.walk(first, registers, word, &mut addresses);
            Stack {
                is_complete: is_sound && addresses.len() < MAX_FRAMES,
                addresses,
            }
        };
        match attempt(self) {
            stack if stack.is_complete || !self.find_new_modules() => stack,
            _ => attempt(self),
        }
    }

    /// A library may lie where an unloaded one lay, so the tables of that one go.
    fn find_new_modules(&mut self) -> bool {
        if self
            .listed_in_vain
            .is_some_and(|then| then.elapsed() < LISTING_PAUSE)
        {
            return false;
        }
        let new = modules::add_new(&mut self.modules, modules::loaded());
        self.listed_in_vain = new.is_empty().then(Instant::now);
        self.loaded.retain(|old| {
            let is_replaced = new
                .iter()
                .any(|it| it.start < old.end && old.start < it.end);
            if is_replaced {
                self.tables.remove_module(old.start);
            }
            !is_replaced
        });
        !new.is_empty()
    }

    /// Returns whether it reached the thread's first frame, or the limit.
    fn walk(
        &mut self,
        mut at: FrameAddress,
        mut registers: UnwindRegsX86_64,
        word: &mut dyn FnMut(u64) -> Option<u64>,
        addresses: &mut Vec<u64>,
    ) -> bool {
        let known = addresses.len();
        for _ in 0..MAX_STEPS {
            let address = at.address_for_lookup();
            if addresses.len() >= MAX_FRAMES || !self.has_code_at(address) {
                break;
            }
            let mut outer = addresses.iter().skip(EXACT_FRAMES.max(known));
            match outer.position(|&earlier| earlier == address) {
                Some(round) => addresses.truncate(EXACT_FRAMES.max(known) + round + 1),
                None => addresses.push(address),
            }
            let (before, mut needs_bp) = (registers, false);
            let mut read = |address: u64| {
                needs_bp |= address.abs_diff(UNKNOWN_BP) < MAX_SEARCH;
                word(address).ok_or(())
            };
            let step = (self.tables).unwind_frame(at, &mut registers, &mut self.cache, &mut read);
            match step.map(|next| next.and_then(FrameAddress::from_return_address)) {
                Ok(Some(next)) => at = next,
                Ok(None) => return true,
                Err(_) => return needs_bp && self.walk_without_bp(before, word, addresses),
            }
        }
        addresses.len() == MAX_FRAMES
    }

    /// The last function keeps a frame pointer. Its prologue tells where that points at the
    /// least; lower words may be left from earlier calls, and would pass for frames.
    fn walk_without_bp(
        &mut self,
        registers: UnwindRegsX86_64,
        word: &mut dyn FnMut(u64) -> Option<u64>,
        addresses: &mut Vec<u64>,
    ) -> bool {
        let (known, lowest) = (addresses.len(), registers.sp());
        let lowest = lowest + addresses.last().map_or(0, |&at| frame_bytes(at));
        for bp in (lowest.next_multiple_of(16)..lowest + MAX_SEARCH).step_by(16) {
            let (Some(outer_bp), Some(pc)) = (word(bp), word(bp + 8)) else {
                break;
            };
            let caller = UnwindRegsX86_64::new(pc, bp + 16, outer_bp);
            if let Some(at) = FrameAddress::from_return_address(pc)
                && outer_bp != UNKNOWN_BP
                && self.walk(at, caller, word, addresses)
            {
                return true;
            }
            addresses.truncate(known);
        }
        false
    }

    /// Reads a module's tables when it is first met.
    fn has_code_at(&mut self, address: u64) -> bool {
        let Some((index, _)) = module_at(&self.modules, address) else {
            return false;
        };
        let module = &self.modules[index];
        if !self.loaded.iter().any(|range| range.contains(&address)) {
            self.loaded.push(module.start..module.end);
            let path = if index == 0 {
                PROGRAM
            } else {
                &module.binary.file
            };
            if let Some(sections) = sections(module, path) {
                let (name, range) = (String::new(), module.start..module.end);
                (self.tables).add_module(framehop::Module::new(name, range, module.bias, sections));
            }
        }
        true
    }
}

fn sections(module: &Module, path: &str) -> Option<ExplicitModuleSectionInfo<Vec<u8>>> {
    if is_rebuilt(&module.binary, path).ok()? {
        return None;
    }
    let file = map(path).ok()?;
    let file = object::File::parse(&*file).ok()?;
    let range = |name| -> Option<Range<u64>> {
        let section = file.section_by_name(name)?;
        Some(section.address()..section.address() + section.size())
    };
    let bytes = |name| Some(file.section_by_name(name)?.data().ok()?.to_vec());
    Some(ExplicitModuleSectionInfo {
        text_svma: range(".text"),
        got_svma: range(".got"),
        eh_frame_svma: range(".eh_frame"),
        eh_frame: bytes(".eh_frame"),
        eh_frame_hdr_svma: range(".eh_frame_hdr"),
        eh_frame_hdr: bytes(".eh_frame_hdr"),
        ..ExplicitModuleSectionInfo::default()
    })
}

// From the unwinder that the standard library links for panics.
unsafe extern "C" {
    fn _Unwind_FindEnclosingFunction(pc: *mut c_void) -> *mut c_void;
}

/// What the function at `address` has put on the stack below its frame pointer, at the least.
fn frame_bytes(address: u64) -> u64 {
    // SAFETY: the address is only looked up, and need not be valid.
    let start = unsafe { _Unwind_FindEnclosingFunction(address as *mut c_void) };
    let mut prologue = [0; 48];
    read_memory(start as u64, &mut prologue).map_or(0, |_| reserved_by(&prologue))
}
