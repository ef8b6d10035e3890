//! The calls in which a thread sleeps. A lock that is free is taken at once, and nobody is told.

use std::ffi::{c_int, c_long, c_void};

use caliper_data::launch::hooks::{LOCKS, Sleep};

use crate::listener::{self, timed};
use crate::real::stand_ins;

type Pointer = *mut c_void;

/// How Rust's standard library sleeps. Allocators that are written in C use other operations.
const RUSTS_WAIT: c_int = libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG;

#[inline(always)]
fn sleeping<R: Copy>(call: impl FnOnce() -> R) -> R {
    timed(LOCKS, call, |to, _, nanoseconds| {
        (to.slept)(Sleep::Other, false, nanoseconds)
    })
}

/// For the calls that no allocator makes.
#[inline(always)]
fn resting(call: impl FnOnce() -> c_int) -> c_int {
    timed(LOCKS, call, |to, _, nanoseconds| {
        (to.slept)(Sleep::Other, true, nanoseconds)
    })
}

#[inline(always)]
fn locking<T>(
    lock: *mut T,
    attempt: unsafe extern "C" fn(*mut T) -> c_int,
    call: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the lock is the caller's, who is about to take it.
    match listener::of(LOCKS).map(|_| unsafe { attempt(lock) }) {
        // The second is a robust mutex whose holder has died, and is taken too.
        Some(status @ (0 | libc::EOWNERDEAD)) => status,
        _ => timed(LOCKS, call, |to, _, nanoseconds| {
            (to.slept)(Sleep::Lock, false, nanoseconds)
        }),
    }
}

/// Rust's locks have no function of their own, and are told by the value on which they sleep.
fn futex(
    word: *const u32,
    operation: c_int,
    expected: u32,
    call: impl FnOnce() -> c_long,
) -> c_long {
    const CONTENDED_MUTEX: u32 = 2;
    const READERS_WAIT: u32 = 1 << 30;
    const PARKED_THREAD: u32 = u32::MAX;
    if ![libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET].contains(&(operation & libc::FUTEX_CMD_MASK)) {
        return call();
    }
    timed(LOCKS, call, |listener, _, nanoseconds| {
        let is_from_rust = operation == RUSTS_WAIT;
        let is_lock = is_from_rust
            && match expected {
                // SAFETY: the word is a mutex's or a condition's, which the caller has borrowed.
                // That of a condition has counted up by now.
                CONTENDED_MUTEX => (unsafe { word.read_volatile() }) <= CONTENDED_MUTEX,
                PARKED_THREAD => false,
                other => other & READERS_WAIT != 0,
            };
        let on = if is_lock { Sleep::Lock } else { Sleep::Other };
        (listener.slept)(on, is_from_rust, nanoseconds);
    })
}

stand_ins! { |real|
    fn pthread_mutex_lock(lock: *mut libc::pthread_mutex_t) -> c_int { locking(lock, libc::pthread_mutex_trylock, real) }
    fn pthread_mutex_timedlock(lock: *mut libc::pthread_mutex_t, until: Pointer) -> c_int { locking(lock, libc::pthread_mutex_trylock, real) }
    fn pthread_rwlock_rdlock(lock: *mut libc::pthread_rwlock_t) -> c_int { locking(lock, libc::pthread_rwlock_tryrdlock, real) }
    fn pthread_rwlock_wrlock(lock: *mut libc::pthread_rwlock_t) -> c_int { locking(lock, libc::pthread_rwlock_trywrlock, real) }

    fn pthread_cond_wait(condition: Pointer, lock: Pointer) -> c_int { sleeping(real) }
    fn pthread_cond_timedwait(condition: Pointer, lock: Pointer, until: Pointer) -> c_int { sleeping(real) }
    fn pthread_cond_clockwait(condition: Pointer, lock: Pointer, clock: c_int, until: Pointer) -> c_int { sleeping(real) }
    fn pthread_barrier_wait(barrier: Pointer) -> c_int { sleeping(real) }
    fn pthread_join(thread: libc::pthread_t, result: Pointer) -> c_int { resting(real) }
    fn sem_wait(semaphore: Pointer) -> c_int { sleeping(real) }
    fn sem_timedwait(semaphore: Pointer, until: Pointer) -> c_int { sleeping(real) }
    fn sem_clockwait(semaphore: Pointer, clock: c_int, until: Pointer) -> c_int { sleeping(real) }

    fn sleep(seconds: u32) -> c_int { resting(real) }
    fn usleep(microseconds: u32) -> c_int { resting(real) }
    fn nanosleep(length: Pointer, left: Pointer) -> c_int { sleeping(real) }
    fn clock_nanosleep(clock: c_int, flags: c_int, length: Pointer, left: Pointer) -> c_int { resting(real) }
    fn poll(files: Pointer, count: usize, timeout: c_int) -> c_int { if timeout == 0 { real() } else { resting(real) } }
    fn select(count: c_int, read: Pointer, write: Pointer, failed: Pointer, timeout: Pointer) -> c_int { resting(real) }
    fn epoll_wait(poll: c_int, events: Pointer, room: c_int, timeout: c_int) -> c_int { if timeout == 0 { real() } else { resting(real) } }

    fn syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
        if number == libc::SYS_futex { futex(a as _, b as _, c as _, real) } else { real() }
    }

    // The unwinder may allocate or wait here with its lock held, which unwinding again would want.
    fn _Unwind_Find_FDE(address: Pointer, bases: Pointer) -> Pointer {
        let paused = listener::any().map(|it| (it, (it.pause)()));
        let entry = real();
        paused.inspect(|&(listener, state)| (listener.resume)(state));
        entry
    }
}
