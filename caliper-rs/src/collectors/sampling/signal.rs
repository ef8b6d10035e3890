//! Gets a copy of a running thread's stack. The handler neither locks nor allocates, and unwinds
//! nothing: it makes a few system calls that fill a slot.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{io, mem, ptr};

use caliper_data::samples::log::STACK_BYTES;
use caliper_data::samples::regions::{ROOT, RegionId};

use super::machine::{RED_ZONE, pauses_at};
use super::python::snapshot::Snapshot;
use super::system::{self, Blocked, ThreadId};
use super::unwind::rule::Registers;
use crate::os::signals::shared::{self, SIGNAL};
use crate::os::threads::read_memory;
use crate::recorder::Record;

/// Above a slot's number, it tells our timers from the program's.
const MARK: usize = 0xca11 << 32;
pub const MAX_THREADS: usize = 4096;

// The states of a slot. From `ASKED` on, the rest of the number is the thread that may fill it.
const FREE: u64 = 0;
const IDLE: u64 = 1;
const FILLING: u64 = 2;
const FULL: u64 = 3;
const ASKED: u64 = 4;

/// Never freed, since a signal may arrive after its session.
static SLOTS: [OnceLock<Box<Slot>>; MAX_THREADS] = [const { OnceLock::new() }; MAX_THREADS];

struct Slot {
    state: AtomicU64,
    capture: UnsafeCell<Capture>,
}

// SAFETY: the handler touches `capture` only in the state `FILLING`, which it alone enters and
// leaves, and the slot's one `Probe` only in `IDLE` and `FULL`.
unsafe impl Sync for Slot {}

/// A thread, as others need to know it.
#[derive(Clone, Copy, Default)]
pub struct Known {
    pub id: ThreadId,
    pub record: Option<&'static Record>,
}

/// What a thread is told before it is interrupted.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub thread: Known,
    pub main: Known,
    pub main_stack_top: u64,
    /// If the main thread is blocked, its processor time. While that stands, its stack is known.
    pub main_blocked_at: Option<u64>,
}

pub struct Capture {
    pub request: Request,
    /// Nanoseconds on the monotonic clock.
    pub time: u64,
    /// The thread blocks the signal, and let it in for a call such as `ppoll`.
    pub was_masked: bool,
    pub registers: Registers,
    /// An interrupt lands after the slow instruction of a loop, or on it.
    pub is_at_pause: bool,
    pub stack: StackCopy,
    pub python: Snapshot,
    pub region: RegionId,
    /// If the main thread is waiting for this one, it cannot move while the handler runs.
    pub main: Option<Blocked>,
    pub main_is_known: bool,
    pub main_stack: StackCopy,
    pub main_python: Snapshot,
    pub main_region: RegionId,
}

pub struct StackCopy {
    start: u64,
    length: usize,
    bytes: Box<[u8]>,
}

/// One thread's timer and slot.
pub struct Probe {
    timer: c_int,
    slot: &'static Slot,
}

impl Known {
    pub fn region(&self) -> RegionId {
        self.record
            .map_or(ROOT, |record| record.position.get().path.number)
    }
}

pub fn install() {
    // SAFETY: `handle` is safe at any point of the program.
    unsafe { shared::share(handle as *const () as libc::sighandler_t) };
}

pub fn is_blocked_by(thread: ThreadId) -> bool {
    system::status(thread).is_some_and(|status| status.blocked_signals & 1 << (SIGNAL - 1) != 0)
}

/// # Safety
/// Only the kernel may call this.
unsafe extern "C-unwind" fn handle(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel's arguments are valid, and a timer's signal has a value. Winning the
    // exchange gives this thread the slot. `errno` is put back for the interrupted code.
    unsafe {
        let slot = SLOTS.get((*info).si_value().sival_ptr.addr() ^ MARK);
        let slot = slot.filter(|_| (*info).si_code == libc::SI_TIMER);
        let Some(slot) = slot.and_then(OnceLock::get) else {
            return shared::pass_on(info, context);
        };
        let asked = ASKED + libc::gettid() as u64;
        if (slot
            .state
            .compare_exchange(asked, FILLING, Acquire, Relaxed))
        .is_ok()
        {
            let errno = *libc::__errno_location();
            (*slot.capture.get()).fill(&*context.cast::<libc::ucontext_t>());
            slot.state.store(FULL, Release);
            *libc::__errno_location() = errno;
        }
    }
}

impl Capture {
    fn new() -> Self {
        Self {
            request: Request::default(),
            time: 0,
            was_masked: false,
            registers: Registers::default(),
            is_at_pause: false,
            stack: StackCopy::new(),
            python: Snapshot::default(),
            region: ROOT,
            main: None,
            main_is_known: false,
            main_stack: StackCopy::new(),
            main_python: Snapshot::default(),
            main_region: ROOT,
        }
    }

    fn fill(&mut self, context: &libc::ucontext_t) {
        let Request { thread, main, .. } = self.request;
        self.time = system::now();
        self.registers = Registers::of(&context.uc_mcontext);
        (self.region, self.main_region) = (thread.region(), main.region());
        self.stack.fill(self.registers.sp(), system::stack_top());
        self.is_at_pause = pauses_at(self.registers.pc());
        self.python.take(thread.id);
        // SAFETY: the kernel has filled the part of the mask that is read.
        self.was_masked = unsafe { libc::sigismember(&context.uc_sigmask, SIGNAL) } == 1;
        if main.id == thread.id {
            (self.main, self.main_is_known) = (None, false);
            return;
        }
        let (known, main_time) = (
            self.request.main_blocked_at,
            system::processor_time(main.id),
        );
        self.main_is_known = known.is_some() && known == main_time;
        // A main thread whose clock runs is not waiting, and may be counting on its descriptors.
        self.main = (!self.main_is_known && main_time == system::processor_time(main.id))
            .then(|| system::blocked_in_handler(main.id).ok()?)
            .flatten();
        if let Some(blocked) = self.main {
            self.main_stack
                .fill(blocked.sp, self.request.main_stack_top);
            self.main_python.take(main.id);
        }
    }
}

impl StackCopy {
    fn new() -> Self {
        Self {
            start: 0,
            length: 0,
            // Pages that no stack has reached take no memory.
            bytes: vec![0; STACK_BYTES].into(),
        }
    }

    /// On a coroutine's stack `top` is wrong, and the copy is only longer than it need be.
    fn fill(&mut self, sp: u64, top: u64) {
        self.start = sp.saturating_sub(RED_ZONE);
        let length = STACK_BYTES.min(top.wrapping_sub(self.start) as usize);
        self.length = read_memory(self.start, &mut self.bytes[..length]).unwrap_or(0);
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        let rest = self.bytes[..self.length].get(address.checked_sub(self.start)? as usize..)?;
        rest.first_chunk().copied().map(u64::from_ne_bytes)
    }
}

impl Probe {
    pub fn new(thread: ThreadId) -> io::Result<Self> {
        let new_slot = || {
            Box::new(Slot {
                state: AtomicU64::new(FREE),
                capture: UnsafeCell::new(Capture::new()),
            })
        };
        let claim = |slot: &Slot| slot.state.compare_exchange(FREE, IDLE, Acquire, Relaxed);
        let slots = SLOTS.iter().map(|slot| &**slot.get_or_init(new_slot));
        let (number, slot) = (slots.enumerate())
            .find(|(_, slot)| claim(slot).is_ok())
            .ok_or_else(|| io::Error::other(format!("more than {MAX_THREADS} threads")))?;
        let mut probe = Self { timer: -1, slot };
        // SAFETY: the kernel reads `event` and writes the timer's number. The C library's
        // wrapper has a timer type of its own, and is in librt on older systems.
        let status = unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = thread as c_int;
            event.sigev_signo = SIGNAL;
            event.sigev_value.sival_ptr = ptr::without_provenance_mut(number | MARK);
            let clock = system::processor_clock(thread);
            libc::syscall(libc::SYS_timer_create, clock, &event, &raw mut probe.timer)
        };
        match status {
            0 => Ok(probe),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// The thread will answer at the first tick of the kernel that finds it on a processor.
    /// Returns false if an earlier request is still open, and stands.
    pub fn ask(&mut self, request: Request) -> bool {
        if self.slot.state.load(Relaxed) != IDLE {
            return false;
        }
        let nanoseconds = |tv_nsec| libc::timespec { tv_sec: 0, tv_nsec };
        let once = libc::itimerspec {
            it_interval: nanoseconds(0),
            it_value: nanoseconds(1),
        };
        // SAFETY: an idle slot is ours, and the kernel only reads `once`.
        unsafe {
            let capture = &mut *self.slot.capture.get();
            capture.request = request;
            capture.python.prepare();
            capture.main_python.prepare();
            let asked = ASKED + u64::from(request.thread.id);
            self.slot.state.store(asked, Release);
            libc::syscall(libc::SYS_timer_settime, self.timer, 0, &once, 0_usize);
        }
        true
    }

    pub fn take<R>(&mut self, read: impl FnOnce(&Capture) -> R) -> Option<R> {
        (self.slot.state.load(Acquire) == FULL).then(|| {
            // SAFETY: a full slot is ours.
            let result = read(unsafe { &*self.slot.capture.get() });
            self.slot.state.store(IDLE, Relaxed);
            result
        })
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        // SAFETY: the timer is ours, or -1, which names none.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.timer) };
        // A slot that is being filled is given up, since waiting for a thread might never end.
        let free = |state| (state != FILLING).then_some(FREE);
        let _ = self.slot.state.fetch_update(AcqRel, Acquire, free);
    }
}
