//! The last moments of a process. The thread that a signal hits only wakes the *saver*, a thread of
//! ours, and waits for a bounded time. All but [`be_saver`] and [`save`] is safe in a handler.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};
use std::thread::Thread;
use std::time::Duration;

use super::{delay, real};
use crate::os::reentry::{is_inside, this_thread};
use crate::os::threads::system_thread_id;

/// The process ends then even if the saver is stuck, as behind a lock that a crashed thread holds.
const LIMIT: Duration = Duration::from_secs(10);
/// The same, if the saver asks for more time.
const LONG_LIMIT: Duration = Duration::from_secs(60);
/// After this long, the interrupted thread may hold a lock that the saver needs.
const PATIENCE: Duration = Duration::from_millis(20);
/// The signals that an instruction raises.
pub const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

const ALIVE: c_int = 0;
const EXITING: c_int = -1;

/// One of the two above, or the first signal.
static STATE: AtomicI32 = AtomicI32::new(ALIVE);
static CULPRIT: AtomicU32 = AtomicU32::new(0);
/// Nanoseconds on the monotonic clock.
static DEADLINE: AtomicU64 = AtomicU64::new(u64::MAX);
static IS_SAVED: AtomicBool = AtomicBool::new(false);

static SAVER: AtomicPtr<Thread> = AtomicPtr::new(std::ptr::null_mut());
/// A forked child has no saver until it starts its own.
static SAVERS_PROCESS: AtomicU32 = AtomicU32::new(0);
/// Set when the saver begins to save.
static SAVING_THREAD: AtomicUsize = AtomicUsize::new(0);

pub struct Cause {
    /// `None` for an exit.
    pub signal: Option<c_int>,
    /// The system's number of the thread that was hit.
    pub thread: u32,
}

pub fn has_saver() -> bool {
    SAVERS_PROCESS.load(SeqCst) == std::process::id()
}

/// Whenever `thread` is unparked, it must call [`save`].
pub fn be_saver(thread: Thread) {
    STATE.store(ALIVE, SeqCst);
    DEADLINE.store(u64::MAX, SeqCst);
    IS_SAVED.store(false, SeqCst);
    delay::reset();
    SAVING_THREAD.store(0, SeqCst);
    SAVER.store(Box::into_raw(Box::new(thread)), SeqCst);
    SAVERS_PROCESS.store(std::process::id(), SeqCst);
}

/// Runs `work` if the process is about to end, and then lets it.
pub fn save(work: impl FnOnce(Cause)) {
    if !has_saver() || DEADLINE.load(SeqCst) == u64::MAX || IS_SAVED.load(SeqCst) {
        return;
    }
    // On a damaged heap the saver may crash too. The first signal must still be the last.
    SAVING_THREAD.store(this_thread(), SeqCst);
    FAULTS.into_iter().for_each(real::unblock);
    let (signal, thread) = (first_signal(), CULPRIT.load(SeqCst));
    work(Cause { signal, thread });
    IS_SAVED.store(true, SeqCst);
    // No thread may be waiting in the handler.
    die_by(signal.filter(|_| delay::was_used()));
}

/// For the saver, if its work is long even when nothing is stuck.
pub fn allow_more_time() {
    DEADLINE.fetch_add((LONG_LIMIT - LIMIT).as_nanos() as u64, SeqCst);
}

/// For a thread that is about to exit, perhaps in a handler, and cannot save by itself.
pub fn before_exit() {
    if begin(EXITING) {
        wait(LONG_LIMIT);
        die_by(first_signal());
    }
}

/// For a thread that is about to abort. It returns when `SIGABRT` will end the process.
#[cfg(interposes)]
pub fn before_abort() {
    if begin(libc::SIGABRT) {
        wait(LONG_LIMIT);
        let is_other = |&first: &c_int| first != libc::SIGABRT;
        die_by(first_signal().filter(is_other));
    }
    // SAFETY: the action has no handler.
    unsafe { real::set_action(libc::SIGABRT, &real::DEFAULT_ACTION) };
}

/// The other threads run on while the saver works, and must not exit before the signal has its way.
pub fn yield_to_signal() {
    if first_signal().is_some() {
        before_exit();
    }
}

/// The handler that stands in for a signal's default action.
pub fn stand_in() -> libc::sighandler_t {
    handle as *const () as libc::sighandler_t
}

/// # Safety
/// The arguments are the kernel's, unless the kernel has another handler for the signal.
unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // A handler that got past `sigaction` has found ours and calls it. The decision is that one's.
    if real::action(signal).sa_sigaction != stand_in() {
        return;
    }
    // SAFETY: the kernel's arguments are valid.
    let (is_fault, can_wait) = unsafe {
        let is_fault = FAULTS.contains(&signal) && (*info).si_code > 0;
        (
            is_fault,
            !is_fault && delay::goes_unnoticed(&*info, context),
        )
    };
    let mut last = signal;
    if begin(signal) {
        let patience = if is_inside() {
            Duration::ZERO
        } else {
            PATIENCE
        };
        if can_wait && !wait(patience) && delay::send_again(signal) {
            return;
        }
        wait(LONG_LIMIT);
        last = first_signal().unwrap_or(signal);
    }
    // A fault's signal is blocked until we return, so a core dump shows the instruction itself.
    raise_by_default(last);
    if !is_fault || last != signal {
        real::unblock(last);
    }
}

/// False if this process has no saver.
fn begin(state: c_int) -> bool {
    if !has_saver() {
        return false;
    }
    if STATE.compare_exchange(ALIVE, state, SeqCst, SeqCst).is_ok() {
        CULPRIT.store(system_thread_id(), SeqCst);
        DEADLINE.store(now() + LIMIT.as_nanos() as u64, SeqCst);
        // SAFETY: it was set before the saver's process, and is never freed.
        unsafe { (*SAVER.load(SeqCst)).unpark() };
    }
    true
}

fn first_signal() -> Option<c_int> {
    Some(STATE.load(SeqCst)).filter(|&state| state > 0)
}

/// Whether the process may end now.
fn wait(patience: Duration) -> bool {
    let until = now() + patience.as_nanos() as u64;
    loop {
        let time = now();
        let is_saver = SAVING_THREAD.load(SeqCst) == this_thread();
        if is_saver || IS_SAVED.load(SeqCst) || time >= DEADLINE.load(SeqCst) {
            return true;
        }
        if time >= until {
            return false;
        }
        // SAFETY: with no descriptors, it only sleeps for a millisecond.
        unsafe { libc::poll(std::ptr::null_mut(), 0, 1) };
    }
}

fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call only fills `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn die_by(signal: Option<c_int>) {
    if let Some(signal) = signal {
        raise_by_default(signal);
        real::unblock(signal);
    }
}

fn raise_by_default(signal: c_int) {
    // SAFETY: the action has no handler.
    unsafe {
        real::set_action(signal, &real::DEFAULT_ACTION);
        libc::raise(signal);
    }
}
