//! What Linux tells about the threads of this process. What does not use `thread_files` is safe in a
//! signal handler.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_long};
use std::fs;
use std::io::{self, Write};

use super::thread_files::{self, FOLDER};

pub type ThreadId = u32;

/// Where a thread sleeps in the kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blocked {
    /// -1 in a page fault.
    pub system_call: c_long,
    pub sp: u64,
    pub pc: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Status {
    /// How often the thread has gone to sleep.
    pub sleeps: u64,
    /// How often it has lost or yielded its processor.
    pub preemptions: u64,
    /// A bit for each, from signal 1 up.
    pub blocked_signals: u64,
}

/// Keeps a sorted list of the threads. Listing them costs more than all else in a tick, so it is
/// done only when one has started or ended.
pub fn update_thread_ids(ids: &mut Vec<ThreadId>) {
    if thread_files::count_threads() == Some(ids.len())
        && ids.iter().all(|&id| processor_time(id).is_some())
    {
        return;
    }
    thread_files::close_files();
    if let Ok(entries) = fs::read_dir(FOLDER) {
        let id = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
        *ids = entries.flatten().filter_map(id).collect();
        ids.sort_unstable();
    }
}

/// Nanoseconds; `None` if the thread has ended.
pub fn processor_time(thread: ThreadId) -> Option<u64> {
    nanoseconds(libc::clock_gettime, processor_clock(thread))
}

/// The kernel's number for a thread's processor clock, as `pthread_getcpuclockid` makes it.
pub fn processor_clock(thread: ThreadId) -> libc::clockid_t {
    const OF_ONE_THREAD_BY_THE_SCHEDULER: c_int = 6;
    (!(thread as c_int) << 3) | OF_ONE_THREAD_BY_THE_SCHEDULER
}

/// The reverse of that. `None` if the thread has ended.
pub fn id_of(thread: &std::thread::JoinHandle<()>) -> Option<ThreadId> {
    use std::os::unix::thread::JoinHandleExt;
    let mut clock = 0;
    // SAFETY: the handle keeps the thread from being joined, and the call only fills `clock`.
    let status = unsafe { libc::pthread_getcpuclockid(thread.as_pthread_t() as _, &raw mut clock) };
    (status == 0).then_some(!(clock >> 3) as ThreadId)
}

/// Nanoseconds on the monotonic clock.
pub fn now() -> u64 {
    nanoseconds(libc::clock_gettime, libc::CLOCK_MONOTONIC).unwrap_or(0)
}

/// Nanoseconds between the interrupts at which the kernel looks at timers on processor time.
pub fn kernel_tick() -> u64 {
    nanoseconds(libc::clock_getres, libc::CLOCK_MONOTONIC_COARSE).unwrap_or(0)
}

type ClockCall = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int;

fn nanoseconds(call: ClockCall, clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: both calls that come here write to `time` only.
    let has_failed = unsafe { call(clock, &raw mut time) } != 0;
    (!has_failed).then_some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

pub fn status(thread: ThreadId) -> Option<Status> {
    let text = thread_files::read(thread, "status").ok()?;
    let text = String::from_utf8_lossy(&text);
    let number = |key, radix| {
        let value = text.lines().rev().find_map(|line| line.strip_prefix(key))?;
        u64::from_str_radix(value.trim(), radix).ok()
    };
    Some(Status {
        sleeps: number("voluntary_ctxt_switches:", 10)?,
        preemptions: number("nonvoluntary_ctxt_switches:", 10)?,
        blocked_signals: number("SigBlk:", 16)?,
    })
}

/// `None` if the thread runs, or waits for a processor.
pub fn blocked(thread: ThreadId) -> io::Result<Option<Blocked>> {
    Ok(parse(&thread_files::read(thread, "syscall")?))
}

/// The same for a signal handler.
pub fn blocked_in_handler(thread: ThreadId) -> io::Result<Option<Blocked>> {
    let (mut path, mut text) = ([0_u8; 48], [0_u8; 256]);
    write!(&mut path[..], "{FOLDER}/{thread}/syscall")?;
    // SAFETY: the path ends in zeros, and the read stays within `text`. The C library's wrappers
    // would act on a pending `pthread_cancel`, in the middle of whatever a signal interrupted.
    let length = unsafe {
        let file = libc::syscall(
            libc::SYS_openat,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::O_RDONLY | libc::O_CLOEXEC,
        );
        if file < 0 {
            return Err(io::Error::last_os_error());
        }
        let length = libc::syscall(libc::SYS_read, file, text.as_mut_ptr(), text.len());
        libc::syscall(libc::SYS_close, file);
        length
    };
    let length = usize::try_from(length).map_err(|_| io::Error::last_os_error())?;
    Ok(parse(&text[..length]))
}

/// `running`, or the call's number, its arguments, the stack pointer and the program counter.
fn parse(text: &[u8]) -> Option<Blocked> {
    let mut words = str::from_utf8(text).ok()?.split_ascii_whitespace();
    let system_call = words.next()?.parse().ok()?;
    let mut last = || u64::from_str_radix(words.next_back()?.strip_prefix("0x")?, 16).ok();
    let (pc, sp) = (last()?, last()?);
    Some(Blocked {
        system_call,
        sp,
        pc,
    })
}

/// An address just above the calling thread's stack, if that is where the C library put it.
pub fn stack_top() -> u64 {
    // SAFETY: these calls only return numbers.
    unsafe {
        match libc::gettid() == libc::getpid() {
            // The kernel leaves these bytes above the first frame.
            true => libc::getauxval(libc::AT_RANDOM),
            // A thread's descriptor lies at the top of its stack.
            false => libc::pthread_self() as u64,
        }
    }
}
